#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "api/labels.hpp"
#include "cli/connection.hpp"

namespace tenon::cli {

// A cluster's scheduling state at one moment, and nothing else of it. It is what a snapshot holds.
struct Capture {
  Time taken_at;
  std::string kubernetes_version;
  std::string ns = "default";       // The context's.
  api::Labels settings;             // The controller's variables that change decisions.
  std::vector<std::string> denied;  // The optional kinds that the user may not list, as plurals.
  std::map<std::string, std::vector<std::string>, std::less<>> objects;  // JSON, by kind.

  [[nodiscard]] const std::vector<std::string>& of(std::string_view kind) const;
  // Null if there is none.
  [[nodiscard]] const std::string* find(std::string_view kind, const api::ObjectKey& key) const;
};

[[nodiscard]] Result<Capture> take_capture(Connection& connection);

// Only `Capture::settings`. They are empty if the controller's Deployment cannot be seen.
[[nodiscard]] api::Labels find_controller_settings(Connection& connection);

}  // namespace tenon::cli
