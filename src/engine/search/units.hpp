#pragma once

#include <span>
#include <vector>

#include "engine/packing/problem.hpp"
#include "engine/search/fleet.hpp"

namespace tenon::engine {

// What the packer moves as one: a pod, or the pods that affinity holds on one node.
struct Unit {
  boost::container::small_vector<Lot, 1> lots;
  Menus menus;
  Amounts size;
  packing::Marks marks;  // By GroupId.
  bool needs_last_resort = false;
  // The nodes that have such units now, and how many each.
  boost::container::small_vector<std::pair<NodeId, int>, 1> homes;

  [[nodiscard]] int count() const;
};

// The pods of some new nodes.
[[nodiscard]] std::vector<Unit> units_on(const Fleet& fleet, std::span<const NodeId> nodes);

// The item as which a pod on a host could go to a new node in a pool of this weight, if any.
[[nodiscard]] const Item* launchable_twin(Model& model, const Item& hosted, int weight);

// Adds the pods that could leave hosts for pools of this weight, from as many hosts as keep the
// number of units within `max_units`. Returns those hosts.
std::vector<NodeId> add_hosted_units(const Fleet& fleet, int weight, std::size_t max_units,
                                     std::vector<Unit>& units);

// What a node's pods mean for others that might join them, by GroupId.
[[nodiscard]] packing::Marks marks_of(const Groups& groups, const NodeCounts& counts);

// The first of `menus` that allows every launch in `menu`, if any does.
[[nodiscard]] const Menu* covering(const Menus& menus, const Menu& menu);

}  // namespace tenon::engine
