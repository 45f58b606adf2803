#pragma once

#include "engine/plan.hpp"
#include "engine/search/fleet.hpp"

namespace tenon::engine {

// Widens a planned node into the claim to create: every type and zone that holds its pods and that
// a launch likes no better than the planned one.
//
// `charge` comes in as the most that the node may take from its pool's limits, and goes out as the
// most that it can take.
[[nodiscard]] NewNode make_claim(const Model& model, const FleetNode& node,
                                 std::vector<PodIndex> pods, Amounts& charge);

}  // namespace tenon::engine
