#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "engine/snapshot.hpp"

// The checks that a pod must pass before any node is considered for it.
namespace tenon::engine {

struct Refusal {
  std::string reason;
  bool silent = false;
};

// Why no plan is made for pods of this shape, if none is. A pod that has a node and is about to
// lose it is not `pending`: it may ask for things that only an existing node has.
[[nodiscard]] std::optional<Refusal> refusal_of(const api::PodShape& shape, bool pending);

// What one PersistentVolumeClaim asks of a node.
struct VolumeNeed {
  std::string claim;
  std::string driver;
  std::vector<api::NodeTerm> terms;  // Alternatives. With none, any node will do.
};

// One for each distinct claim.
[[nodiscard]] Result<std::vector<VolumeNeed>> volume_needs(const api::PodShape& shape,
                                                           const Storage& storage);

// Empty if the claim, its volume or its class is missing.
[[nodiscard]] std::string_view driver_of(const api::ObjectKey& claim, const Storage& storage);

}  // namespace tenon::engine
