#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/plan.hpp"

namespace tenon::engine {

struct Fault {
  std::optional<std::size_t> new_node;  // The position in `Plan::new_nodes`, if one is at fault.
  std::string message;
};

// Restates kube-scheduler's hard rules and the pools' limits, and lists where the plan breaks
// them. It shares no code with the search, so that one mistake cannot pass both.
[[nodiscard]] std::vector<Fault> verify(const Snapshot& snapshot, const Plan& plan);

}  // namespace tenon::engine
