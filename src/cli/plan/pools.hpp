#pragma once

#include "cli/plan/inventory.hpp"
#include "cli/plan/scenario.hpp"

namespace tenon::cli {

// Adds the NodePools, or an assumed one, each with what its class can launch and what the given
// Nodes use of its limits. Throws `ManifestError`.
void add_pools(const Inventory& inventory, const ScenarioOptions& options, Scenario& scenario);

}  // namespace tenon::cli
