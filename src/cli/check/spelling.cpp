#include "cli/check/spelling.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

#include "base/text.hpp"

namespace tenon::cli {
namespace {

// What is between `open` and `close`, with both, if it is only a name.
std::string_view name_between(std::string_view text, std::string_view open, char close) {
  for (std::size_t at = text.find(open); at != std::string_view::npos;
       at = text.find(open, at + 1)) {
    const std::size_t first = at + open.size();
    std::size_t end = first;
    while (end < text.size() && (std::isalnum(static_cast<unsigned char>(text[end])) != 0 ||
                                 std::string_view("_-. ").contains(text[end]))) {
      ++end;
    }
    if (end > first && end < text.size() && text[end] == close)
      return text.substr(at, end + 1 - at);
  }
  return {};
}

}  // namespace

std::size_t typing_distance(std::string_view one, std::string_view other) {
  const std::string a = lower_case(one);
  const std::string b = lower_case(other);
  std::vector<std::size_t> older(b.size() + 1), old(b.size() + 1), row(b.size() + 1);
  std::ranges::iota(row, 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

std::optional<std::string_view> likely_meant(std::string_view word,
                                             std::span<const std::string_view> choices) {
  std::optional<std::string_view> best;
  std::size_t limit = word.size() < 3 ? 0 : word.size() < 8 ? 1 : 2;
  for (const std::string_view choice : choices) {
    if (std::max(word.size(), choice.size()) - std::min(word.size(), choice.size()) > limit)
      continue;
    const std::size_t distance = typing_distance(word, choice);
    if (distance > limit || (best && distance == limit)) continue;
    best = choice;
    limit = distance;
  }
  return best;
}

std::string_view placeholder_in(std::string_view text) {
  if (const std::size_t open = text.find("{{"); open != std::string_view::npos) {
    const std::size_t close = text.rfind("}}");
    if (close != std::string_view::npos && close > open) return text.substr(open, close + 2 - open);
  }
  const std::string_view variable = name_between(text, "${", '}');
  return variable.empty() ? name_between(text, "<", '>') : variable;
}

}  // namespace tenon::cli
