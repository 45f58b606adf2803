#pragma once

#include <span>

#include "engine/search/fleet.hpp"

namespace tenon::engine {

// What a pod does when a limit or a full reservation keeps it from the pools that it likes best.
enum class AtLimit { wait, fall_back };

// Places waiting pods one by one under every rule: on existing nodes, else on a new node that can
// grow to hold them, else on another. This settles which pods run, in which domains and pools and
// with which preferences. It cares little for price, as the new nodes are packed again afterwards.
//
// Returns whether a limit or a reservation turned a pod away.
bool construct(Fleet& fleet, std::span<const ClassId> order, AtLimit at_limit);

}  // namespace tenon::engine
