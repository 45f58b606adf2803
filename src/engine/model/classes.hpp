#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "engine/model/admission.hpp"
#include "engine/model/dimensions.hpp"
#include "engine/model/groups.hpp"
#include "engine/plan.hpp"

namespace tenon::engine {

using ClassId = std::uint32_t;
using VolumeId = std::uint32_t;

// What pods ask of a node's labels and taints. Classes that ask the same share one.
struct NodeNeeds {
  const api::PodShape* shape = nullptr;  // For its selector, node affinity, tolerations and ports.
  std::vector<VolumeNeed> volumes;       // Those that limit the choice of node.
};

// A volume that several pods mount. It takes one attachment on a node, however many use it there.
struct SharedVolume {
  VolumeId id = 0;
  std::size_t dimension = 0;
};

// Waiting pods that no rule can tell apart, even if their labels or volumes differ.
struct PodClass {
  const api::PodShape* shape = nullptr;  // The oldest pod's.
  std::vector<PodIndex> pods;            // Oldest first.
  Amounts request;
  std::uint32_t needs = 0;  // In `Classes::needs`.
  OwnedGroups owned;
  std::vector<GroupId> member_of;
  std::vector<SharedVolume> shared_volumes;
};

struct Classes {
  Dimensions dimensions;
  std::vector<PodClass> all;  // By their oldest pod.
  std::vector<NodeNeeds> needs;
  std::map<api::ObjectKey, SharedVolume> shared_volumes;
  std::vector<LeftOver> refused;
};

// Sorts the waiting pods into classes, and adds their rules and those of bound pods to `groups`.
[[nodiscard]] Classes classify(const Snapshot& snapshot, Groups& groups);

}  // namespace tenon::engine
