#pragma once

#include "aws/catalogs.hpp"
#include "aws/instances.hpp"
#include "control/stamp.hpp"

namespace tenon::aws {

[[nodiscard]] control::Stamp class_stamp(const Context& context, const NodeClass& node_class);

// The first way in which the claim's instance differs from what its pool's class would launch now.
// Drift replaces nodes, so whatever is unknown or unresolved is an error.
Task<Result<std::optional<control::Drift>>> find_drift(Context& context, Catalogs& catalogs,
                                                       Instances& instances, api::ClaimPtr claim);

}  // namespace tenon::aws
