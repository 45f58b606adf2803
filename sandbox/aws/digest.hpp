#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tenon::sandbox {

[[nodiscard]] std::string hex(std::string_view bytes);

// Each gives raw bytes.
[[nodiscard]] std::string md5(std::string_view data);
[[nodiscard]] std::string sha256(std::string_view data);
[[nodiscard]] std::string hmac_sha256(std::string_view key, std::string_view data);

// A number in [0, 1) that is the same for the same text in every run.
[[nodiscard]] double stable_fraction(std::string_view text);

}  // namespace tenon::sandbox
