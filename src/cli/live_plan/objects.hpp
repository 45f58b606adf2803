#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/live_plan/applied.hpp"

namespace tenon::cli {

// One object of the files, as the API server would store it.
struct Written {
  std::string kind;
  api::ObjectKey key;
  json::Object object;
  std::optional<json::Object> before;  // Unset if it is new.
};

// Puts the files' objects into `applied.capture`, with the status that the controllers would give
// them. New pods are only returned. Throws `ManifestError`.
[[nodiscard]] std::vector<Written> store_objects(Replay& before, const Manifests& files,
                                                 const std::string& default_ns, Applied& applied);

}  // namespace tenon::cli
