#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

namespace tenon {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
// Wall time, for what is stored or compared with stored times. It can jump.
using Time = std::chrono::sys_time<Duration>;
// Monotonic time, for intervals within this process.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

// Reads RFC 3339, with any fraction and offset. Years outside 1700-2250 are clamped to that range.
[[nodiscard]] std::optional<Time> parse_time(std::string_view text);

// RFC 3339 in UTC, with `decimals` digits (0 to 9) after the seconds.
[[nodiscard]] std::string format_time(Time time, int decimals = 0);

// Reads a duration as Kubernetes spells it: `90s`, `1h30m`, `1.5h`, `-250ms`.
[[nodiscard]] std::optional<Duration> parse_duration(std::string_view text);

// The shortest spelling that `parse_duration` reads back: `1h30m`, `250ms`, `0s`.
[[nodiscard]] std::string format_duration(Duration duration);

// `time + duration`, stopping at the end of time: users write `expireAfter: 2000000h`.
[[nodiscard]] Time later(Time time, Duration duration);

[[nodiscard]] inline double seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace tenon
