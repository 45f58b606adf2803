#pragma once

#include "engine/search/fleet.hpp"

namespace tenon::engine {

// Moves pods into the spare room of other pools' new nodes, where that shrinks or saves the node
// that they leave. Weight decides which pool opens a node, but spare room in any pool is free.
void share_spare_room(Fleet& fleet);

}  // namespace tenon::engine
