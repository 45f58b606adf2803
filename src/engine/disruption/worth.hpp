#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <vector>

#include "engine/disruption/survey.hpp"

namespace tenon::engine::disruption {

// CPU, memory, pods, and devices of every kind together. It only guides a search: whether pods fit
// is for the planner to say.
struct Load {
  Load() = default;
  explicit Load(const api::Resources& resources);

  Load& operator+=(const Load& other);
  Load& operator-=(const Load& other);
  // The largest share that it takes of any one resource: above 1 if it does not fit.
  [[nodiscard]] double share_of(const Load& room) const;
  [[nodiscard]] double pods() const { return amounts[2]; }
  [[nodiscard]] bool fits_in(const Load& room) const {
    return std::ranges::equal(amounts, room.amounts,
                              [](double need, double has) { return need <= has || need == 0; });
  }

  std::array<double, 4> amounts{};
};

// Estimates what pods would cost if a node could be cut to their size. The rest of their node's
// price is waste.
class Appraiser {
 public:
  explicit Appraiser(const Snapshot& snapshot) : snapshot_(snapshot) {}

  // At the best rate among the pool's types of that capacity type, and at most `price_micros`.
  [[nodiscard]] double worth(const Load& load, std::string_view pool_name,
                             std::string_view capacity_type, api::PriceMicros price_micros);

 private:
  // What a price of one buys on each type that no other beats in every resource.
  [[nodiscard]] std::vector<Load> rates_of(std::string_view pool_name,
                                           std::string_view capacity_type) const;

  const Snapshot& snapshot_;
  std::map<std::pair<std::string, std::string>, std::vector<Load>> rates_;
};

// For each node, an estimate of what removing or replacing it could save.
[[nodiscard]] std::vector<api::PriceMicros> wastes(const Survey& survey);

// No fleet that holds the pods on our nodes, and on their way there, costs less.
[[nodiscard]] api::PriceMicros least_fleet_cost(const Survey& survey, OfferCache& cache);

}  // namespace tenon::engine::disruption
