#pragma once

#include <cstdint>
#include <string_view>

#include "base/result.hpp"
#include "base/time.hpp"

namespace tenon::api {

// A five-field cron schedule in UTC, or one of `@daily` and its kin.
class Cron {
 public:
  [[nodiscard]] static Result<Cron> parse(std::string_view text);

  // Whether it fires after `after` and no later than `until`.
  [[nodiscard]] bool fires_within(Time after, Time until) const;

 private:
  [[nodiscard]] bool fires_on(std::chrono::sys_days day) const;

  // One bit for each value that matches.
  std::uint64_t minutes_ = 0;
  std::uint64_t hours_ = 0;
  std::uint64_t days_ = 0;
  std::uint64_t months_ = 0;
  std::uint64_t weekdays_ = 0;
  bool either_day_ = false;  // Both day fields are restricted, so one match is enough.
};

}  // namespace tenon::api
