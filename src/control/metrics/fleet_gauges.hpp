#pragma once

#include "control/fleet.hpp"

namespace tenon::control {

// The gauges of the cluster as a whole, and of each pool.
void export_fleet(Context& context, Fleet& fleet, const Metrics::SetGauge& set);

}  // namespace tenon::control
