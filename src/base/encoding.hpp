#pragma once

#include <string>

#include "base/result.hpp"

namespace tenon {

// A file's bytes as UTF-8 with `\n` line ends and no byte order mark, whether it was saved as
// UTF-8, UTF-16, UTF-32 or Latin-1. Fails on what is not text.
[[nodiscard]] Result<std::string> decode_text(std::string bytes);

}  // namespace tenon
