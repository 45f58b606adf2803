#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

// The multipart archives that cloud-init and nodeadm read. Lines end in a bare line feed.
namespace tenon::aws {

struct MimePart {
  std::string headers;  // Each ends its line.
  std::string body;

  // The value of a header, whatever the case of its name, or empty.
  [[nodiscard]] std::string header(std::string_view name) const;
};

[[nodiscard]] MimePart mime_part(std::string_view content_type, std::string body);

[[nodiscard]] bool looks_like_mime(std::string_view text);
[[nodiscard]] Result<std::vector<MimePart>> parse_mime(std::string_view text);
[[nodiscard]] std::string write_mime(const std::vector<MimePart>& parts);

}  // namespace tenon::aws
