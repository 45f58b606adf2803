#include "control/pod_rules.hpp"

#include "api/keys.hpp"

namespace tenon::control {
namespace {

bool exempt(const api::PodDisruptionBudget& budget, const api::Pod& pod) {
  return budget.always_evicts_unhealthy && pod.not_ready;
}

}  // namespace

bool is_evictable(const api::Pod& pod) {
  return pod.active() && !pod.mirror() &&
         !tolerates(pod.shape->tolerations, api::disrupted_taint());
}

api::Protection announce_protection(const Services& services, const api::Pod& pod) {
  constexpr std::string_view key = api::annotation::do_not_disrupt;
  const api::Protection protection = protection_of(pod, services.loop.now());
  if (protection.invalid) {
    services.events.publish(
        pod,
        {.reason = "InvalidDoNotDisruptAnnotation",
         .message = fmt::format("{} is {:?}, which protects nothing; use \"true\" or a duration "
                                "such as 30m",
                                key, api::value_of(pod.meta.annotations, key)),
         .warning = true});
  } else if (protection.until) {
    services.events.publish(
        pod,
        {.reason = protection.in_force ? "DoNotDisruptUntil" : "DoNotDisruptGracePeriodElapsed",
         .message = fmt::format("{} {} the pod until {}", key,
                                protection.in_force ? "protects" : "protected",
                                format_time(*protection.until)),
         .quiet_for = 15min});
  }
  return protection;
}

PodBudgets::PodBudgets(const Cluster& cluster) {
  for (const Budget& budget : cluster.pod_budgets.all())
    by_namespace_[budget->meta.ns].push_back(budget);
}

const std::vector<PodBudgets::Budget>& PodBudgets::covering(const api::Pod& pod) const {
  static const std::vector<Budget> none;
  const auto nearby = by_namespace_.find(pod.meta.ns);
  if (nearby == by_namespace_.end() || !is_evictable(pod)) return none;
  const auto [entry, is_new] = by_shape_.try_emplace(pod.shape);
  if (is_new) {
    for (const Budget& budget : nearby->second) {
      if (budget->covers(pod)) entry->second.push_back(budget);
    }
  }
  return entry->second;
}

std::optional<std::string> PodBudgets::refusal(const api::Pod& pod) const {
  const std::vector<Budget>& budgets = covering(pod);
  if (budgets.empty()) return std::nullopt;
  const api::PodDisruptionBudget& first = *budgets.front();
  if (budgets.size() > 1) {
    return fmt::format(
        "pod {} is under two PodDisruptionBudgets, {} and {}, so Kubernetes refuses to evict it; "
        "keep one",
        pod.meta.key().text(), first.meta.name, budgets[1]->meta.name);
  }
  if (exempt(first, pod) || first.disruptions_allowed > 0) return std::nullopt;
  return fmt::format("PodDisruptionBudget {} {} eviction of pod {}", first.meta.key().text(),
                     first.never_allows ? "can never allow the" : "does not allow, for now, the",
                     pod.meta.name);
}

bool PodBudgets::never_allow(const api::Pod& pod) const {
  const std::vector<Budget>& budgets = covering(pod);
  return budgets.size() > 1 ||
         (budgets.size() == 1 && budgets.front()->never_allows && !exempt(*budgets.front(), pod));
}

}  // namespace tenon::control
