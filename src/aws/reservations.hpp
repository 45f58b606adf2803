#pragma once

#include "aws/instances.hpp"

namespace tenon::aws {

// One pass over the reserved claims. Those in a capacity block that is about to end are drained;
// those whose reservation has ended under them are relabelled as On-Demand, with their nodes.
Task<Result<>> review_reserved_claims(Context& context, Instances& instances);

}  // namespace tenon::aws
