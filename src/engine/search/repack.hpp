#pragma once

#include "engine/search/fleet.hpp"

namespace tenon::engine {

// Packs the pods of the new nodes again for the lowest price. Each pod keeps its domains, its
// preferences and the weight of its pool, so no rule that spans nodes can break.
void repack(Fleet& fleet, const SearchControl& control);

}  // namespace tenon::engine
