#include "sandbox/nodes/mime.hpp"

#include "base/text.hpp"
#include "runtime/http.hpp"

namespace tenon::sandbox {
namespace {

constexpr int deepest_nesting = 8;

std::string_view take_line(std::string_view& text) {
  const std::size_t end = std::min(text.find('\n'), text.size());
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return line;
}

HttpHeaders take_headers(std::string_view& text) {
  HttpHeaders headers;
  for (std::string_view line; !trim(line = take_line(text)).empty();) {
    if (!headers.empty() && (line.front() == ' ' || line.front() == '\t')) {
      headers.back().second += line;
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      headers.emplace_back(line.substr(0, colon), trim(line.substr(colon + 1)));
    }
  }
  return headers;
}

std::string boundary_of(std::string_view content_type) {
  constexpr std::string_view name = "boundary=";
  for (std::string_view parameter : split(content_type, ';')) {
    parameter = trim(parameter);
    if (!lower_case(parameter).starts_with(name)) continue;
    std::string boundary(parameter.substr(name.size()));
    std::erase(boundary, '"');
    return boundary;
  }
  return {};
}

Result<> add_parts(std::string_view entity, int depth, std::vector<MimePart>& parts) {
  const HttpHeaders headers = take_headers(entity);
  const std::string_view content_type = header(headers, "Content-Type");
  const std::string type = lower_case(trim(content_type.substr(0, content_type.find(';'))));
  if (!type.starts_with("multipart/")) {
    const bool encoded = lower_case(header(headers, "Content-Transfer-Encoding")) == "base64";
    parts.emplace_back(type, encoded ? base64_decode(entity).value_or("") : std::string(entity));
    return {};
  }

  const std::string delimiter = "--" + boundary_of(content_type);
  if (delimiter == "--" || depth == deepest_nesting) {
    return fail(ErrorKind::invalid, "a multipart message has no boundary, or is nested too deeply");
  }
  const char* start = nullptr;
  while (!entity.empty()) {
    const std::string_view line = take_line(entity);
    if (!line.starts_with(delimiter)) continue;
    const std::string_view after = trim(line.substr(delimiter.size()));
    if (!after.empty() && after != "--") continue;
    if (start != nullptr) {
      if (auto added = add_parts({start, line.begin()}, depth + 1, parts); !added) return added;
    }
    if (after == "--") return {};
    start = entity.data();
  }
  return fail(ErrorKind::invalid, "a multipart message lacks its closing boundary");
}

}  // namespace

Result<std::vector<MimePart>> mime_parts(std::string_view text) {
  std::vector<MimePart> parts;
  const std::string start = lower_case(text.substr(0, 13));
  if (start != "mime-version:" && start != "content-type:") {
    parts.emplace_back("", std::string(text));
    return parts;
  }
  return add_parts(text, 0, parts).transform([&] { return std::move(parts); });
}

}  // namespace tenon::sandbox
