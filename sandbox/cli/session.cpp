#include "sandbox/cli/session.hpp"

#include <cstdio>

#include "sandbox/host/layout.hpp"

namespace tenon::sandbox {
namespace {

Task<> run_then_stop(SystemLoop& loop, Task<Result<>> task, Result<>& outcome) {
  outcome = co_await task;
  loop.stop();
}

}  // namespace

CommandLine::CommandLine(std::string_view command, std::string summary)
    : Flags(fmt::format("tenon-sandbox {}", command), std::move(summary)), name_(command) {
  add("--dir", dir_, "The sandbox's folder (required)");
}

int CommandLine::run(Arguments arguments, const std::function<Result<>(const Folder&)>& work) {
  if (const auto status = parse(arguments)) return *status;
  setenv("no_proxy", hosts_without_proxy().c_str(), 1);
  const Result<> done =
      dir_.empty() ? fail(ErrorKind::invalid, "--dir is required") : work(Folder(dir_));
  if (done) return 0;
  fmt::print(stderr, "tenon-sandbox {}: {}\n", name_, done.error().message);
  return 1;
}

Result<> finish(SystemLoop& loop, Task<Result<>> task) {
  Result<> outcome = fail(ErrorKind::failed, "interrupted");
  loop.on_termination([&loop] { loop.stop(); });
  Scope scope(loop);
  scope.spawn(run_then_stop(loop, std::move(task), outcome));
  loop.run();
  return outcome;
}

Result<Variables> read_assignments(std::string_view flag,
                                   const std::vector<std::string>& arguments) {
  Variables variables;
  for (const std::string& argument : arguments) {
    const std::size_t equals = argument.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return fail(ErrorKind::invalid, "{} is {:?}, but must be KEY=VALUE", flag, argument);
    }
    variables[argument.substr(0, equals)] = argument.substr(equals + 1);
  }
  return variables;
}

}  // namespace tenon::sandbox
