#include "cli/plan/notes.hpp"

#include <algorithm>

#include <fmt/ranges.h>

namespace tenon::cli {

void Notes::add(std::string_view sentence) { subjects_.try_emplace(std::string(sentence)); }

void Notes::add(std::string_view sentence, std::string subject) {
  subjects_[std::string(sentence)].insert(std::move(subject));
}

std::vector<std::string> Notes::sentences() const {
  constexpr std::size_t most_shown = 3;
  std::vector<std::string> all;
  for (const auto& [sentence, subjects] : subjects_) {
    std::string& text = all.emplace_back(sentence);
    if (subjects.empty()) continue;
    const std::size_t shown = std::min(most_shown, subjects.size());
    std::string list =
        fmt::to_string(fmt::join(subjects.begin(), std::next(subjects.begin(), shown), ", "));
    if (subjects.size() > shown) list += fmt::format(" and {} more", subjects.size() - shown);
    text.replace(text.find("{}"), 2, list);
  }
  return all;
}

}  // namespace tenon::cli
