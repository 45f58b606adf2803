#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tenon {

[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lower_case(std::string_view text);

// Every piece between separators, empty ones included. Empty text has no pieces.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text, char separator);

// The whole text as a decimal number, with an optional sign.
[[nodiscard]] std::optional<std::int64_t> parse_integer(std::string_view text);
[[nodiscard]] std::optional<double> parse_number(std::string_view text);

// `true`, `t` or `1`, or their opposites, in any case.
[[nodiscard]] std::optional<bool> parse_boolean(std::string_view text);

// At most `limit` bytes, cut between characters and ending in "..." if anything was cut.
[[nodiscard]] std::string shorten(std::string_view text, std::size_t limit);

[[nodiscard]] std::string base64_encode(std::string_view bytes);
// White space is skipped and padding is optional.
[[nodiscard]] std::optional<std::string> base64_decode(std::string_view text);

// Percent-encodes all but RFC 3986's unreserved characters.
[[nodiscard]] std::string url_encode(std::string_view text);

}  // namespace tenon
