#pragma once

#include <optional>

#include "engine/packing/sequence.hpp"

namespace tenon::engine::packing {

struct Rounded {
  std::optional<Packing> packing;
  Values values;  // The linear program's duals: what each piece really costs to pack.
};

// Gilmore and Gomory's method. A linear program mixes known bins to cover the demand; its duals
// value the pieces; the filler finds bins worth more than their price at those values; and so on
// until it finds none or only `reserve` steps are left. The mix is then rounded to whole bins.
[[nodiscard]] std::optional<Rounded> generate_columns(const Problem& problem, const Fluid& fluid,
                                                      const Parts& demand, const Packing& start,
                                                      Budget& budget, std::int64_t reserve);

}  // namespace tenon::engine::packing
