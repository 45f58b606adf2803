#pragma once

#include <array>
#include <string>
#include <vector>

#include "api/labels.hpp"
#include "sandbox/host/folder.hpp"

// A sandbox's processes outlive the command that starts them, so all that is known of them is in
// its folder. A process is told by its id and its start time together, since ids are reused.
namespace tenon::sandbox {

using Variables = api::Labels;

// In the order in which they start. `management` is a hosted cluster's second API server.
inline constexpr std::array<std::string_view, 7> components{
    "etcd",      "apiserver", "management", "controller-manager",
    "scheduler", "simulator", "controller"};

struct Program {
  std::vector<std::string> argv;
  Variables environment;  // All of it: nothing of the user's own is passed on.
};

[[nodiscard]] Result<> define(const Folder& folder, std::string_view component,
                              const Program& program);
// Starts a component as it was defined, with `extra` variables for this run only. It logs to
// `<component>.log`, and its id is in `<component>.pid`.
[[nodiscard]] Result<> start(const Folder& folder, std::string_view component,
                             const Variables& extra = {});
[[nodiscard]] bool running(const Folder& folder, std::string_view component);
// Returns once the process has ended. One that is not running is left at that.
[[nodiscard]] Result<> stop(const Folder& folder, std::string_view component);
// Stops every component, and deletes the cluster's data. Logs stay.
[[nodiscard]] Result<> stop_all(const Folder& folder);

// A process that calls `stop_all` if this one ends, however it ends, before `dismiss`. Make it
// before any thread is started.
class Watchdog {
 public:
  explicit Watchdog(const Folder& folder);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  // Waits for the watchdog to do its work.
  ~Watchdog();

  void dismiss() const;

 private:
  int pid_ = -1;
  int leash_ = -1;
};

}  // namespace tenon::sandbox
