#include "control/disruption/eligibility.hpp"

#include "api/budgets.hpp"
#include "api/keys.hpp"

namespace tenon::control {

std::optional<std::string> disruption_blocker(const Context& context, const PodBudgets& budgets,
                                              const Machine& machine) {
  const Cluster& cluster = context.cluster;
  if (api::value_of(machine.node->meta.annotations, api::annotation::do_not_disrupt) == "true") {
    return fmt::format("the node has the annotation {}", api::annotation::do_not_disrupt);
  }
  if (!cluster.pods.unreadable().empty() || !cluster.pod_budgets.unreadable().empty()) {
    return "a pod or a PodDisruptionBudget cannot be read; the controller's log names it";
  }
  for (const api::PodPtr& pod : cluster.pods_on(machine.node->meta.name)) {
    if (!pod->unreadable.empty() && !pod->terminal()) {
      return fmt::format("pod {} cannot be read: {}", pod->meta.key().text(), pod->unreadable);
    }
    if (protection_of(*pod, context.loop.now()).in_force) {
      return fmt::format("pod {} has the annotation {}", pod->meta.key().text(),
                         api::annotation::do_not_disrupt);
    }
    if (auto refusal = budgets.refusal(*pod)) return refusal;
  }
  return std::nullopt;
}

bool is_empty(const Cluster& cluster, const Machine& machine) {
  return std::ranges::none_of(cluster.pods_on(machine.node->meta.name), &api::Pod::reschedulable);
}

Allowances::Allowances(std::span<const Machine> machines, Time now) : now_(now) {
  for (const Machine& machine : machines) {
    if (!machine.claim || !machine.initialized() ||
        machine.claim->is(api::condition::instance_terminating)) {
      continue;
    }
    Count& count = by_pool_[std::string(machine.pool_name())];
    ++count.nodes;
    if (machine.deleting() || !machine.node->ready()) ++count.in_use;
  }
}

Allowances::Count Allowances::count_of(const api::NodePool& pool) const {
  const auto found = by_pool_.find(pool.meta.name);
  return found == by_pool_.end() ? Count{} : found->second;
}

std::int64_t Allowances::allowed(const api::NodePool& pool, api::DisruptionReason reason) const {
  return allowed_disruptions(pool, reason, count_of(pool).nodes, now_).value_or(0);
}

std::int64_t Allowances::in_use(const api::NodePool& pool) const { return count_of(pool).in_use; }

bool Allowances::take(const api::NodePool& pool, api::DisruptionReason reason) {
  if (in_use(pool) >= allowed(pool, reason)) return false;
  ++by_pool_[pool.meta.name].in_use;
  return true;
}

}  // namespace tenon::control
