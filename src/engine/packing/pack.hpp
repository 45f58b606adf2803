#pragma once

#include <optional>

#include "engine/packing/problem.hpp"

namespace tenon::engine::packing {

struct Start {
  Packing existing;               // One for each bin that exists, with the pieces that it has now.
  Parts demand;                   // The other pieces.
  std::optional<Packing> bought;  // A packing of those, if one is known.
};

// The cheapest packing of all the pieces that it finds within the budget. A first packing is made
// however small the budget is.
[[nodiscard]] std::optional<Packing> pack(const Problem& problem, Start start, Budget& budget);

}  // namespace tenon::engine::packing
