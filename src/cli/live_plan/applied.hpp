#pragma once

#include <map>
#include <set>
#include <string>

#include "cli/live/replay.hpp"
#include "cli/manifests.hpp"
#include "cli/plan/scenario.hpp"

namespace tenon::cli {

// A cluster just after `kubectl apply`, once its controllers have caught up.
struct Applied {
  Capture capture;  // Without the pods that are stopped.
  std::vector<api::PodPtr> new_pods;
  engine::Storage new_storage;
  std::map<std::string, std::size_t> stopped;  // Scaled down or rolled, by owner.
  std::set<api::ObjectKey> daemon_sets;        // Those of the files.
  std::set<std::string> reimaged;              // Classes that select other images.
  std::map<std::string, std::size_t> skipped;  // By kind.
  Notes notes;
};

[[nodiscard]] Result<Applied> apply_files(Replay& before, const Manifests& files,
                                          const ScenarioOptions& options);

}  // namespace tenon::cli
