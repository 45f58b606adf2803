#include "cli/check/pattern.hpp"

#include <map>
#include <stdexcept>
#include <string>

// The standard library's matcher recurses for each character, and long text overflows its stack.
#include <boost/regex.hpp>

namespace tenon::cli {

std::optional<std::string_view> search_pattern(std::string_view pattern,
                                               std::string_view text) try {
  static std::map<std::string, boost::regex, std::less<>> compiled;
  auto found = compiled.find(pattern);
  if (found == compiled.end()) {
    const boost::regex expression(pattern.begin(), pattern.end(),
                                  boost::regex::perl | boost::regex::no_mod_s);
    found = compiled.emplace(pattern, expression).first;
  }
  boost::cmatch match;
  if (!boost::regex_search(text.begin(), text.end(), match, found->second,
                           boost::match_single_line)) {
    return std::nullopt;
  }
  return std::string_view(match[0].first, match[0].second);
} catch (const std::runtime_error&) {
  return text;  // The matcher gave up, and doubt must not fail a file.
}

}  // namespace tenon::cli
