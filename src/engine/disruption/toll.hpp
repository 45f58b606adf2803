#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "engine/disruption/survey.hpp"

namespace tenon::engine::disruption {

inline constexpr std::string_view min_saving_annotation = "tenon.sh/min-saving";
inline constexpr std::string_view min_saving_per_pod_annotation = "tenon.sh/min-saving-per-pod";

// What a consolidation must save: a share of the price of the nodes that it removes, plus an amount
// for each pod that it moves.
struct MinimumSaving {
  double share = 0.10;
  api::PriceMicros per_pod_micros = 500;
};

// From the pool's annotations.
[[nodiscard]] Result<MinimumSaving> minimum_saving(const api::NodePool& pool);

// What it costs to move the pod, from 0 to 10. It is 1 unless a priority or a deletion cost says
// otherwise.
[[nodiscard]] double move_cost(const api::Pod& pod);

// The pods that need a place if the node goes.
[[nodiscard]] std::vector<api::PodPtr> movable_pods(const Survey& survey, NodeIndex node);

// For each node, the saving that its removal must earn. Those of a move's nodes add up. In a
// Balanced pool, the share of the pool's price saved is at least half the share of its pods moved.
[[nodiscard]] std::vector<api::PriceMicros> tolls(const Survey& survey);

}  // namespace tenon::engine::disruption
