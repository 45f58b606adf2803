#pragma once

#include <vector>

#include "api/node_pool.hpp"
#include "aws/node_class.hpp"

namespace tenon::aws {

inline constexpr std::string_view no_queue_reason = "NoInterruptionQueue";

// All that is worth a warning in a pool on AWS. `node_class` is null if it is not known.
[[nodiscard]] std::vector<api::Warning> pool_warnings(const api::NodePool& pool,
                                                      const ClassSpec* node_class,
                                                      bool has_interruption_queue);

}  // namespace tenon::aws
