#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/instance_type.hpp"
#include "control/cluster.hpp"

namespace tenon::control {

// What a claim that has not launched yet will most likely become.
struct Forecast {
  api::Labels labels;
  api::Resources allocatable;
  api::Resources largest_capacity;  // Over all types that it may get: what limits must allow for.
  api::PriceMicros price_micros = 0;
};

// `catalog` may be null, if the claim's class has none.
[[nodiscard]] Forecast forecast_launch(const api::NodeClaim& claim, const api::Catalog* catalog);

// Tenon puts it on nodes for a short while to lead moved pods elsewhere. No plan heeds it.
[[nodiscard]] const api::Taint& steering_taint();

// Adds or removes a taint, in place of any other with its key.
[[nodiscard]] kube::Patch taint_patch(const api::Node& node, const api::Taint& taint, bool present);

// One node at any stage of its life: a claim, a Node, or both. Each fact comes from the object
// that knows it best at that stage.
struct Machine {
  api::ClaimPtr claim;
  NodePtr node;
  std::shared_ptr<const Forecast> forecast;  // Until the claim has launched.
  bool held = false;                         // A disruption is about to remove it.

  // The claim's name if there is one, so that it stays the same from plan to termination.
  [[nodiscard]] const std::string& name() const;
  [[nodiscard]] std::string_view pool_name() const;
  [[nodiscard]] bool initialized() const;
  [[nodiscard]] bool deleting() const;

  [[nodiscard]] std::shared_ptr<const api::Labels> labels() const;
  // Those that a pod must tolerate once the node has finished starting.
  [[nodiscard]] std::vector<api::Taint> taints() const;
  [[nodiscard]] api::Resources capacity() const;
  [[nodiscard]] api::Resources allocatable() const;
};

}  // namespace tenon::control
