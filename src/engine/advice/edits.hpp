#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "engine/advice/diagnosis.hpp"

namespace tenon::engine::advice {

// A pod and a pool, to be changed.
struct Draft {
  api::PodShape shape;
  api::NodePool pool;
};

// One thing that a user could change. Any number of them can be made together, in any order.
struct Edit {
  Rule rule = Rule::requirements;
  bool of_pool = false;
  bool drastic = false;  // It takes from the pod something that it is likely to need.
  std::function<void(Draft&, std::int64_t amount)> apply;
  // `node` has the labels of what would be launched after it.
  std::function<std::string(std::int64_t amount, const api::Labels& node)> describe;

  // An edit to a number starts at the far end, `amount`, and may come back in steps towards what
  // the number is now.
  std::int64_t amount = 0;
  std::int64_t present = 0;
  std::int64_t step = 0;
};

// Those that could help, in the order of `Rule`. `repelled` says whether another pod's
// anti-affinity selects this one.
[[nodiscard]] std::vector<Edit> possible_edits(const api::PodShape& shape, const Pool& pool,
                                               bool repelled);

}  // namespace tenon::engine::advice
