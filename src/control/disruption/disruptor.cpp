#include "control/disruption/disruptor.hpp"

#include "control/lifecycle/node_termination.hpp"

namespace tenon::control {
namespace {

using api::DisruptionReason;
namespace condition = api::condition;

constexpr Duration idle_poll = 5s;
constexpr Duration busy_poll = 1s;
// A node must be a candidate for this long, as pods often come straight back.
constexpr Duration validation_period = 15s;
// Lets the watch show a pod that was bound just before the taint landed.
constexpr Duration taint_settling = 1s;

constexpr Metric budget_allowance{"karpenter_nodepools_allowed_disruptions",
                                  "Nodes that the pool's budgets allow to be disrupted now."};
constexpr Metric consuming_budgets{"karpenter_nodepools_nodes_consuming_budgets",
                                   "Nodes that count against the pool's budgets."};

bool is_marked(const Machine& machine) {
  return machine.claim->is(condition::disruption_reason) ||
         has_taint(machine.node->taints, api::disrupted_taint());
}

}  // namespace

Disruptor::Disruptor(Context& context, Fleet& fleet)
    : context_(context), fleet_(fleet), scope_(context.loop) {
  context.metrics.on_scrape([this](const Metrics::SetGauge& set) {
    const Allowances allowances(fleet_.machines(), context_.loop.now());
    for (const api::PoolPtr& pool : context_.cluster.pools.all()) {
      for (const auto reason :
           {DisruptionReason::empty, DisruptionReason::underutilized, DisruptionReason::drifted}) {
        const MetricLabels labels{{"nodepool", pool->meta.name},
                                  {"reason", std::string(name_of(reason))}};
        set(budget_allowance, labels, static_cast<double>(allowances.allowed(*pool, reason)));
        set(consuming_budgets, labels, static_cast<double>(allowances.in_use(*pool)));
      }
    }
  });
  scope_.spawn(run());
}

Task<> Disruptor::run() {
  while (true) {
    co_await sleep(context_.loop, candidate_since_.empty() ? idle_poll : busy_poll);
    if (context_.cluster.problem()) {
      candidate_since_.clear();
    } else {
      co_await turn();
    }
  }
}

bool Disruptor::is_candidate(const Machine& machine, const PodBudgets& budgets) {
  if (!machine.claim->is(condition::consolidatable) || fleet_.shielded(machine.name()) ||
      !context_.pool_of(*machine.claim) || !is_empty(context_.cluster, machine)) {
    return false;
  }
  const auto blocker = disruption_blocker(context_, budgets, machine);
  if (blocker) {
    context_.events.publish(*machine.node, {.reason = "DisruptionBlocked", .message = *blocker});
  }
  return !blocker;
}

Task<> Disruptor::turn() {
  const std::vector<Machine> machines = fleet_.machines();
  const PodBudgets budgets(context_.cluster);
  Allowances allowances(machines, context_.loop.now());
  const Instant now = context_.loop.steady();
  const auto earlier = std::exchange(candidate_since_, {});

  std::vector<Task<Result<>>> work;
  std::vector<std::pair<api::PriceMicros, const Machine*>> due;
  for (const Machine& machine : machines) {
    if (!machine.claim || !machine.initialized() || machine.deleting()) continue;
    // Removals live only in memory, so this is also the recovery from a crash in the middle of one.
    if (is_marked(machine)) {
      work.push_back(unmark(machine));
    } else if (is_candidate(machine, budgets)) {
      const auto known = earlier.find(machine.name());
      const Instant since = candidate_since_[machine.name()] =
          known == earlier.end() ? now : known->second;
      if (now - since >= validation_period)
        due.emplace_back(fleet_.price_of(machine).value_or(0), &machine);
    }
  }
  std::ranges::sort(due, std::greater());
  for (const auto& [price, machine] : due) {
    const api::PoolPtr pool = context_.pool_of(*machine->claim);
    if (allowances.take(*pool, DisruptionReason::empty)) {
      candidate_since_.erase(machine->name());
      work.push_back(remove(*machine));
    } else if (allowances.allowed(*pool, DisruptionReason::empty) == 0) {
      context_.events.publish(
          *pool, {.reason = "DisruptionBlocked",
                  .message = "The pool's budgets allow no empty node to be removed now",
                  .quiet_for = 1min});
    }
  }
  for (const Result<>& done : co_await all_of(context_.loop, std::move(work))) {
    if (!done && done.error().kind != ErrorKind::conflict)
      log::error("cannot remove an empty node", done.error());
  }
}

Task<Result<>> Disruptor::remove(Machine machine) {
  fleet_.hold(machine.name());
  Result<> outcome = co_await context_.check_safe_to_remove(machine.claim);
  if (outcome) outcome = co_await mark_and_delete(machine);
  fleet_.release(machine.name());
  co_return outcome;
}

Task<Result<>> Disruptor::mark_and_delete(Machine machine) {
  const auto tainted = co_await context_.cluster.nodes.patch(
      machine.node->meta.key(), disrupted_taint_patch(*machine.node, true));
  if (!tainted) co_return std::unexpected(tainted.error());
  const auto marked =
      co_await context_.set_condition(machine.claim, condition::disruption_reason, api::Status::yes,
                                      "Empty", "The node runs no pods");
  if (!marked) co_return std::unexpected(marked.error());

  co_await sleep(context_.loop, taint_settling);
  const auto current = fleet_.find(machine.name());
  if (!current || !current->claim || !current->node || context_.cluster.problem() ||
      !is_candidate(*current, PodBudgets(context_.cluster))) {
    co_return Result<>();  // Called off. The next turn lifts the marks.
  }
  const std::string saving = fmt::format("the node is empty; removing it saves ${:.4f} an hour",
                                         api::dollars(fleet_.price_of(machine).value_or(0)));
  const kube::Event event{.reason = "DisruptionTerminating", .message = "Disrupting: " + saving};
  context_.events.publish(*machine.node, event);
  context_.events.publish(*machine.claim, event);
  co_return co_await context_.remove_claim(*marked, "empty", saving);
}

Task<Result<>> Disruptor::unmark(Machine machine) {
  if (has_taint(machine.node->taints, api::disrupted_taint())) {
    const auto lifted = co_await context_.cluster.nodes.patch(
        machine.node->meta.key(), disrupted_taint_patch(*machine.node, false));
    if (!lifted) co_return std::unexpected(lifted.error());
  }
  const auto cleared = co_await context_.update_status(
      machine.claim,
      [](api::ConditionEditor& conditions) { conditions.remove(condition::disruption_reason); });
  co_return cleared.transform([](const api::ClaimPtr&) {});
}

}  // namespace tenon::control
