#pragma once

#include "engine/plan.hpp"

// Seeded workloads for an empty cluster. Each has one On-Demand amd64 pool over three zones of the
// built-in catalogue, and three DaemonSets.
namespace tenon::bench {

// One Deployment.
[[nodiscard]] engine::Snapshot replicas(int pods);
// Deployments of mixed size and shape. A fifth spread over zones, and a tenth take one host each.
[[nodiscard]] engine::Snapshot services(int pods);
// Jobs of 4 to 48 CPUs, so that few share a node. In `training`, two thirds need a GPU.
[[nodiscard]] engine::Snapshot batch(int pods);
[[nodiscard]] engine::Snapshot training(int pods);
// Deployments of 40 that take turns at having no rule, zone spread, host spread, zone affinity and
// host anti-affinity. Every four with the same rule count as one.
[[nodiscard]] engine::Snapshot topology(int pods);
// No two pods request the same.
[[nodiscard]] engine::Snapshot all_different(int pods);

// The next round: the plan's nodes exist, and its pods are bound or else still wait for them.
[[nodiscard]] engine::Snapshot after(engine::Snapshot snapshot, const engine::Plan& plan,
                                     bool bound);

}  // namespace tenon::bench
