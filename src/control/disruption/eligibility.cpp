#include "control/disruption/eligibility.hpp"

#include "api/keys.hpp"
#include "engine/disruption/toll.hpp"

namespace tenon::control {
namespace {

using api::DisruptionReason;

// The deadline ends the drain whatever the pods say, so they cannot keep a drifted node.
bool overrides_pods(const Machine& machine, DisruptionReason reason) {
  return reason == DisruptionReason::drifted && machine.claim->spec.termination_grace_period;
}

}  // namespace

Eligibility::Eligibility(const Context& context, const Fleet& fleet, const History& history)
    : context_(context), fleet_(fleet), history_(history), budgets_(context.cluster) {}

bool Eligibility::applies_to(const Machine& machine) {
  return machine.claim && machine.initialized() && !machine.deleting();
}

bool Eligibility::is_empty(const Machine& machine) const {
  if (fleet_.placeholders.any_on(machine.name())) return false;
  return std::ranges::none_of(
      context_.cluster.pods_on(machine.node->meta.name), [](const api::PodPtr& pod) {
        return pod->reschedulable() && engine::disruption::move_cost(*pod) > 0;
      });
}

engine::disruption::Standing Eligibility::standing(const Machine& machine) const {
  engine::disruption::Standing standing{.closed = machine.node && !machine.node->ready()};
  if (!machine.claim) return standing;
  const api::NodeClaim& claim = *machine.claim;
  standing.pool = context_.pool_of(claim);
  standing.price_micros = fleet_.price_of(machine).value_or(0);
  if (claim.is(api::condition::drifted)) {
    standing.closed = true;
    standing.drifted_at = find_condition(claim.conditions, api::condition::drifted)->changed_at;
  }
  // Our own moves are no sign that a node's pods are changing.
  standing.settled = !standing.pool || standing.pool->consolidate_after.value_or(0s) == 0s ||
                     claim.is(api::condition::consolidatable) ||
                     history_.resting_until(machine.name());
  return standing;
}

std::optional<Obstacle> Eligibility::objection(const api::Pod& pod) const {
  if (!pod.unreadable.empty() && !pod.terminal()) {
    return Obstacle{Obstacle::Kind::unreadable, fmt::format("pod {} cannot be read: {}",
                                                            pod.meta.key().text(), pod.unreadable)};
  }
  if (const api::Protection protection = context_.settings.dry_run
                                             ? protection_of(pod, context_.loop.now())
                                             : announce_protection(context_, pod);
      protection.in_force) {
    return Obstacle{Obstacle::Kind::annotation,
                    fmt::format("pod {} has the annotation {}", pod.meta.key().text(),
                                api::annotation::do_not_disrupt),
                    protection.until};
  }
  return budgets_.refusal(pod).transform([&](std::string refusal) {
    return Obstacle{Obstacle::Kind::pod_budget, std::move(refusal), {}, !budgets_.never_allow(pod)};
  });
}

std::optional<Obstacle> Eligibility::objection(const Machine& machine,
                                               DisruptionReason reason) const {
  const Cluster& cluster = context_.cluster;
  if (api::value_of(machine.node->meta.annotations, api::annotation::do_not_disrupt) == "true") {
    return Obstacle{Obstacle::Kind::annotation,
                    fmt::format("the node has the annotation {}", api::annotation::do_not_disrupt)};
  }
  if (!cluster.pods.unreadable().empty() || !cluster.pod_budgets.unreadable().empty()) {
    return Obstacle{Obstacle::Kind::unreadable,
                    "a pod or a PodDisruptionBudget cannot be read; the controller's log names it",
                    context_.loop.now() + 5min};
  }
  std::optional<Obstacle> passing;
  for (const api::PodPtr& pod : cluster.pods_on(machine.node->meta.name)) {
    std::optional<Obstacle> found = objection(*pod);
    if (!found || (overrides_pods(machine, reason) && found->kind != Obstacle::Kind::unreadable))
      continue;
    if (!found->passing) return found;
    if (!passing) passing = std::move(found);
  }
  return passing;
}

std::optional<Obstacle> Eligibility::against_consolidation(const Machine& machine,
                                                           const api::NodePool& pool,
                                                           DisruptionReason reason,
                                                           bool in_target) const {
  if (!pool.consolidate_after) return Obstacle{Obstacle::Kind::policy, "consolidateAfter is Never"};
  // It never held back a Provisioner's ttlSecondsAfterEmpty, which is WhenEmpty.
  if (pool.policy != api::ConsolidationPolicy::when_empty &&
      api::value_of(machine.node->meta.annotations, api::annotation::do_not_consolidate) ==
          "true") {
    return Obstacle{Obstacle::Kind::annotation, fmt::format("the node has the annotation {}",
                                                            api::annotation::do_not_consolidate)};
  }
  if (reason == DisruptionReason::underutilized) {
    if (pool.policy == api::ConsolidationPolicy::when_empty) {
      return Obstacle{Obstacle::Kind::policy, "it has pods, and consolidationPolicy is WhenEmpty"};
    }
    if (const auto minimum = engine::disruption::minimum_saving(pool); !minimum) {
      return Obstacle{Obstacle::Kind::unreadable,
                      fmt::format("NodePool {}: {}", pool.meta.name, minimum.error().message)};
    }
    if (const auto until = history_.resting_until(machine.name())) {
      if (in_target) return std::nullopt;
      return Obstacle{Obstacle::Kind::recently_moved,
                      "it has pods that were moved a short while ago", until};
    }
  }
  if (machine.claim->is(api::condition::consolidatable)) return std::nullopt;
  return Obstacle{Obstacle::Kind::pods_changing,
                  fmt::format("its pods have changed within consolidateAfter, {}",
                              format_duration(*pool.consolidate_after))};
}

std::optional<Obstacle> Eligibility::obstacle(const Machine& machine, const api::NodePool& pool,
                                              DisruptionReason reason, const Allowances& allowances,
                                              bool in_target) const {
  if (const auto why = api::lookup(pool.meta.annotations, api::annotation::suspended)) {
    return Obstacle{Obstacle::Kind::policy, fmt::format("its pool is suspended: {}", *why)};
  }
  if (pool.replicas &&
      (reason != DisruptionReason::drifted || !context_.settings.gates.static_capacity)) {
    return Obstacle{Obstacle::Kind::policy, "its pool has a fixed number of replicas"};
  }
  if (const auto catalog = context_.cloud.catalog(pool.template_spec.node_class);
      !catalog && reason != DisruptionReason::empty) {
    return Obstacle{Obstacle::Kind::unreadable,
                    "its pool has no instance types: " + catalog.error().message};
  }
  if (reason != DisruptionReason::drifted) {
    if (auto found = against_consolidation(machine, pool, reason, in_target)) return found;
  }
  std::optional<Obstacle> objected = objection(machine, reason);
  if (objected && !objected->passing) return objected;
  if (allowances.allowed(pool.meta.name, reason) == 0) {
    return Obstacle{Obstacle::Kind::pool_budget,
                    fmt::format("the budgets of NodePool {} allow no disruption for {} now",
                                pool.meta.name, name_of(reason))};
  }
  if (const auto pause =
          history_.pause(machine.name(), reason == DisruptionReason::empty ? "" : pool.meta.name)) {
    return Obstacle{Obstacle::Kind::backing_off, "the last try was called off: " + pause->cause,
                    pause->until};
  }
  if (!objected && fleet_.shielded(machine.name())) {
    return Obstacle{Obstacle::Kind::pods_changing, "a pod is on its way to it",
                    context_.loop.now() + 5s, true};
  }
  if (!objected && reason == DisruptionReason::underutilized && fleet_.has_backlog()) {
    return Obstacle{Obstacle::Kind::pods_changing,
                    "kube-scheduler is working through a long queue of pods",
                    context_.loop.now() + 5s, true};
  }
  return objected;
}

Assessment Eligibility::assess(const Machine& machine, const Allowances& allowances,
                               bool in_target) const {
  const api::PoolPtr pool = context_.pool_of(*machine.claim);
  if (!pool) return {.obstacle = Obstacle{Obstacle::Kind::policy, "it belongs to no NodePool"}};

  // A budget of zero for Empty is not to be got round by calling the node Underutilized.
  std::vector reasons{is_empty(machine) ? DisruptionReason::empty
                                        : DisruptionReason::underutilized};
  if (machine.claim->is(api::condition::drifted)) {
    reasons.insert(reasons.front() == DisruptionReason::empty ? reasons.end() : reasons.begin(),
                   DisruptionReason::drifted);
  }
  Assessment assessment;
  for (const DisruptionReason reason : reasons) {
    std::optional<Obstacle> found = obstacle(machine, *pool, reason, allowances, in_target);
    if (!found || (found->passing && in_target && reason != DisruptionReason::empty)) {
      assessment = {reason, std::move(found)};
      break;
    }
    if (!assessment.obstacle || reason == DisruptionReason::drifted) {
      assessment.obstacle = std::move(found);
    }
  }
  if (assessment.may_go && overrides_pods(machine, *assessment.may_go)) {
    for (api::PodPtr& pod : context_.cluster.pods_on(machine.node->meta.name)) {
      const auto found = objection(*pod);
      if (found && !found->passing) assessment.stuck.push_back(std::move(pod));
    }
  }
  return assessment;
}

}  // namespace tenon::control
