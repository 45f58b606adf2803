#pragma once

#include <optional>

#include "engine/packing/problem.hpp"

namespace tenon::engine::packing {

// The steps that `pack_exactly` takes for this demand.
[[nodiscard]] double exact_steps(const Problem& problem, const Parts& demand);

// The cheapest packing into bins for sale, by dynamic programming over all parts of the demand.
// Gives nothing if there is none, or if the cheapest overdraws the stocks.
[[nodiscard]] std::optional<Packing> pack_exactly(const Problem& problem, const Parts& demand,
                                                  Stocks stocks);

}  // namespace tenon::engine::packing
