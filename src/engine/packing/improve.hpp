#pragma once

#include "engine/packing/sequence.hpp"

namespace tenon::engine::packing {

// Local search: empties a few bins, the wasteful ones most often, packs their pieces again at
// slightly shaken values, and keeps the result unless it costs more. Ends when the budget does,
// when nothing has helped for long, or at the cost `good_enough`.
void improve(const Problem& problem, const Fluid& fluid, const Values& values, double good_enough,
             Packing& packing, Budget& budget);

}  // namespace tenon::engine::packing
