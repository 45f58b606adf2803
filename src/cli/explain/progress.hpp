#pragma once

#include <string>

#include "api/node_claim.hpp"

namespace tenon::cli {

// What a claim that is not initialised waits for, and since when.
[[nodiscard]] std::string describe_start(const api::NodeClaim& claim, Time now);

}  // namespace tenon::cli
