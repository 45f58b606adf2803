#pragma once

#include <vector>

#include "control/context.hpp"
#include "runtime/gauge_tables.hpp"

// The gauges of each pod, node and instance type. Nothing is kept for them between scrapes. The
// context must outlive the tables.
namespace tenon::control {

[[nodiscard]] GaugeTable pod_states(const Context& context);
[[nodiscard]] std::vector<GaugeTable> node_gauges(const Context& context);
// Of the types that any pool's class can launch, without overlays.
[[nodiscard]] std::vector<GaugeTable> instance_type_gauges(const Context& context);

}  // namespace tenon::control
