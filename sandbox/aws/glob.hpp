#pragma once

#include <string_view>

namespace tenon::sandbox {

// AWS's wildcards: `*` is any text, `?` one character, and a backslash makes the next one literal.
[[nodiscard]] bool glob_matches(std::string_view pattern, std::string_view text);

}  // namespace tenon::sandbox
