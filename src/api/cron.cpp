#include "api/cron.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace tenon::api {
namespace {

namespace chrono = std::chrono;

struct Column {
  std::string_view name;
  int least;
  int most;
  std::string_view words;  // Three letters for each value, from the least.
};

constexpr std::array columns{Column{"minute", 0, 59, ""}, Column{"hour", 0, 23, ""},
                             Column{"day of the month", 1, 31, ""},
                             Column{"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
                             Column{"weekday", 0, 6, "sunmontuewedthufrisat"}};

constexpr auto shorthands = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"@annually", "0 0 1 1 *"},
    {"@yearly", "0 0 1 1 *"},
    {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"},
    {"@daily", "0 0 * * *"},
    {"@midnight", "0 0 * * *"},
    {"@hourly", "0 * * * *"},
});

// Set beside the values when a column is a plain `*` or `?`.
constexpr std::uint64_t unrestricted = std::uint64_t{1} << 63;

bool has(std::uint64_t bits, unsigned value) { return (bits >> value & 1) != 0; }

std::optional<std::int64_t> parse_value(std::string_view text, const Column& column) {
  for (int value = column.least; value <= column.most && !column.words.empty(); ++value) {
    if (text == column.words.substr(3 * (value - column.least), 3)) return value;
  }
  const auto number = parse_integer(text);
  return number >= column.least && number <= column.most ? number : std::nullopt;
}

// `*`, `5`, `1-5` or `mon-fri`, each perhaps with `/step`.
std::optional<std::uint64_t> parse_range(std::string_view text, const Column& column) {
  const auto parts = split(text, '/');
  if (parts.empty() || parts.size() > 2) return std::nullopt;
  const std::int64_t step = parts.size() == 2 ? parse_integer(parts[1]).value_or(0) : 1;
  const bool any = parts[0] == "*" || parts[0] == "?";
  const auto ends = split(parts[0], '-');
  if (step < 1 || ends.empty() || ends.size() > 2) return std::nullopt;

  const auto first = any ? column.least : parse_value(ends.front(), column);
  const bool open = any || (ends.size() == 1 && parts.size() == 2);
  const auto last = open ? column.most : parse_value(ends.back(), column);
  if (!first || !last || first > last) return std::nullopt;
  std::uint64_t bits = any && step == 1 ? unrestricted : 0;
  for (std::int64_t value = *first; value <= *last; value += std::min<std::int64_t>(step, 60)) {
    bits |= std::uint64_t{1} << value;
  }
  return bits;
}

}  // namespace

Result<Cron> Cron::parse(std::string_view text) {
  std::string plain = lower_case(trim(text));
  std::ranges::replace(plain, '\t', ' ');
  for (const auto& [name, meaning] : shorthands) {
    if (plain == name) plain = meaning;
  }
  std::vector<std::string_view> fields = split(plain, ' ');
  std::erase(fields, "");
  if (fields.size() != columns.size()) {
    return fail(ErrorKind::invalid,
                "schedule {:?} needs five fields: minute, hour, day, month and weekday, in UTC",
                text);
  }
  std::array<std::uint64_t, columns.size()> bits{};
  for (std::size_t i = 0; i < columns.size(); ++i) {
    for (const std::string_view range : split(fields[i], ',')) {
      const auto values = parse_range(range, columns[i]);
      if (!values) {
        return fail(ErrorKind::invalid,
                    "schedule {:?} has {:?} for the {}, which runs from {} to {}", text, range,
                    columns[i].name, columns[i].least, columns[i].most);
      }
      bits[i] |= *values;
    }
  }
  Cron cron;
  std::tie(cron.minutes_, cron.hours_, cron.days_, cron.months_, cron.weekdays_) =
      std::tuple_cat(bits);
  cron.either_day_ = ((cron.days_ | cron.weekdays_) & unrestricted) == 0;
  return cron;
}

bool Cron::fires_on(chrono::sys_days day) const {
  const chrono::year_month_day date(day);
  const bool by_date = has(days_, unsigned{date.day()});
  const bool by_weekday = has(weekdays_, chrono::weekday(day).c_encoding());
  return has(months_, unsigned{date.month()}) &&
         (either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

bool Cron::fires_within(Time after, Time until) const {
  constexpr chrono::days one_day(1);
  for (auto day = chrono::floor<chrono::days>(until); day + one_day > after; day -= one_day) {
    if (!fires_on(day)) continue;
    for (unsigned minute = 0; minute < 24 * 60; ++minute) {
      const Time time = day + chrono::minutes(minute);
      if (time > after && time <= until && has(hours_, minute / 60) && has(minutes_, minute % 60)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace tenon::api
