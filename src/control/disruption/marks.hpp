#pragma once

#include <string>

#include "control/context.hpp"
#include "control/machine.hpp"

// The taints and the condition that a disruption leaves on its nodes. Others write to the same
// objects all the time, so a conflict is tried again here.
namespace tenon::control {

// On a claim whose node stays. Its reason and message say why.
inline constexpr std::string_view retained_condition = "Retained";

Task<Result<>> set_taint(Context& context, std::string node_name, api::Taint taint, bool present);

// The `disrupted` taint and the DisruptionReason condition.
[[nodiscard]] bool is_marked(const Machine& machine);
Task<Result<>> mark(Context& context, Machine machine, api::DisruptionReason reason,
                    std::string message);
Task<Result<>> unmark(Context& context, Machine machine);

}  // namespace tenon::control
