#pragma once

#include <string>
#include <vector>

#include "control/fleet.hpp"
#include "control/pools/health.hpp"
#include "control/provision/default_spread.hpp"
#include "control/provision/steering.hpp"
#include "engine/snapshot.hpp"

namespace tenon::control {

// The engine's snapshot, and what the controller needs to act on its answer.
struct Situation {
  engine::Snapshot snapshot;
  std::vector<Machine> machines;        // In the order of `snapshot.nodes`.
  std::vector<std::string> idle_pools;  // Why each pool that is left out can launch nothing.
  std::vector<api::PodPtr> unreadable;  // Pending pods that are left out.
};

// Moves the placeholders that have a seat onto their nodes, so that those are not taken for spare.
void seat_placeholders(engine::Snapshot& snapshot);

// Turns the cluster's state into the engine's input.
class Snapshots {
 public:
  Snapshots(Context& context, Fleet& fleet, PoolHealth& health, const Steering& steering)
      : context_(context),
        fleet_(fleet),
        health_(health),
        steering_(steering),
        default_spread_(context.kube, context.settings.default_spread) {}

  // Why a snapshot would be incomplete or stale now, if it would.
  [[nodiscard]] std::optional<Error> problem() const;

  // The waiting pods are those that are pending, and those that can leave a deleting node: the
  // second group gets its capacity before it is evicted. Buffers' placeholders always wait.
  [[nodiscard]] Situation take() const;
  // What the pool may launch now. An error's message follows the pool's name.
  [[nodiscard]] Result<std::shared_ptr<const api::Catalog>> catalog_of(
      const api::NodePool& pool) const;

 private:
  void add_nodes(Situation& situation) const;
  void add_pools(Situation& situation) const;
  void add_daemons(engine::Snapshot& snapshot) const;

  Context& context_;
  Fleet& fleet_;
  PoolHealth& health_;
  const Steering& steering_;
  mutable DefaultSpread default_spread_;  // Only its cache of shapes changes.
};

}  // namespace tenon::control
