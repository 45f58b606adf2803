#pragma once

#include <string>
#include <vector>

#include "cli/live/replay.hpp"

namespace tenon::cli {

// An answer about one object, for people and for programs.
struct Explanation {
  struct Section {
    std::string title;
    std::vector<std::string> lines;
    std::vector<std::vector<std::string>> table;  // Below the lines. The first row is the header.
  };

  std::string kind;
  api::ObjectKey key;
  std::string state;    // What follows the name: `is pending`.
  std::string cause;    // One word, for scripts.
  std::string message;  // The cause in full.
  std::vector<Section> sections;
  json::Object details;  // What the sections say, as more members of the JSON.
  Notes notes;

  Section& add_section(std::string title);
  void conclude(std::string_view its_state, std::string_view its_cause, std::string why);

  [[nodiscard]] std::string as_text(bool color) const;
  [[nodiscard]] std::string as_json() const;
};

[[nodiscard]] Result<Explanation> explain_pod(Replay& replay, const api::ObjectKey& key);
// `name` is a Node's or a NodeClaim's.
[[nodiscard]] Result<Explanation> explain_node(Replay& replay, const std::string& name);
[[nodiscard]] Result<Explanation> explain_pool(Replay& replay, const std::string& name);

}  // namespace tenon::cli
