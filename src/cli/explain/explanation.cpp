#include "cli/explain/explanation.hpp"

#include "base/text.hpp"
#include "cli/live/words.hpp"
#include "cli/terminal.hpp"

namespace tenon::cli {

Explanation::Section& Explanation::add_section(std::string title) {
  return sections.emplace_back(std::move(title));
}

void Explanation::conclude(std::string_view its_state, std::string_view its_cause,
                           std::string why) {
  state = its_state;
  cause = its_cause;
  message = as_sentence(std::move(why));
}

std::string Explanation::as_text(bool color) const {
  const auto heading = [color](const std::string& words) {
    return color ? fmt::format("\x1b[1m{}\x1b[0m\n", printable(words)) : printable(words) + '\n';
  };
  std::string text = heading(fmt::format("{} {} {} ({})", kind, key.text(), state, cause));
  text += fmt::format("  {}\n", printable(message));

  std::vector<Section> all = sections;
  all.push_back({"Notes", notes.sentences()});
  for (const Section& section : all) {
    if (section.lines.empty() && section.table.size() < 2) continue;
    text += '\n' + heading(section.title + ':');
    for (const std::string& line : section.lines) text += fmt::format("  {}\n", printable(line));
    if (section.table.size() < 2) continue;
    const std::string table = format_table(section.table);
    for (const std::string_view row : split(table, '\n')) {
      if (!row.empty()) text += fmt::format("  {}\n", row);
    }
  }
  return text;
}

std::string Explanation::as_json() const {
  json::Object object{{"kind", kind}, {"name", key.name}};
  if (!key.ns.empty()) object["namespace"] = key.ns;
  object["cause"] = cause;
  object["message"] = message;
  for (const auto& member : details) object[member.key()] = member.value();
  const std::vector<std::string> sentences = notes.sentences();
  object["notes"] = json::Array(sentences.begin(), sentences.end());
  return json::pretty(std::move(object)) + '\n';
}

}  // namespace tenon::cli
