#pragma once

#include "aws/context.hpp"
#include "aws/instances.hpp"

// Instances between their launch and their node.
namespace tenon::aws {

// Reads those that were launched a moment ago. EC2 accepts a launch before it makes the disks, and
// ends the instance seconds later if it cannot.
Task<Result<>> check_starts(Context& context, Instances& instances);

[[nodiscard]] control::Prognosis prognosis_for(const Context& context, const Instances& instances,
                                               const api::NodeClaim& claim);

}  // namespace tenon::aws
