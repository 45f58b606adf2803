#pragma once

#include <string>
#include <vector>

#include "control/provision/snapshots.hpp"
#include "engine/disruption/advance.hpp"

namespace tenon::control {

struct StaticReplacements {
  std::vector<engine::disruption::Move> moves;  // One node each. They may all start now.
  std::vector<engine::disruption::Stay> stays;  // Held back by more than the pace of the others.
};

// Gives drifted nodes of static pools a new node each, straight from the template and oldest drift
// first, as far as the budgets and `limits.nodes` allow.
[[nodiscard]] StaticReplacements replace_static(const Context& context, Fleet& fleet,
                                                const Snapshots& snapshots,
                                                std::vector<Machine> drifted,
                                                engine::disruption::Allowance allowance);

}  // namespace tenon::control
