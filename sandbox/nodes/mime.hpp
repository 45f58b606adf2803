#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"

namespace tenon::sandbox {

struct MimePart {
  std::string type;  // In lower case, without its parameters.
  std::string body;  // Decoded.
};

// The parts of a multipart message. Any other text is one part with no type.
[[nodiscard]] Result<std::vector<MimePart>> mime_parts(std::string_view text);

}  // namespace tenon::sandbox
