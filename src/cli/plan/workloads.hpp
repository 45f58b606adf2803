#pragma once

#include "cli/plan/inventory.hpp"
#include "cli/plan/scenario.hpp"

namespace tenon::cli {

// Stands in for the workload controllers: adds the daemons, puts bound pods on the scenario's
// nodes, and has every other pod wait, with those that are yet to be created. Throws
// `ManifestError`.
void add_workloads(const Inventory& inventory, Scenario& scenario);

}  // namespace tenon::cli
