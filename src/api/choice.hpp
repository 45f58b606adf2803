#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include <fmt/ranges.h>

#include "base/field.hpp"

namespace tenon::api {

// Reads an enumeration whose spellings, in the order of its values, are `names`.
template <class Enum, std::size_t count>
[[nodiscard]] Enum read_choice(Field field, const std::array<std::string_view, count>& names) {
  const auto found = std::ranges::find(names, field.required().view());
  if (found == names.end()) {
    field.reject(fmt::format("{:?} is not one of {}", field.view(), fmt::join(names, ", ")));
  }
  return static_cast<Enum>(found - names.begin());
}

}  // namespace tenon::api
