#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "control/fleet.hpp"
#include "engine/plan.hpp"

namespace tenon::control {

// A node straight from the pool's template, priced as the launch that EC2 is likeliest to make.
// Nothing if no offering that meets the requirements is available.
[[nodiscard]] std::optional<engine::NewNode> static_node(const api::NodePool& pool,
                                                         const api::Catalog& catalog);

// A static pool's claims at one moment.
struct Headcount {
  std::vector<Machine> staying;
  std::int64_t leaving = 0;  // Drifted, and waiting for their replacements.
  std::int64_t coming = 0;   // About to be created.
  std::int64_t room = 0;     // Under `limits.nodes`, against which deleting claims count too.

  [[nodiscard]] std::int64_t live() const { return std::ssize(staying) + leaving + coming; }
};

[[nodiscard]] Headcount count_heads(const Context& context, Fleet& fleet,
                                    const api::NodePool& pool);

}  // namespace tenon::control
