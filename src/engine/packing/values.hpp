#pragma once

#include <array>
#include <vector>

#include "engine/packing/problem.hpp"

namespace tenon::engine::packing {

// What things are worth to the search, in the unit of prices. A bin is good if what it holds is
// worth its price.
struct Values {
  std::vector<double> of_piece;
  std::vector<double> of_type;  // Its price, and what its draws on scarce stocks deny to others.
};

// The optimum if pieces could be poured like water, and the prices that prove it.
struct Fluid {
  double cost = 0;  // No packing costs less.
  std::array<double, lanes> of_lane{};
  Values values;
  double of_bin = 0;  // What any bin is worth, where some group needs more bins than room does.
  bool is_scarce = false;  // Some stock runs out, so pieces may cost less than their value.
};

[[nodiscard]] std::optional<Fluid> pour(const Problem& problem, const Parts& demand);

// A draw as a share of its stock, which keeps linear programs well scaled.
[[nodiscard]] double stock_share(const Problem& problem, const Draw& draw);

}  // namespace tenon::engine::packing
