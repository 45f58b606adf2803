#pragma once

#include "cli/plan/inventory.hpp"
#include "cli/plan/scenario.hpp"
#include "engine/plan.hpp"

// Overlays, static pools and buffers. A plan takes their feature gates to be on, and says so.
namespace tenon::cli {

// Applies the NodeOverlays to the scenario's pools, and then turns each static pool into the nodes
// that it lacks. Throws `ManifestError`.
void apply_overlays_and_replicas(const Inventory& inventory, Scenario& scenario);

// Has each CapacityBuffer's placeholders wait. Throws `ManifestError`.
void add_buffers(const Inventory& inventory, Scenario& scenario);

// The engine takes a static pool's missing nodes to be on their way. Once its plan has been
// verified, this lists them as nodes to launch.
void include_static_nodes(Scenario& scenario, engine::Plan& plan);

}  // namespace tenon::cli
