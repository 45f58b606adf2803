#pragma once

#include "base/flags.hpp"
#include "runtime/async.hpp"
#include "runtime/system_loop.hpp"
#include "sandbox/host/processes.hpp"

// What the commands share.
namespace tenon::sandbox {

// A command's flags, which always include `--dir`.
class CommandLine : public Flags {
 public:
  CommandLine(std::string_view command, std::string summary);

  // Parses the arguments, does the work, and gives the exit status, having printed any error.
  int run(Arguments arguments, const std::function<Result<>(const Folder&)>& work);

 private:
  std::string name_;
  std::string dir_;
};

// Runs the loop until the task ends or the user interrupts it.
[[nodiscard]] Result<> finish(SystemLoop& loop, Task<Result<>> task);

// `KEY=VALUE` arguments of the given flag.
[[nodiscard]] Result<Variables> read_assignments(std::string_view flag,
                                                 const std::vector<std::string>& arguments);

}  // namespace tenon::sandbox
