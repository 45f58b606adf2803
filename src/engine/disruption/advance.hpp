#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/disruption/survey.hpp"

namespace tenon::engine::disruption {

// How many more nodes each pool's budgets allow to be disrupted now.
class Allowance {
 public:
  void set(const std::string& pool, api::DisruptionReason reason, std::int64_t nodes);
  [[nodiscard]] bool has(std::string_view pool, api::DisruptionReason reason) const;
  // A node that goes counts against every reason.
  [[nodiscard]] bool take(std::string_view pool, api::DisruptionReason reason);

 private:
  std::map<std::string, std::array<std::int64_t, 3>, std::less<>> left_;
};

// As much of a move as the budgets allow. The rest may count on the first part's replacements.
struct Step {
  Move now;
  Move rest;  // With no leavers if `now` is the whole move.
};

struct Progress {
  std::vector<Step> steps;
  std::vector<Move> later;       // Those that are not due, or have no budget.
  std::vector<Stay> called_off;  // The nodes that have dropped out of the target.
};

// Picks the steps toward the target that can be taken now, and verifies each against the whole
// cluster as it is. A move that no longer holds is planned afresh before it is given up.
[[nodiscard]] Progress advance(const Survey& survey, std::vector<Move> target, Allowance allowance,
                               OfferCache& cache);

}  // namespace tenon::engine::disruption
