#pragma once

#include <span>

#include "engine/search/fleet.hpp"

namespace tenon::engine {

// A fleet in which every pod with a `planned_node` is back on it, as far as the rules still allow.
// `woken` are the spread groups in whose dormant domains the plan launches.
[[nodiscard]] Fleet keep_planned(Model& model, std::span<const ClassId> order,
                                 std::span<const GroupId> woken);

}  // namespace tenon::engine
