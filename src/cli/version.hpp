#pragma once

#include <string_view>

namespace tenon::cli {

// `0.1.0`
[[nodiscard]] std::string_view version();

// `amd64` or `arm64`
[[nodiscard]] std::string_view architecture();

}  // namespace tenon::cli
