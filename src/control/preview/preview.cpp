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

Answer work_out(Survey survey, bool search) {
  engine::OfferCache cache;
  Answer answer{.plan = make_plan(survey.snapshot, {.cache = &cache}),
                .wastes = wastes(survey),
                .lower_bound_micros = least_fleet_cost(survey, cache)};
  for (const auto& [pod, node] : answer.plan.placements) {
    survey.snapshot.waiting[pod].planned_node = survey.snapshot.nodes[node].name;
    survey.nodes[node].may_go.reset();
  }
  for (std::size_t at = 0; at < survey.nodes.size(); ++at) {
    const engine::disruption::Standing& standing = survey.nodes[at];
    if (standing.may_go != DisruptionReason::empty) continue;
    answer.moves.push_back({.reason = DisruptionReason::empty,
                            .leavers = {{survey.snapshot.nodes[at].name, standing.pool->meta.name,
                                         standing.price_micros}}});
  }
  if (search) sweep(survey, cache, answer);
  return answer;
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
  outlook.situation = snapshots_.take();
  for (const Machine& machine : outlook.situation.machines) {
    const auto price = fleet_.price_of(machine);
    if (!price) continue;
    outlook.prices[machine.name()] = *price;
    outlook.cost_micros += *price;
  }
  if (question.without_launches) drop_launches(outlook.situation);

  auto work = [surveyed = survey(outlook, question), search = question.search]() mutable {
    return work_out(std::move(surveyed), search);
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

}  // namespace tenon::control
