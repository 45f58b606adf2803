#pragma once

#include <string_view>
#include <vector>

#include "api/node_pool.hpp"

namespace tenon::api {

// Reads what is misplaced or misspelt in `spec` into `pool` as it was meant, and notes each case in
// `misspellings`. The template's hash stays that of the text, as Karpenter would compute it.
void read_misspellings(Field spec, NodePool& pool);

// What is worth a warning in a pool, whatever its cloud. deploy/warnings.yaml has the same rules.
[[nodiscard]] std::vector<Warning> pool_warnings(const NodePool& pool);

// Whether the budgets let every node go at once for this reason, at any time.
[[nodiscard]] bool is_unbudgeted(const NodePool& pool, DisruptionReason reason);

// The instance label that a requirement's old or mistaken key stands for; any other key as it is.
[[nodiscard]] std::string intended_key(std::string_view key);

}  // namespace tenon::api
