#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json.hpp"
#include "base/result.hpp"

// One JSON object per line. A message is a constant phrase; what varies goes in `fields`. Of one
// message, the first 100 lines in a second are kept and then every 100th. Any thread may log.
namespace tenon::log {

enum class Level { debug, info, error };

// The code of a write that was left to the leader. That is no fault, so `error` logs it as debug.
inline constexpr std::string_view not_leading = "NotLeading";

// Each output is `stdout`, `stderr` or a file. Until this is called, lines go to stderr.
[[nodiscard]] Result<> configure(Level level, const std::vector<std::string>& outputs,
                                 std::string commit);

void debug(std::string_view message, json::Object fields = {});
void info(std::string_view message, json::Object fields = {});
void error(std::string_view message, const Error& cause, json::Object fields = {});

// `{"name": …}`, the value for a field that is keyed by an object's kind.
[[nodiscard]] json::Object named(std::string_view name, std::string_view ns = {});

}  // namespace tenon::log
