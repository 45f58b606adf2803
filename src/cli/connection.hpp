#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/flags.hpp"
#include "kube/client.hpp"
#include "runtime/async.hpp"
#include "runtime/system_loop.hpp"

namespace tenon::cli {

// How kubectl's users say which cluster they mean.
struct ClusterFlags {
  std::string kubeconfig;
  std::string context;

  void add_to(Flags& flags);
  [[nodiscard]] bool given() const { return !kubeconfig.empty() || !context.empty(); }
};

// A command's line to an API server. Each error is one line, with its cause and its fix.
class Connection {
 public:
  // Succeeds once the server has answered and has accepted our credentials.
  [[nodiscard]] static Result<std::unique_ptr<Connection>> open(const ClusterFlags& flags);

  [[nodiscard]] SystemLoop& loop() { return loop_; }
  [[nodiscard]] HttpClient& http() { return *http_; }
  // Its `config().ns` is the context's namespace.
  [[nodiscard]] kube::Client& client() { return client_; }
  [[nodiscard]] const std::string& server_version() const { return server_version_; }

  // Runs the loop until the task ends.
  template <class T>
  T run(Task<T> task) {
    std::optional<T> result;
    run(detail::store(std::move(task), result));
    return std::move(*result);
  }
  void run(Task<> task);

  // Visits the kind's objects in every namespace, a page at a time. `visit` may throw `FieldError`.
  // A kind that is not served is `ErrorKind::not_found`, and a lack of rights is `denied`.
  Task<Result<>> list(api::Kind kind, std::function<void(Field)> visit,
                      std::string field_selector = {});

 private:
  explicit Connection(kube::Config config);

  SystemLoop loop_;
  std::unique_ptr<HttpClient> http_;
  kube::Client client_;
  std::string server_version_;
};

// Prints `tenon COMMAND: MESSAGE` on standard error, and gives the exit status 1.
int complain(std::string_view command, const Error& error);

}  // namespace tenon::cli
