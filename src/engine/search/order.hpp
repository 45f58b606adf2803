#pragma once

#include <vector>

#include "engine/model/model.hpp"

namespace tenon::engine {

enum class SizeOrder { largest_first, smallest_first };

// The order in which classes are placed: by priority; then pods that others' rules look for before
// those others; then pods with fewer domains to choose from; then by size; then oldest first.
[[nodiscard]] std::vector<ClassId> placing_order(const Model& model, SizeOrder sizes);

}  // namespace tenon::engine
