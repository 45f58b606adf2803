#include "control/preview/preview.hpp"

#include <algorithm>
#include <ranges>

#include "control/disruption/drift.hpp"
#include "engine/disruption/search.hpp"
#include "engine/disruption/worth.hpp"

namespace tenon::control {
namespace {

using api::DisruptionReason;
using engine::disruption::Move;
using engine::disruption::Survey;

struct Answer {
  engine::Plan plan;
  std::vector<Move> moves;
  std::vector<engine::disruption::Stay> stays;
  std::vector<api::PriceMicros> wastes;
  api::PriceMicros lower_bound_micros = 0;
};

void drop_launches(Situation& situation) {
  engine::Snapshot& snapshot = situation.snapshot;
  for (std::size_t at = situation.machines.size(); at-- > 0;) {
    const Machine& machine = situation.machines[at];
    if (!machine.claim || machine.initialized() ||
        std::ranges::any_of(snapshot.nodes[at].pods, &api::Pod::reschedulable)) {
      continue;
    }
    situation.machines.erase(situation.machines.begin() + static_cast<std::ptrdiff_t>(at));
    snapshot.nodes.erase(snapshot.nodes.begin() + static_cast<std::ptrdiff_t>(at));
  }
  UsageByPool usage = usage_by_pool(situation.machines);
  for (engine::Pool& pool : snapshot.pools) pool.usage = usage[pool.pool->meta.name];
}

// The claim with the conditions that Tenon would give it.
api::ClaimPtr as_judged(const api::NodeClaim& stored, bool drifted, bool patient, Time now) {
  auto claim = std::make_shared<api::NodeClaim>(stored);
  api::ConditionEditor editor(claim->meta, claim->conditions, api::NodeClaim::readiness, now);
  if (drifted) editor.set(api::condition::drifted, api::Status::yes);
  if (!drifted) editor.remove(api::condition::drifted);
  if (patient) editor.set(api::condition::consolidatable, api::Status::yes);
  claim->conditions = editor.conditions();
  return claim;
}

// As many searches as it takes to look at every node.
void sweep(Survey& survey, engine::OfferCache& cache, Answer& answer) {
  std::map<std::string_view, engine::disruption::Standing*> by_name;
  for (std::size_t at = 0; at < survey.nodes.size(); ++at) {
    by_name[survey.snapshot.nodes[at].name] = &survey.nodes[at];
  }
  for (bool done = false; !done;) {
    engine::disruption::Findings found = find_moves(survey, answer.moves, cache);
    done = found.complete || (found.moves.empty() && found.stays.empty());
    for (const auto& stay : found.stays) by_name.at(stay.node)->tried = true;
    std::ranges::move(found.moves, std::back_inserter(answer.moves));
    std::ranges::move(found.stays, std::back_inserter(answer.stays));
  }
}

Move removal_of_empty(const Survey& survey, engine::NodeIndex node) {
  const engine::disruption::Standing& standing = survey.nodes[node];
  return {.reason = DisruptionReason::empty,
          .leavers = {
              {survey.snapshot.nodes[node].name, standing.pool->meta.name, standing.price_micros}}};
}

// For which reason a node that could go as empty could go once it has pods.
using OnceOccupied = std::vector<std::optional<DisruptionReason>>;

OnceOccupied once_occupied(const Survey& survey, const Allowances& allowances) {
  OnceOccupied reasons;
  for (const engine::disruption::Standing& standing : survey.nodes) {
    std::optional<DisruptionReason>& reason = reasons.emplace_back(standing.may_go);
    if (reason != DisruptionReason::empty) continue;
    const bool drifted = standing.drifted_at != Time{};
    reason = drifted ? DisruptionReason::drifted : DisruptionReason::underutilized;
    if (allowances.allowed(standing.pool->meta.name, *reason) == 0 ||
        (!drifted && standing.pool->policy == api::ConsolidationPolicy::when_empty)) {
      reason.reset();
    }
  }
  return reasons;
}

void land(Survey& survey, const engine::Plan& plan, const OnceOccupied& reasons) {
  for (const auto& [index, node] : plan.placements) {
    auto pod = std::make_shared<api::Pod>(*survey.snapshot.waiting[index].pod);
    pod->node_name = survey.snapshot.nodes[node].name;
    survey.snapshot.nodes[node].pods.push_back(std::move(pod));
    survey.nodes[node].may_go = reasons[node];
  }
  survey.snapshot.waiting.clear();
}

void keep_places(Survey& survey, const engine::Plan& plan) {
  for (const auto& [pod, node] : plan.placements) {
    survey.snapshot.waiting[pod].planned_node = survey.snapshot.nodes[node].name;
    survey.nodes[node].may_go.reset();
  }
}

// The search must not spend what the plan has left of the limits a second time.
void charge_pools(Survey& survey, const engine::Plan& plan) {
  for (const engine::NewNode& node : plan.new_nodes) {
    api::Resources& usage = survey.snapshot.pools[node.pool].usage;
    usage += node.type->capacity;
    usage.add(api::resource::nodes, 1);
  }
}

Answer work_out(Survey survey, const Preview::Question& question, const OnceOccupied& reasons) {
  engine::OfferCache cache;
  Answer answer{.plan = make_plan(survey.snapshot, {.cache = &cache}),
                .wastes = wastes(survey),
                .lower_bound_micros = question.bound ? least_fleet_cost(survey, cache) : 0};
  if (question.landed) {
    land(survey, answer.plan, reasons);
  } else {
    keep_places(survey, answer.plan);
  }
  charge_pools(survey, answer.plan);
  for (std::size_t at = 0; at < survey.nodes.size(); ++at) {
    if (survey.nodes[at].may_go == DisruptionReason::empty) {
      answer.moves.push_back(removal_of_empty(survey, at));
    }
  }
  if (question.search) sweep(survey, cache, answer);
  return answer;
}

void try_removal(Survey survey, engine::NodeIndex node, DisruptionReason reason,
                 Examination& found) {
  engine::OfferCache cache;
  found.waste_micros = wastes(survey)[node];
  if (!survey.snapshot.waiting.empty()) {
    const engine::Plan plan = make_plan(survey.snapshot, {.cache = &cache, .effort = 0});
    for (const engine::Placement& each : plan.placements) {
      if (each.node == node) found.arrivals.push_back(survey.snapshot.waiting[each.pod].pod);
    }
    keep_places(survey, plan);
  }
  if (!survey.nodes[node].pool) return;
  if (reason == DisruptionReason::empty) {
    found.move = removal_of_empty(survey, node);
    return;
  }
  survey.nodes[node].may_go = reason;
  engine::disruption::Findings findings = find_moves(survey, {}, cache);
  if (!findings.moves.empty()) {
    found.move = std::move(findings.moves.front());
  } else {
    found.needed = findings.stays.empty() ? "no way was found to do without it"
                                          : std::move(findings.stays.front().reason);
  }
}

void add_newcomers(engine::Snapshot& snapshot, const Preview::Question& question) {
  for (const api::PodPtr& pod : question.new_pods) snapshot.waiting.push_back({pod});
  for (const auto& [key, claim] : question.new_storage.claims) snapshot.storage.claims[key] = claim;
  for (const auto& [name, storage_class] : question.new_storage.classes) {
    snapshot.storage.classes[name] = storage_class;
  }
}

}  // namespace

std::vector<Machine> Outlook::machines_of(const Move& move) const {
  std::vector<Machine> machines;
  for (const engine::disruption::Leaver& leaver : move.leavers) {
    machines.push_back(*std::ranges::find(situation.machines, leaver.name, &Machine::name));
  }
  return machines;
}

Preview::Preview(Context& context) : context_(context), health_(context.loop, {}) {}

Task<std::map<std::string, Drift>> Preview::find_all_drift() {
  std::vector<api::ClaimPtr> claims;
  std::vector<Task<Result<std::optional<Drift>>>> looking;
  for (const api::ClaimPtr& claim : context_.cluster.claims.all()) {
    const api::PoolPtr pool = context_.pool_of(*claim);
    if (!pool || !context_.manages(*claim) || claim->meta.deleting() ||
        !claim->is(api::condition::launched)) {
      continue;
    }
    claims.push_back(claim);
    looking.push_back(find_drift(context_, claim, pool));
  }
  const auto findings = co_await all_of(context_.loop, std::move(looking));
  std::map<std::string, Drift> drifted;
  for (const auto& [claim, found] : std::views::zip(claims, findings)) {
    const api::Condition* const stored = find_condition(claim->conditions, api::condition::drifted);
    if (found && *found) {
      drifted[claim->meta.name] = **found;
    } else if (!found && stored != nullptr) {
      drifted[claim->meta.name] = {stored->reason, stored->message};
    }
  }
  co_return drifted;
}

Survey Preview::survey(Outlook& outlook, const Question& question) const {
  const Time now = context_.loop.now();
  const Eligibility eligibility(context_, fleet_, history_);
  const Allowances allowances(context_.cluster, outlook.situation.machines, {}, now);
  Survey survey{.snapshot = outlook.situation.snapshot,
                .spot_to_spot = context_.settings.spot_to_spot};
  for (Machine machine : outlook.situation.machines) {
    const std::string name = machine.name();
    if (machine.claim) {
      machine.claim =
          as_judged(*machine.claim, outlook.drifted.contains(name), question.patient, now);
    }
    engine::disruption::Standing& standing =
        survey.nodes.emplace_back(eligibility.standing(machine));
    if (!Eligibility::applies_to(machine)) continue;
    Assessment assessment = eligibility.assess(machine, allowances, /*in_target=*/false);
    // A static pool's replacements come from its template, and not from a search.
    if (!standing.pool || !standing.pool->replicas) standing.may_go = assessment.may_go;
    standing.stuck = std::move(assessment.stuck);
    if (assessment.obstacle) outlook.stays[name] = *assessment.obstacle;
  }
  return survey;
}

Task<Outlook> Preview::ask(Question question) {
  co_await buffers_.await_first_reading();
  Outlook outlook{.drifted = co_await find_all_drift()};
  outlook.drifted.merge(question.new_drift);
  outlook.situation = snapshots_.take();
  add_newcomers(outlook.situation.snapshot, question);
  for (const Machine& machine : outlook.situation.machines) {
    const auto price = fleet_.price_of(machine);
    if (!price) continue;
    outlook.prices[machine.name()] = *price;
    outlook.cost_micros += *price;
  }
  if (question.without_launches) drop_launches(outlook.situation);

  Survey surveyed = survey(outlook, question);
  OnceOccupied reasons = once_occupied(
      surveyed, Allowances(context_.cluster, outlook.situation.machines, {}, context_.loop.now()));
  auto work = [owned = std::move(surveyed), question, then = std::move(reasons)]() mutable {
    return work_out(std::move(owned), question, then);
  };
  Answer answer = co_await offload(context_.loop, Lane::engine, std::move(work));
  outlook.plan = std::move(answer.plan);
  outlook.moves = std::move(answer.moves);
  outlook.wastes = std::move(answer.wastes);
  outlook.lower_bound_micros = answer.lower_bound_micros;
  for (auto& [name, reason] : answer.stays) outlook.stays[name] = {.message = std::move(reason)};

  outlook.projected_micros = outlook.plan.cost_micros;
  for (const Machine& machine : outlook.situation.machines) {
    const auto price = outlook.prices.find(machine.name());
    if (price != outlook.prices.end() && !machine.deleting()) {
      outlook.projected_micros += price->second;
    }
  }
  for (const Move& move : outlook.moves) {
    outlook.projected_micros -= move.saving_micros();
    for (const auto& leaver : move.leavers) outlook.stays.erase(leaver.name);
  }
  co_return outlook;
}

Task<Situation> Preview::situation() {
  co_await buffers_.await_first_reading();
  co_return snapshots_.take();
}

// The rules stop at the first obstacle, but whoever clears it wants to know the next.
std::vector<Obstacle> Preview::obstacles_to(const Machine& machine, DisruptionReason reason,
                                            const Allowances& allowances) const {
  const Eligibility eligibility(context_, fleet_, history_);
  std::vector<Obstacle> all;
  const auto add = [&all](std::optional<Obstacle> found) {
    if (found && !std::ranges::contains(all, found->message, &Obstacle::message)) {
      all.push_back(std::move(*found));
    }
  };
  add(eligibility.assess(machine, allowances, /*in_target=*/false).obstacle);
  const api::PoolPtr pool = context_.pool_of(*machine.claim);
  if (all.empty() || !pool) return all;

  const api::NodeClaim& claim = *machine.claim;
  if (all.front().kind == Obstacle::Kind::pods_changing && pool->consolidate_after) {
    const api::Condition* const began =
        find_condition(claim.conditions, api::condition::initialized);
    const Time quiet_since =
        claim.last_pod_event.value_or(began != nullptr ? began->changed_at : Time{});
    all.front().until = later(quiet_since, *pool->consolidate_after);
  }
  if (const auto objected = eligibility.objection(machine, reason)) {
    add(objected);
    const PodBudgets budgets(context_.cluster);
    for (const api::PodPtr& pod : context_.cluster.pods_on(machine.node->meta.name)) {
      add(eligibility.objection(*pod));
      if (auto refusal = budgets.refusal(*pod)) {
        add(Obstacle{Obstacle::Kind::pod_budget, std::move(*refusal)});
      }
    }
  }
  if (allowances.allowed(pool->meta.name, reason) == 0 &&
      all.front().kind != Obstacle::Kind::pool_budget) {
    add(Obstacle{Obstacle::Kind::pool_budget,
                 fmt::format("the budgets of NodePool {} allow no disruption for {} now",
                             pool->meta.name, name_of(reason))});
  }
  return all;
}

Task<Examination> Preview::examine(const Situation& situation, engine::NodeIndex node) {
  Examination found;
  Machine machine = situation.machines[node];
  if (const api::PoolPtr pool = context_.pool_of(*machine.claim)) {
    found.drift = (co_await find_drift(context_, machine.claim, pool)).value_or(std::nullopt);
  }
  const Time now = context_.loop.now();
  machine.claim = as_judged(*machine.claim, found.drift.has_value(), /*patient=*/false, now);

  const Eligibility eligibility(context_, fleet_, history_);
  const Allowances allowances(context_.cluster, situation.machines, {}, now);
  const DisruptionReason reason =
      eligibility.assess(machine, allowances, /*in_target=*/false)
          .may_go.value_or(found.drift                     ? DisruptionReason::drifted
                           : eligibility.is_empty(machine) ? DisruptionReason::empty
                                                           : DisruptionReason::underutilized);
  found.obstacles = obstacles_to(machine, reason, allowances);
  found.must_queue =
      allowances.in_use(machine.pool_name()) >= allowances.allowed(machine.pool_name(), reason);

  Survey surveyed{.snapshot = situation.snapshot, .spot_to_spot = context_.settings.spot_to_spot};
  for (std::size_t at = 0; at < situation.machines.size(); ++at) {
    surveyed.nodes.push_back(eligibility.standing(at == node ? machine : situation.machines[at]));
  }
  auto work = [owned = std::move(surveyed), node, reason, result = std::move(found)]() mutable {
    try_removal(std::move(owned), node, reason, result);
    return std::move(result);
  };
  co_return co_await offload(context_.loop, Lane::engine, std::move(work));
}

}  // namespace tenon::control
