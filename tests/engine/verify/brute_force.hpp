#pragma once

#include <optional>
#include <vector>

#include "engine/plan.hpp"

// kube-scheduler's filters, written for one pod and one node at a time with no thought of speed,
// and searches that try every order, launch and packing.
namespace tenon::engine::small {

// Whether, whatever EC2 launches, the pools' rules hold and there is an order in which
// kube-scheduler accepts each pod on its planned node.
[[nodiscard]] bool comes_true(const Snapshot& snapshot, const Plan& plan);

// The least that placing just these pods can cost, if they can be placed. A spread must hold as if
// there were a node in every zone on offer, and one more host: to keep the skew low by opening
// nodes in one zone only is not what its author wants. `known` is a cost to beat.
[[nodiscard]] std::optional<api::PriceMicros> optimum(const Snapshot& snapshot,
                                                      const std::vector<PodIndex>& pods,
                                                      std::optional<api::PriceMicros> known = {});

}  // namespace tenon::engine::small
