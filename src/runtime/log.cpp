#include "runtime/log.hpp"

#include <cerrno>
#include <cstdio>
#include <map>
#include <mutex>

#include "base/time.hpp"

namespace tenon::log {
namespace {

struct Logger {
  std::mutex mutex;
  Level level = Level::info;
  std::vector<std::FILE*> outputs{stderr};
  std::string commit;
  std::chrono::sys_seconds second;
  std::map<std::string, int, std::less<>> lines_this_second;
};

Logger& logger() {
  static Logger instance;
  return instance;
}

void write(Level level, std::string_view message, const json::Object& fields) {
  Logger& state = logger();
  const std::scoped_lock lock(state.mutex);
  if (level < state.level) return;

  // The one reader of the clock outside the loop: a log says when things really happened.
  const Time now = std::chrono::system_clock::now();
  const auto second = std::chrono::floor<std::chrono::seconds>(now);
  if (std::exchange(state.second, second) != second) state.lines_this_second.clear();
  const int count = ++state.lines_this_second[std::string(message)];
  if (count > 100 && count % 100 != 0) return;

  json::Object entry{{"level", std::array{"DEBUG", "INFO", "ERROR"}[std::to_underlying(level)]},
                     {"time", format_time(now, 3)},
                     {"logger", "controller"},
                     {"message", message}};
  if (!state.commit.empty()) entry["commit"] = state.commit;
  for (const auto& field : fields) entry.emplace(field.key(), field.value());
  const std::string line = json::text(std::move(entry)) + '\n';
  for (std::FILE* const output : state.outputs) {
    std::fwrite(line.data(), 1, line.size(), output);
    std::fflush(output);
  }
}

}  // namespace

Result<> configure(Level level, const std::vector<std::string>& outputs, std::string commit) {
  std::vector<std::FILE*> files;
  for (const std::string& path : outputs) {
    files.push_back(path == "stdout"   ? stdout
                    : path == "stderr" ? stderr
                                       : std::fopen(path.c_str(), "ae"));
    if (files.back() == nullptr) {
      return fail(ErrorKind::invalid, "cannot write logs to {}: {}", path,
                  std::generic_category().message(errno));
    }
  }
  Logger& state = logger();
  const std::scoped_lock lock(state.mutex);
  state.level = level;
  state.outputs = std::move(files);
  state.commit = std::move(commit);
  return {};
}

void debug(std::string_view message, json::Object fields) { write(Level::debug, message, fields); }

void info(std::string_view message, json::Object fields) { write(Level::info, message, fields); }

void error(std::string_view message, const Error& cause, json::Object fields) {
  fields["error"] = cause.message;
  write(cause.code == not_leading ? Level::debug : Level::error, message, fields);
}

json::Object named(std::string_view name, std::string_view ns) {
  json::Object object{{"name", name}};
  if (!ns.empty()) object["namespace"] = ns;
  return object;
}

}  // namespace tenon::log
