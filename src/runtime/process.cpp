#include "runtime/process.hpp"

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.hpp"

namespace tenon {
namespace {

struct Pipe {
  Pipe() {
    if (pipe2(ends.data(), O_CLOEXEC) != 0) ends = {-1, -1};
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    for (const int end : ends) close(end);
  }

  std::array<int, 2> ends{};
  std::string received;
};

std::vector<std::string> environment_for(const Command& command) {
  std::vector<std::string> entries;
  for (char* const* entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  for (const auto& [name, value] : command.environment) {
    std::erase_if(entries, [&](const std::string& entry) { return entry.starts_with(name + '='); });
    entries.push_back(name + '=' + value);
  }
  return entries;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& each) { return each.data(); });
  return pointers;
}

Result<pid_t> spawn(const Command& command, Pipe& out, Pipe& err) {
  std::vector<std::string> arguments = command.argv;
  std::vector<std::string> variables = environment_for(command);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, out.ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err.ends[1], STDERR_FILENO);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, arguments.front().c_str(), &actions, nullptr,
                                 pointers_to(arguments).data(), pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  for (Pipe* const pipe : {&out, &err}) close(std::exchange(pipe->ends[1], -1));
  if (error == 0) return pid;
  return fail(error == ENOENT ? ErrorKind::not_found : ErrorKind::failed, "cannot run {}: {}",
              arguments.front(), std::generic_category().message(error));
}

// Reads both pipes to their end. False if the time ran out first.
bool drain(Pipe& out, Pipe& err, Duration timeout) {
  const auto deadline = std::chrono::steady_clock::now() + timeout;
  std::array watched{pollfd{out.ends[0], POLLIN, 0}, pollfd{err.ends[0], POLLIN, 0}};
  while (watched[0].fd >= 0 || watched[1].fd >= 0) {
    const auto left = (deadline - std::chrono::steady_clock::now()) / 1ms;
    if (left <= 0) return false;
    if (poll(watched.data(), watched.size(), static_cast<int>(left)) <= 0) continue;
    for (std::size_t i = 0; i < watched.size(); ++i) {
      if (watched[i].revents == 0) continue;
      std::array<char, 4096> block;
      const ssize_t size = read(watched[i].fd, block.data(), block.size());
      if (size > 0) (i == 0 ? out : err).received.append(block.data(), size);
      if (size == 0) watched[i].fd = -1;
    }
  }
  return true;
}

}  // namespace

Result<std::string> run_program(const Command& command) {
  Pipe out;
  Pipe err;
  const Result<pid_t> pid = spawn(command, out, err);
  if (!pid) return std::unexpected(pid.error());

  const bool in_time = drain(out, err, command.timeout);
  if (!in_time) kill(*pid, SIGKILL);
  int status = 0;
  while (waitpid(*pid, &status, 0) < 0 && errno == EINTR) {
  }
  const std::string& name = command.argv.front();
  if (!in_time) {
    return fail(ErrorKind::failed, "{} did not end within {}", name,
                format_duration(command.timeout));
  }
  if (status != 0) {
    return fail(ErrorKind::failed, "{} failed: {}", name, shorten(trim(err.received), 500));
  }
  return std::move(out.received);
}

}  // namespace tenon
