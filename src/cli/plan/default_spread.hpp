#pragma once

#include "cli/plan/inventory.hpp"
#include "cli/plan/scenario.hpp"

namespace tenon::cli {

// Gives kube-scheduler's default constraints to each waiting pod that has none of its own. They
// count the pods that its Services and its workload select. Throws `ManifestError`.
void apply_default_spread(const Manifests& manifests, const Inventory& inventory,
                          const ScenarioOptions& options, Scenario& scenario);

}  // namespace tenon::cli
