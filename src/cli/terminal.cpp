#include "cli/terminal.hpp"

#include <algorithm>

#include <boost/nowide/utf/utf.hpp>
#include <fmt/format.h>

namespace tenon::cli {
namespace {

// Controls, and the marks that turn text around.
bool is_obeyed(char32_t c) {
  return c < 0x20 || (c >= 0x7F && c <= 0x9F) || (c >= 0x2028 && c <= 0x202E) ||
         (c >= 0x2066 && c <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) {
  namespace utf = boost::nowide::utf;
  std::string safe;
  for (const char* next = text.begin(); next != text.end();) {
    const char* const first = next;
    const utf::code_point c = utf::utf_traits<char>::decode(next, text.end());
    if (c == utf::illegal || c == utf::incomplete) {
      safe += "\uFFFD";
    } else if (is_obeyed(c)) {
      safe += fmt::format("\\u{:04x}", c);
    } else {
      safe.append(first, next);
    }
  }
  return safe;
}

std::string count_of(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_table(std::vector<std::vector<std::string>> rows) {
  constexpr std::size_t gap = 2;
  std::vector<std::size_t> widths;
  for (auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], row[i].size() + gap);
    }
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) text += fmt::format("{:{}}", row[i], widths[i]);
    while (text.ends_with(' ')) text.pop_back();
    text += '\n';
  }
  return text;
}

}  // namespace tenon::cli
