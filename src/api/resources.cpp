#include "api/resources.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace tenon::api {
namespace {

using Wide = __int128_t;

constexpr std::string_view binary_prefixes = "KMGTPE";
constexpr std::string_view decimal_prefixes = "kMGTPE";

// A suffix multiplies by 2^binary * 10^decimal.
struct Scale {
  int binary = 0;
  std::int64_t decimal = 0;
};

std::optional<Scale> parse_suffix(std::string_view suffix) {
  if (suffix.empty()) return Scale{};
  const auto step = [&](std::string_view prefixes) {
    return static_cast<int>(prefixes.find(suffix[0]) + 1);
  };
  if (suffix.substr(1) == "i" && step(binary_prefixes) > 0) {
    return Scale{.binary = 10 * step(binary_prefixes)};
  }
  if (suffix.size() == 1) {
    if (step(decimal_prefixes) > 0) return Scale{.decimal = 3 * step(decimal_prefixes)};
    if (step("mun") > 0) return Scale{.decimal = -3 * step("mun")};
  } else if (suffix[0] == 'e' || suffix[0] == 'E') {
    if (const auto exponent = parse_integer(suffix.substr(1))) {
      return Scale{.decimal = std::clamp<std::int64_t>(*exponent, -1000, 1000)};
    }
  }
  return std::nullopt;
}

std::int64_t clamp_amount(std::int64_t amount) {
  return std::clamp(amount, -max_amount, max_amount);
}

bool counts_bytes(std::string_view name) {
  return name == resource::memory || name == resource::storage || name == "storage" ||
         name.starts_with("hugepages-");
}

}  // namespace

std::optional<std::int64_t> parse_amount(std::string_view name, std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  const std::string_view number = text.substr(0, text.find_first_not_of("0123456789."));
  auto scale = parse_suffix(text.substr(number.size()));
  const auto points = static_cast<std::size_t>(std::ranges::count(number, '.'));
  if (!scale || points > 1 || points == number.size()) return std::nullopt;
  if (name == resource::cpu) scale->decimal += 3;

  // Nineteen digits are more than any amount has, and leave room for the binary scale.
  Wide value = 0;
  bool after_point = false;
  bool inexact = false;
  for (const char digit : number) {
    if (digit == '.') {
      after_point = true;
    } else if (value < max_amount) {
      value = value * 10 + (digit - '0');
      if (after_point) --scale->decimal;
    } else {
      inexact |= digit != '0';
      if (!after_point) ++scale->decimal;
    }
  }
  value <<= scale->binary;
  for (; scale->decimal > 0 && value < max_amount; --scale->decimal) value *= 10;
  for (; scale->decimal < 0; ++scale->decimal) {
    inexact |= value % 10 != 0;
    value /= 10;
  }
  const auto amount =
      static_cast<std::int64_t>(std::min<Wide>(value + (inexact ? 1 : 0), max_amount));
  return negative ? -amount : amount;
}

std::string format_amount(std::string_view name, std::int64_t amount) {
  if (name == resource::cpu) {
    return amount % 1000 == 0 ? fmt::to_string(amount / 1000) : fmt::format("{}m", amount);
  }
  if (amount == 0 || !counts_bytes(name)) return fmt::to_string(amount);
  const auto in_steps_of = [amount](int step, std::string_view prefixes, std::string_view mark) {
    std::int64_t rest = amount;
    std::size_t steps = 0;
    for (; steps < prefixes.size() && rest % step == 0; ++steps) rest /= step;
    return steps == 0 ? fmt::to_string(rest)
                      : fmt::format("{}{}{}", rest, prefixes[steps - 1], mark);
  };
  const std::string binary = in_steps_of(1024, binary_prefixes, "i");
  const std::string decimal = in_steps_of(1000, decimal_prefixes, "");
  return amount % 1024 == 0 && binary.size() <= decimal.size() + 1 ? binary : decimal;
}

Resources::Resources(std::initializer_list<std::pair<std::string_view, std::int64_t>> entries) {
  entries_.reserve(entries.size());
  for (const auto& [name, amount] : entries) set(name, amount);
}

std::int64_t Resources::get(std::string_view name) const {
  const auto found = std::ranges::find(entries_, name, &Entry::first);
  return found == entries_.end() ? 0 : found->second;
}

bool Resources::contains(std::string_view name) const {
  return std::ranges::contains(entries_, name, &Entry::first);
}

void Resources::set(std::string_view name, std::int64_t amount) {
  const auto place = std::ranges::lower_bound(entries_, name, std::less<>(), &Entry::first);
  if (place != entries_.end() && place->first == name) {
    place->second = clamp_amount(amount);
  } else {
    entries_.emplace(place, name, clamp_amount(amount));
  }
}

void Resources::add(std::string_view name, std::int64_t amount) {
  set(name, get(name) + clamp_amount(amount));
}

Resources& Resources::operator+=(const Resources& other) {
  for (const auto& [name, amount] : other) add(name, amount);
  return *this;
}

Resources& Resources::operator-=(const Resources& other) {
  for (const auto& [name, amount] : other) add(name, -amount);
  return *this;
}

void Resources::raise_to(const Resources& other) {
  for (const auto& [name, amount] : other) set(name, std::max(get(name), amount));
}

bool Resources::fits_in(const Resources& room) const {
  return std::ranges::all_of(
      entries_, [&](const Entry& entry) { return entry.second <= room.get(entry.first); });
}

Resources read_resources(Field field) {
  Resources resources;
  for (const auto& [name, value] : field.members()) {
    const std::string text = value ? value.scalar() : "0";
    const auto amount = parse_amount(name, trim(text));
    if (!amount || *amount < 0) {
      value.reject(fmt::format("{:?} is not a quantity; write one such as 2, 500m, 512Mi or 1.5Gi",
                               shorten(text, 60)));
    }
    resources.set(name, *amount);
  }
  return resources;
}

json::Object to_json(const Resources& resources) {
  json::Object object;
  for (const auto& [name, amount] : resources) object[name] = format_amount(name, amount);
  return object;
}

std::string describe(const Resources& resources) {
  std::string text;
  for (const auto& [name, amount] : resources) {
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", name, format_amount(name, amount));
  }
  return text;
}

}  // namespace tenon::api
