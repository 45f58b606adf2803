#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace tenon::cli {

// How many letters must be added, dropped, changed or swapped, whatever their case.
[[nodiscard]] std::size_t typing_distance(std::string_view one, std::string_view other);

// The choice that `word` is most likely a slip for, if any is near enough.
[[nodiscard]] std::optional<std::string_view> likely_meant(
    std::string_view word, std::span<const std::string_view> choices);

// The first part of `text` that is still to be filled in: `<name>`, `${NAME}` or `{{ name }}`.
[[nodiscard]] std::string_view placeholder_in(std::string_view text);

}  // namespace tenon::cli
