#pragma once

#include <cstdint>
#include <limits>

#include "api/node_pool.hpp"

namespace tenon::api {

inline constexpr std::int64_t no_budget_limit = std::numeric_limits<std::int32_t>::max();

// How many of a pool's `node_count` nodes may be disrupted at once for this reason, now. A budget
// that cannot be read is an error whatever its reasons, and then nothing may be disrupted.
[[nodiscard]] Result<std::int64_t> allowed_disruptions(const NodePool& pool,
                                                       DisruptionReason reason,
                                                       std::int64_t node_count, Time now);

}  // namespace tenon::api
