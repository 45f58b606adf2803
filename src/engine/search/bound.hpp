#pragma once

#include "engine/search/fleet.hpp"

namespace tenon::engine {

// A price below which no plan places the same pods: the optimum of a linear program that buys
// fractions of nodes and pours the pods' requests into them, after all room on existing nodes.
[[nodiscard]] api::PriceMicros lower_bound_micros(const Fleet& fleet);

}  // namespace tenon::engine
