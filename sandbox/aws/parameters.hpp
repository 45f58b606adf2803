#pragma once

#include "sandbox/aws/wire.hpp"

namespace tenon::sandbox {

// A request's parameters with their proper types and in a fixed order, as parameters.yaml has
// them. Throws a `Refusal` for one that is unknown, missing or out of range.
[[nodiscard]] json::Value check_parameters(const Envelope& envelope);

}  // namespace tenon::sandbox
