#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <boost/container/flat_set.hpp>

#include "engine/model/classes.hpp"

namespace tenon::engine {

using Volumes = boost::container::flat_set<VolumeId>;

// An existing or in-flight node, as a place for waiting pods.
struct Host {
  NodeIndex index = 0;
  const ExistingNode* node = nullptr;
  bool takes_pods = false;
  Amounts room;                        // After bound pods and the daemons still to come.
  Volumes volumes;                     // The shared ones that are attached already.
  std::vector<const Daemon*> daemons;  // Those that suit it and have host ports.

  [[nodiscard]] std::optional<std::string_view> label(std::string_view key) const;
  [[nodiscard]] bool meets(const api::NodeTerm& term) const;
  // With no terms, true.
  [[nodiscard]] bool meets_any(std::span<const api::NodeTerm> terms) const;
  // By a pod's node selector and required node affinity.
  [[nodiscard]] bool is_selected_by(const api::PodShape& shape) const;
};

// Initialised nodes first, then by name: the order in which they are filled.
[[nodiscard]] std::vector<Host> survey_hosts(const Snapshot& snapshot, const Classes& classes);

}  // namespace tenon::engine
