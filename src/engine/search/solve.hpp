#pragma once

#include "engine/search/fleet.hpp"

namespace tenon::engine {

// Runs the search's steps in turn, and again where limits call for it.
[[nodiscard]] Fleet solve(Model& model, const SearchControl& control);

}  // namespace tenon::engine
