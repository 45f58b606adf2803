#pragma once

#include "api/pod_shape.hpp"

namespace tenon::api {

// Reads one topology spread constraint of a pod with these labels.
[[nodiscard]] SpreadConstraint read_spread(Field field, const Labels& labels);

}  // namespace tenon::api
