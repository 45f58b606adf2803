#include "base/encoding.hpp"

#include <algorithm>
#include <bit>
#include <optional>
#include <string_view>

#include <boost/nowide/utf/convert.hpp>
#include <simdjson.h>

namespace tenon {
namespace {

using namespace std::string_view_literals;

template <class Unit>
std::optional<std::string> to_utf8(std::string_view bytes, std::size_t width, std::endian order) {
  if (bytes.size() % width != 0) return std::nullopt;
  std::basic_string<Unit> units(bytes.size() / width, 0);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    const std::size_t place = order == std::endian::little ? at % width : width - 1 - at % width;
    units[at / width] |= static_cast<Unit>(static_cast<unsigned char>(bytes[at])) << 8 * place;
  }
  return boost::nowide::utf::convert_string<char>(units);
}

// YAML's rule: a byte order mark, or else the zero bytes beside a first character that is ASCII.
std::optional<std::string> to_utf8(std::string bytes) {
  using enum std::endian;
  const auto zero = [&](std::size_t at) { return at < bytes.size() && bytes[at] == '\0'; };
  if (zero(0) && zero(1)) return to_utf8<char32_t>(bytes, 4, big);
  if (zero(2) && zero(3)) return to_utf8<char32_t>(bytes, 4, little);
  if (zero(0) || bytes.starts_with("\xFE\xFF")) return to_utf8<char16_t>(bytes, 2, big);
  if (zero(1) || bytes.starts_with("\xFF\xFE")) return to_utf8<char16_t>(bytes, 2, little);
  if (simdjson::validate_utf8(bytes)) return bytes;
  return to_utf8<char32_t>(bytes, 1, little);  // Latin-1's bytes are its code points.
}

// `cat` leaves the marks of later files at the start of a line.
std::string with_plain_lines(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  std::string plain;
  plain.reserve(text.size());
  while (!text.empty()) {
    while (text.starts_with(mark)) text.remove_prefix(mark.size());
    const auto length =
        std::ranges::find_if(text, [](char c) { return c == '\r' || c == '\n'; }) - text.begin();
    plain += text.substr(0, length);
    text.remove_prefix(length);
    for (const std::string_view end : {"\r\r\n"sv, "\r\n"sv, "\r"sv, "\n"sv}) {
      if (!text.starts_with(end)) continue;
      plain += '\n';
      text.remove_prefix(end.size());
      break;
    }
  }
  return plain;
}

}  // namespace

Result<std::string> decode_text(std::string bytes) {
  if (bytes.starts_with("PK\x03\x04") || bytes.starts_with("\x1F\x8B")) {
    return fail(ErrorKind::invalid,
                "this is an archive or a workbook, not text; unpack it, or save it as text");
  }
  std::optional<std::string> text = to_utf8(std::move(bytes));
  if (!text || text->contains('\0')) {
    return fail(ErrorKind::invalid, "this is not text in a known encoding; save it as UTF-8");
  }
  // DOS tools end a file with Ctrl-Z.
  if (text->ends_with('\x1A')) text->pop_back();
  return with_plain_lines(*text);
}

}  // namespace tenon
