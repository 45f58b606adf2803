#pragma once

#include <algorithm>
#include <cstdint>

#include <boost/container/small_vector.hpp>

#include "api/resources.hpp"

namespace tenon::engine {

// Amounts by position. What each position means is fixed for one plan.
using Amounts = boost::container::small_vector<std::int64_t, 4>;

[[nodiscard]] inline bool fits(const Amounts& load, const Amounts& room) {
  for (std::size_t at = 0; at < load.size(); ++at) {
    if (load[at] > room[at]) return false;
  }
  return true;
}

inline void add(Amounts& load, const Amounts& more, std::int64_t times = 1) {
  for (std::size_t at = 0; at < load.size(); ++at) load[at] += more[at] * times;
}

inline void raise_to(Amounts& amounts, const Amounts& least) {
  for (std::size_t at = 0; at < amounts.size(); ++at)
    amounts[at] = std::max(amounts[at], least[at]);
}

inline void lower_to(Amounts& amounts, const Amounts& most) {
  for (std::size_t at = 0; at < amounts.size(); ++at) amounts[at] = std::min(amounts[at], most[at]);
}

// For totals that no room bounds, which absurd requests would overflow.
inline void add_capped(Amounts& total, const Amounts& more, std::int64_t times) {
  for (std::size_t at = 0; at < total.size(); ++at) {
    const bool over = times > 0 && more[at] > (api::max_amount - total[at]) / times;
    total[at] = over ? api::max_amount : total[at] + more[at] * times;
  }
}

}  // namespace tenon::engine
