#pragma once

#include "cli/explain/explanation.hpp"

namespace tenon::cli {

// Says why a launched claim got its instance type, from what it asked for and today's prices.
void explain_purchase(View& view, const api::NodeClaim& claim, Explanation& answer);

}  // namespace tenon::cli
