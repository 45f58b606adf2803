#include "base/time.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>

namespace tenon {
namespace {

namespace chrono = std::chrono;

bool is_digit(char c) { return c >= '0' && c <= '9'; }

// Takes exactly `count` digits off the front.
std::optional<int> take_digits(std::string_view& text, std::size_t count) {
  if (text.size() < count) return std::nullopt;
  int value = 0;
  for (const char c : text.substr(0, count)) {
    if (!is_digit(c)) return std::nullopt;
    value = value * 10 + (c - '0');
  }
  text.remove_prefix(count);
  return value;
}

bool take_one_of(std::string_view& text, std::string_view choices) {
  if (text.empty() || !choices.contains(text.front())) return false;
  text.remove_prefix(1);
  return true;
}

std::optional<int> take_digits_after(std::string_view& text, std::string_view separators) {
  return take_one_of(text, separators) ? take_digits(text, 2) : std::nullopt;
}

std::string_view take_while(std::string_view& text, bool (*wanted)(char)) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, wanted));
  text.remove_prefix(taken.size());
  return taken;
}

// What the digits after a decimal point are worth, in units of `whole`.
Duration fraction_of(Duration whole, std::string_view digits) {
  long double fraction = 0;
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit) {
    fraction = (fraction + (*digit - '0')) / 10;
  }
  return Duration(std::llround(fraction * whole.count()));
}

std::optional<chrono::minutes> parse_offset(std::string_view text) {
  if (text == "Z" || text == "z") return 0min;
  const int sign = text.starts_with('-') ? -1 : 1;
  const auto hours = take_digits_after(text, "+-");
  const auto minutes = take_digits_after(text, ":");
  if (!hours || !minutes || !text.empty()) return std::nullopt;
  return chrono::minutes(sign * (*hours * 60 + *minutes));
}

struct Unit {
  std::string_view name;
  Duration size;
};

constexpr std::array units{Unit{"h", 1h},   Unit{"m", 1min}, Unit{"s", 1s},   Unit{"ms", 1ms},
                           Unit{"us", 1us}, Unit{"ns", 1ns}, Unit{"µs", 1us}, Unit{"μs", 1us}};

}  // namespace

std::optional<Time> parse_time(std::string_view text) {
  const auto year = take_digits(text, 4);
  const auto month = take_digits_after(text, "-");
  const auto day = take_digits_after(text, "-");
  const auto hour = take_digits_after(text, "Tt");
  const auto minute = take_digits_after(text, ":");
  const auto second = take_digits_after(text, ":");
  if (!year || !month || !day || !hour || !minute || !second) return std::nullopt;
  const Duration fraction =
      take_one_of(text, ".") ? fraction_of(1s, take_while(text, is_digit)) : Duration{};
  const auto offset = parse_offset(text);
  const auto date = chrono::year(*year) / *month / *day;
  if (!offset || !date.ok() || *hour > 23 || *minute > 59 || *second > 60) return std::nullopt;

  const auto in_range = chrono::year(std::clamp(*year, 1700, 2250)) / *month / *day;
  return Time(chrono::sys_days(in_range)) + *hour * 1h + *minute * 1min + *second * 1s + fraction -
         *offset;
}

std::string format_time(Time time, int decimals) {
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date(midnight);
  const chrono::hh_mm_ss clock(time - midnight);
  std::string text =
      fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", int{date.year()}, unsigned{date.month()},
                  unsigned{date.day()}, clock.hours().count(), clock.minutes().count(),
                  clock.seconds().count());
  if (decimals > 0)
    text += fmt::format(".{:09}", clock.subseconds().count()).substr(0, decimals + 1);
  return text + 'Z';
}

std::optional<Duration> parse_duration(std::string_view text) {
  const bool negative = text.starts_with('-');
  take_one_of(text, "+-");
  if (text == "0") return 0s;
  if (text.empty()) return std::nullopt;

  std::int64_t total = 0;
  while (!text.empty()) {
    const std::string_view whole = take_while(text, is_digit);
    const std::string_view decimals = take_one_of(text, ".") ? take_while(text, is_digit) : "";
    const std::string_view name = take_while(text, [](char c) { return !is_digit(c) && c != '.'; });
    const auto* const unit = std::ranges::find(units, name, &Unit::name);
    if (unit == units.end() || (whole.empty() && decimals.empty())) return std::nullopt;

    std::int64_t part = 0;
    bool overflow = false;
    for (const char digit : whole) {
      overflow |= __builtin_mul_overflow(part, 10, &part);
      overflow |= __builtin_add_overflow(part, digit - '0', &part);
    }
    overflow |= __builtin_mul_overflow(part, unit->size.count(), &part);
    overflow |= __builtin_add_overflow(part, fraction_of(unit->size, decimals).count(), &part);
    if (overflow || __builtin_add_overflow(total, part, &total)) return std::nullopt;
  }
  return Duration(negative ? -total : total);
}

std::string format_duration(Duration duration) {
  if (duration == 0s) return "0s";
  std::string text = duration < 0s ? "-" : "";
  duration = chrono::abs(duration);
  for (const Unit& unit : units) {
    if (duration < unit.size) continue;
    text += fmt::format("{}{}", duration / unit.size, unit.name);
    duration %= unit.size;
  }
  return text;
}

Time later(Time time, Duration duration) {
  constexpr Time end = chrono::sys_days(chrono::year(2251) / 1 / 1);
  return time.time_since_epoch() > 0s && duration > end - time ? end : time + duration;
}

}  // namespace tenon
