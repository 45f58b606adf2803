#pragma once

#include "api/resources.hpp"

namespace tenon::api {

// What kube-scheduler charges a node for this pod or pod template.
[[nodiscard]] Resources effective_requests(Field pod);
// The limits that are set, added up in the same way.
[[nodiscard]] Resources effective_limits(Field pod);

}  // namespace tenon::api
