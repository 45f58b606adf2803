#include "sandbox/host/processes.hpp"

#include <csignal>
#include <ranges>
#include <thread>

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.hpp"
#include "base/text.hpp"

namespace tenon::sandbox {
namespace {

// Text that no other process has had or will have. Empty if this one has ended.
std::string identity_of(pid_t pid) {
  const std::string stat = read_file(fmt::format("/proc/{}/stat", pid)).value_or("");
  // The program's name comes second and may hold anything, so count from its end.
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  constexpr std::size_t state = 1;
  constexpr std::size_t threads = 18;
  constexpr std::size_t start_time = 20;
  // A process holds its ports until its last thread has gone.
  if (fields.size() <= start_time || (fields[state] == "Z" && fields[threads] == "1")) return {};
  return fmt::format("{} {} {}", pid, fields[start_time],
                     read_file("/proc/sys/kernel/random/boot_id").value_or(""));
}

std::string record_path(const Folder& folder, std::string_view component) {
  return folder.state(fmt::format("{}.process", component));
}

std::string pid_path(const Folder& folder, std::string_view component) {
  return folder.file(fmt::format("{}.pid", component));
}

std::optional<pid_t> live_pid(const Folder& folder, std::string_view component) {
  const std::string record = read_file(record_path(folder, component)).value_or("");
  const auto pid =
      static_cast<pid_t>(parse_integer(record.substr(0, record.find(' '))).value_or(0));
  if (pid <= 0 || identity_of(pid) != record) return std::nullopt;
  return pid;
}

bool ends_within(const Folder& folder, std::string_view component, Duration limit) {
  constexpr Duration step = 10ms;
  for (; limit > 0s && running(folder, component); limit -= step) std::this_thread::sleep_for(step);
  return !running(folder, component);
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& each : strings) pointers.push_back(each.data());
  pointers.push_back(nullptr);
  return pointers;
}

// In a child: leaves the terminal's session, and lets go of all that the parent has open but
// `input`, so that whoever reads the parent's output sees its end.
void detach(int input, const char* log) {
  setsid();
  dup2(input, STDIN_FILENO);
  const int output = open(log, O_WRONLY | O_CREAT | O_APPEND, 0600);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  for (int file = STDERR_FILENO + 1; file < 1024; ++file) close(file);
}

// In a child: whether the parent gave the word, rather than dying.
bool told_to_go_on() {
  char word = 0;
  return read(STDIN_FILENO, &word, 1) == 1;
}

bool give_the_word(int pipe) { return write(pipe, "!", 1) == 1; }

}  // namespace

Result<> define(const Folder& folder, std::string_view component, const Program& program) {
  const json::Object definition{{"argv", json::Array(program.argv.begin(), program.argv.end())},
                                {"environment", api::to_json(program.environment)}};
  return write_file(folder.state(fmt::format("{}.json", component)), json::text(definition));
}

Result<> start(const Folder& folder, std::string_view component, const Variables& extra) {
  if (running(folder, component)) {
    return fail(ErrorKind::already_exists, "the {} is already running", component);
  }
  std::vector<std::string> argv;
  Variables variables = extra;
  Result<> done = read_file(folder.state(fmt::format("{}.json", component)))
                      .and_then([&](const std::string& text) {
                        return read_json(text, [&](Field root) {
                          argv = root["argv"].strings();
                          variables.merge(api::read_labels(root["environment"]));
                        });
                      });
  if (!done) return done;
  if (argv.empty() || access(argv.front().c_str(), X_OK) != 0) {
    return fail(ErrorKind::not_found, "cannot run the {}, {}; `make build` provides it", component,
                argv.empty() ? "" : argv.front());
  }

  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.push_back(name + "=" + value);
  const std::vector<char*> arguments = c_strings(argv);
  const std::vector<char*> environment = c_strings(entries);
  const std::string log = folder.file(fmt::format("{}.log", component));

  std::array<int, 2> gate{};
  const pid_t pid = pipe2(gate.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (pid < 0) return fail(ErrorKind::failed, "cannot start the {}: out of processes", component);
  if (pid == 0) {
    // The program runs only once it is on record, so it can never be lost track of.
    detach(gate[0], log.c_str());
    if (told_to_go_on() && chdir(folder.root().c_str()) == 0) {
      execve(arguments.front(), arguments.data(), environment.data());
    }
    _exit(127);
  }
  done = write_file(record_path(folder, component), identity_of(pid)).and_then([&] {
    return write_file(pid_path(folder, component), fmt::format("{}\n", pid));
  });
  if (done) give_the_word(gate[1]);
  for (const int end : gate) close(end);
  return done;
}

bool running(const Folder& folder, std::string_view component) {
  return live_pid(folder, component).has_value();
}

Result<> stop(const Folder& folder, std::string_view component) {
  // Only the controller has anything to finish. An API server would wait a minute for its watches.
  if (const auto pid = live_pid(folder, component); pid && component == "controller") {
    kill(*pid, SIGTERM);
    kill(*pid, SIGCONT);
    ends_within(folder, component, 10s);
  }
  if (const auto pid = live_pid(folder, component)) kill(*pid, SIGKILL);
  if (!ends_within(folder, component, 1min)) {
    return fail(ErrorKind::failed, "the {} does not end; its id is in {}", component,
                pid_path(folder, component));
  }
  if (unlink(record_path(folder, component).c_str()) == 0)
    unlink(pid_path(folder, component).c_str());
  return {};
}

Result<> stop_all(const Folder& folder) {
  Result<> all;
  for (const std::string_view component : std::views::reverse(components)) {
    if (Result<> stopped = stop(folder, component); !stopped) all = std::move(stopped);
  }
  std::error_code ignored;
  if (all) std::filesystem::remove_all(folder.state("etcd"), ignored);
  return all;
}

Watchdog::Watchdog(const Folder& folder) {
  std::array<int, 2> leash{};
  if (pipe2(leash.data(), O_CLOEXEC) != 0) return;
  pid_ = fork();
  if (pid_ == 0) {
    detach(leash[0], "/dev/null");
    _exit(told_to_go_on() || stop_all(folder) ? 0 : 1);
  }
  close(leash[0]);
  leash_ = leash[1];
}

Watchdog::~Watchdog() {
  close(leash_);
  while (pid_ > 0 && waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
  }
}

void Watchdog::dismiss() const { give_the_word(leash_); }

}  // namespace tenon::sandbox
