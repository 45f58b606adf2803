#pragma once

#include <optional>
#include <string_view>

namespace tenon::cli {

// The first part of `text` that one of our CRDs' regular expressions matches.
[[nodiscard]] std::optional<std::string_view> search_pattern(std::string_view pattern,
                                                             std::string_view text);

}  // namespace tenon::cli
