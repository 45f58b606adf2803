#pragma once

#include <span>
#include <stop_token>
#include <vector>

#include "engine/disruption/survey.hpp"

namespace tenon::engine::disruption {

struct Findings {
  std::vector<Move> moves;  // In the order in which to make them. Together they are the target.
  std::vector<Stay> stays;
  std::vector<Score> unbalanced;  // Single nodes that only the policy Balanced keeps.
  bool complete = true;           // Else the work ran out, and some nodes are in neither list.
  api::PriceMicros lower_bound_micros = 0;
};

// Replaces the drifted nodes, and then looks for the cheapest fleet that is worth the pods it
// moves. No pod is in two moves. Budgets play no part: they only set the pace. The `booked` moves
// count as made. The search is bounded by work done, so one survey always gives one answer.
[[nodiscard]] Findings find_moves(const Survey& survey, std::span<const Move> booked,
                                  OfferCache& cache, const std::stop_token& stop = {});

}  // namespace tenon::engine::disruption
