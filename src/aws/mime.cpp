#include "aws/mime.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tenon::aws {
namespace {

// Headers end at the first blank line.
MimePart split_headers(std::string_view text) {
  std::size_t end = 0;
  for (const std::string_view line : split(text, '\n')) {
    if (trim(line).empty()) {
      return {std::string(text.substr(0, end)),
              std::string(text.substr(std::min(end + line.size() + 1, text.size())))};
    }
    end += line.size() + 1;
  }
  return {text.empty() ? "" : fmt::format("{}\n", text), {}};
}

std::string boundary_of(std::string_view content_type) {
  constexpr std::string_view parameter = "boundary=";
  const std::size_t at = lower_case(content_type).find(parameter);
  if (at == std::string::npos) return {};
  const std::string_view value = content_type.substr(at + parameter.size());
  if (value.starts_with('"')) return std::string(value.substr(1, value.find('"', 1) - 1));
  return std::string(trim(value.substr(0, value.find(';'))));
}

}  // namespace

std::string MimePart::header(std::string_view name) const {
  const std::string prefix = lower_case(name) + ':';
  std::string value;
  bool within = false;
  for (const std::string_view line : split(headers, '\n')) {
    if (line.starts_with(' ') || line.starts_with('\t')) {
      if (within) value += line;
    } else {
      within = lower_case(line).starts_with(prefix);
      if (within) value = line.substr(prefix.size());
    }
  }
  return std::string(trim(value));
}

MimePart mime_part(std::string_view content_type, std::string body) {
  return {fmt::format("Content-Type: {}\n", content_type), std::move(body)};
}

bool looks_like_mime(std::string_view text) {
  const std::string start = lower_case(trim(text).substr(0, 13));
  return start == "mime-version:" || start == "content-type:";
}

Result<std::vector<MimePart>> parse_mime(std::string_view text) {
  const MimePart archive = split_headers(trim(text));
  const std::string content_type = archive.header("Content-Type");
  const std::string opening = "--" + boundary_of(content_type);
  if (!lower_case(content_type).starts_with("multipart/") || opening == "--") {
    return fail(ErrorKind::invalid,
                "it starts like MIME, so it needs the header Content-Type: multipart/mixed; "
                "boundary=\"...\"");
  }
  const std::string closing = opening + "--";
  const std::string_view body = archive.body;
  std::vector<MimePart> parts;
  std::optional<std::size_t> part_start;
  for (const std::string_view line : split(body, '\n')) {
    if (!line.starts_with(opening) || (trim(line) != opening && trim(line) != closing)) continue;
    // The line feed before a boundary belongs to the boundary.
    const std::size_t at = line.data() - body.data();
    if (part_start && at > *part_start) {
      parts.push_back(split_headers(body.substr(*part_start, at - 1 - *part_start)));
    }
    if (trim(line) == closing) return parts;
    part_start = at + line.size() + 1;
  }
  return fail(
      ErrorKind::invalid,
      "the MIME archive does not end; add its boundary as a last line, with -- on either side");
}

std::string write_mime(const std::vector<MimePart>& parts) {
  std::string boundary = "//";
  const auto clashes = [&](const MimePart& part) { return part.body.contains("--" + boundary); };
  while (std::ranges::any_of(parts, clashes)) boundary += '/';
  std::string text = fmt::format(
      "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"{}\"\n\n", boundary);
  for (const MimePart& part : parts) {
    text += fmt::format("--{}\n{}\n{}\n", boundary, part.headers, part.body);
  }
  return fmt::format("{}--{}--\n", text, boundary);
}

}  // namespace tenon::aws
