#include "control/disruption/allowances.hpp"

#include "api/budgets.hpp"

namespace tenon::control {

Allowances::Allowances(const Cluster& cluster, std::span<const Machine> machines,
                       const std::set<std::string>& taken, Time now) {
  for (const api::PoolPtr& pool : cluster.pools.all()) by_pool_.try_emplace(pool->meta.name);
  for (const Machine& machine : machines) {
    const auto pool = by_pool_.find(machine.pool_name());
    if (pool == by_pool_.end() || !machine.claim || !machine.initialized() ||
        machine.claim->is(api::condition::instance_terminating)) {
      continue;
    }
    ++pool->second.nodes;
    if (machine.deleting() || !machine.node->ready() || taken.contains(machine.name())) {
      ++pool->second.in_use;
    }
  }
  for (auto& [name, count] : by_pool_) {
    for (const api::DisruptionReason reason : disruption_reasons) {
      count.allowed[reason] =
          allowed_disruptions(*cluster.pools.named(name), reason, count.nodes, now).value_or(0);
    }
  }
}

std::int64_t Allowances::allowed(std::string_view pool, api::DisruptionReason reason) const {
  const auto found = by_pool_.find(pool);
  return found == by_pool_.end() ? 0 : found->second.allowed.at(reason);
}

std::int64_t Allowances::in_use(std::string_view pool) const {
  const auto found = by_pool_.find(pool);
  return found == by_pool_.end() ? 0 : found->second.in_use;
}

engine::disruption::Allowance Allowances::left() const {
  engine::disruption::Allowance left;
  for (const auto& [name, count] : by_pool_) {
    for (const auto& [reason, allowed] : count.allowed) {
      left.set(name, reason, allowed - count.in_use);
    }
  }
  return left;
}

std::set<std::pair<std::string, api::DisruptionReason>> Allowances::closed() const {
  std::set<std::pair<std::string, api::DisruptionReason>> closed;
  for (const auto& [name, count] : by_pool_) {
    for (const auto& [reason, allowed] : count.allowed) {
      if (allowed == 0) closed.emplace(name, reason);
    }
  }
  return closed;
}

}  // namespace tenon::control
