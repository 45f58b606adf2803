#pragma once

#include <map>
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

// From the pool's annotations. A `lean` fleet has so little left to save that the default is
// higher.
[[nodiscard]] Result<MinimumSaving> minimum_saving(const api::NodePool& pool, bool lean = false);

// Whether the fleet, once the `booked` moves are made, is close to a cost that none can beat.
[[nodiscard]] bool is_lean(const Survey& survey, std::span<const Move> booked,
                           api::PriceMicros lower_bound_micros);

// What it costs to move the pod, from 0 to 10. It is 1 unless a priority or a deletion cost says
// otherwise.
[[nodiscard]] double move_cost(const api::Pod& pod);

// The pods that need a place if the node goes.
[[nodiscard]] std::vector<api::PodPtr> movable_pods(const Survey& survey, NodeIndex node);

// Weighs savings against the pods that they move.
class Balance {
 public:
  explicit Balance(const Survey& survey, bool lean = false);

  // The saving that the node's removal must earn. Those of a move's nodes add up.
  [[nodiscard]] api::PriceMicros toll(NodeIndex node) const { return tolls_[node]; }
  // The saving is shared among the pools by the price that each loses.
  [[nodiscard]] std::vector<Score> scores(std::span<const NodeIndex> leavers,
                                          api::PriceMicros saving) const;

 private:
  struct Totals {
    double price = 0;
    double cost = 0;
  };

  void add(Totals& totals, NodeIndex node) const;
  [[nodiscard]] api::PriceMicros toll_of(NodeIndex node, bool lean) const;

  const Survey& survey_;
  std::vector<double> pod_costs_;
  std::map<std::string_view, Totals> by_pool_;
  std::vector<api::PriceMicros> tolls_;
};

}  // namespace tenon::engine::disruption
