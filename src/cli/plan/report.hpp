#pragma once

#include <string>

#include "cli/plan/scenario.hpp"
#include "engine/plan.hpp"

namespace tenon::cli {

// Nodes that are alike share a row.
[[nodiscard]] std::string plan_as_table(const Scenario& scenario, const engine::Plan& plan);
// One row for each node, with its pods.
[[nodiscard]] std::string plan_as_wide_table(const Scenario& scenario, const engine::Plan& plan);
[[nodiscard]] std::string plan_as_json(const Scenario& scenario, const engine::Plan& plan);

}  // namespace tenon::cli
