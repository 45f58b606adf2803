#include "control/disruption/static_drift.hpp"

#include <algorithm>
#include <ranges>

#include "control/pools/static_node.hpp"

namespace tenon::control {
namespace {

Result<engine::disruption::Replacement> static_replacement(const Snapshots& snapshots,
                                                           const api::PoolPtr& pool) {
  if (pool->limits.contains(api::resource::nodes) &&
      pool->limits.get(api::resource::nodes) <= *pool->replicas) {
    return fail(ErrorKind::no_capacity,
                "its replacement must come first, and limits.nodes leaves no room for it; make "
                "that more than replicas");
  }
  const auto catalog = snapshots.catalog_of(*pool);
  if (!catalog) return fail(ErrorKind::not_ready, "its pool {}", catalog.error().message);
  auto node = static_node(*pool, **catalog);
  if (!node) return fail(ErrorKind::no_capacity, "no instance type of its pool is on offer now");
  return engine::disruption::Replacement{"new", {pool, *catalog}, std::move(*node)};
}

}  // namespace

StaticReplacements replace_static(const Context& context, Fleet& fleet, const Snapshots& snapshots,
                                  std::vector<Machine> drifted,
                                  engine::disruption::Allowance allowance) {
  constexpr auto reason = api::DisruptionReason::drifted;
  std::ranges::stable_sort(drifted, {}, [](const Machine& each) {
    return std::pair(each.pool_name(),
                     find_condition(each.claim->conditions, api::condition::drifted)->changed_at);
  });
  const auto same_pool = [](const Machine& a, const Machine& b) {
    return a.pool_name() == b.pool_name();
  };
  StaticReplacements found;
  for (const auto machines : drifted | std::views::chunk_by(same_pool)) {
    const api::PoolPtr pool = context.pool_of(*machines.front().claim);
    const auto replacement = static_replacement(snapshots, pool);
    const Headcount count = count_heads(context, fleet, *pool);
    // Scaling down, or the replacements under way, may leave nothing to do.
    std::int64_t room = count.live() > *pool->replicas ? 0 : count.room;
    for (const Machine& machine : machines) {
      if (!replacement) {
        found.stays.push_back({machine.name(), replacement.error().message});
      } else if (room > 0 && allowance.take(pool->meta.name, reason)) {
        --room;
        found.moves.push_back(
            {.reason = reason,
             .leavers = {{machine.name(), pool->meta.name, fleet.price_of(machine).value_or(0)}},
             .replacements = {*replacement}});
      }
    }
  }
  return found;
}

}  // namespace tenon::control
