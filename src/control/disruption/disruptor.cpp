#include "control/disruption/disruptor.hpp"

#include "base/text.hpp"
#include "control/disruption/changes.hpp"
#include "control/disruption/reporter.hpp"
#include "control/disruption/static_drift.hpp"
#include "control/provision/claims.hpp"
#include "engine/disruption/search.hpp"
#include "engine/disruption/worth.hpp"

namespace tenon::control {
namespace {

using api::DisruptionReason;
using engine::disruption::Leaver;
namespace condition = api::condition;

// Not the engine's lane, where a search would delay pending pods. It takes one thread at most.
constexpr Lane search_lane = Lane::blocking;
constexpr Duration idle_poll = 5s;
constexpr Duration busy_poll = 1s;
// A node must be chosen for this long before it goes, as pods often come straight back.
constexpr Duration validation_period = 15s;
// A move that has waited this long for its turn is searched for afresh.
constexpr Duration target_lifetime = 30min;
constexpr Duration search_interval = 10s;
constexpr Duration search_interval_on_the_move = 1min;
constexpr int rest_per_search_time = 5;
// After a scale-down, nodes come out of `consolidateAfter` one by one. One search of them all finds
// a better fleet, and moves fewer pods, than a search for each.
constexpr Duration longest_postponement = 45s;

constexpr Metric budget_allowance{"karpenter_nodepools_allowed_disruptions",
                                  "Nodes that the pool's budgets allow to be disrupted now."};
constexpr Metric consuming_budgets{"karpenter_nodepools_nodes_consuming_budgets",
                                   "Nodes that count against the pool's budgets."};
constexpr Metric eligible_nodes{"karpenter_voluntary_disruption_eligible_nodes",
                                "Nodes that nothing keeps from being disrupted for this reason."};
constexpr Metric fleet_cost{"tenon_fleet_cost", "What Tenon's nodes cost, in dollars an hour."};
constexpr Metric fleet_lower_bound{
    "tenon_fleet_cost_lower_bound",
    "No fleet that holds the pods on Tenon's nodes costs less, in dollars an hour."};
constexpr Metric planned_saving{"tenon_disruption_planned_saving",
                                "The dollars an hour that moves waiting for their turn will save."};

struct Searched {
  engine::disruption::Findings findings;
  std::vector<api::PriceMicros> wastes;
};

}  // namespace

Disruptor::Disruptor(Context& context, Fleet& fleet, Steering& steering, const Snapshots& snapshots,
                     Evictor& evictor)
    : context_(context),
      fleet_(fleet),
      snapshots_(snapshots),
      history_(context),
      inheritance_(context, fleet),
      usher_(context, steering, evictor, history_),
      steps_(context, fleet, steering, usher_, history_),
      explainer_(context),
      budget_freed_(context.loop),
      scope_(context.loop) {
  on_relevant_change(context, [this] { changed_ = true; });
  fleet.placeholders.on_change([this] { changed_ = true; });
  context.cluster.claims.on_change([this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    if (before && !before->is(condition::instance_terminating) &&
        (!after || after->is(condition::instance_terminating))) {
      budget_freed_.notify();
    }
  });
  context.metrics.on_scrape(std::bind_front(&Disruptor::export_metrics, this));
  scope_.spawn(run());
}

Disruptor::~Disruptor() { stop_.request_stop(); }

Task<> Disruptor::run() {
  bool was_stepping = false;
  while (true) {
    const bool busy = !target_.empty() || !empty_since_.empty() || !steps_.idle() || postponed_at_;
    // Nodes that were drained together end together.
    if (co_await budget_freed_.wait_for(busy ? busy_poll : idle_poll)) {
      co_await sleep(context_.loop, 100ms);
    }
    // A step that is called off before its first write leaves nothing for a watch to show.
    if (std::exchange(was_stepping, !steps_.idle()) && steps_.idle()) changed_ = true;
    if (snapshots_.problem()) {
      target_.clear();
      empty_since_.clear();
      changed_ = true;
    } else {
      co_await turn();
    }
    track_target();
  }
}

Task<> Disruptor::turn() {
  std::vector<Machine> machines = fleet_.machines();
  auto closed = allowances_of(machines).closed();
  if (std::exchange(closed_budgets_, closed) != closed) changed_ = true;
  if (lapse_ && context_.loop.now() >= *lapse_) changed_ = true;
  co_await steps_.clean_up(std::move(machines));
  if (inheritance_.is_settling() || !fleet_.placeholders.planned()) co_return;
  if (std::exchange(changed_, false)) search_wanted_ = true;
  if (!search_wanted_ && !swept_ && target_.empty() && empty_since_.empty()) co_return;

  const Census census = take_census();
  prune_target(census);
  remove_empty(census);
  if (steps_.are_all_held()) replace_static_nodes(census);
  if (!steps_.are_all_held()) co_return;
  if (can_advance(census)) {
    co_await advance(census);
  } else if (should_search(census)) {
    co_await search(census);
  }
}

Allowances Disruptor::allowances_of(std::span<const Machine> machines) const {
  return {context_.cluster, machines, steps_.leavers(), context_.loop.now()};
}

Disruptor::Census Disruptor::take_census() {
  const std::vector<Machine> machines = fleet_.machines();
  Census census{machines, allowances_of(machines)};
  const Eligibility eligibility(context_, fleet_, history_);
  const std::set<std::string> taken = steps_.leavers();
  lapse_.reset();
  eligible_.clear();
  vacant_.clear();
  for (const Machine& machine : machines) {
    const std::string& name = machine.name();
    if (!Eligibility::applies_to(machine) || taken.contains(name)) continue;
    const Assessment& assessment = census.assessments[name] =
        eligibility.assess(machine, census.allowances, chosen_at_.contains(name));
    if (eligibility.is_empty(machine)) vacant_.push_back(name);
    if (assessment.may_go) ++eligible_[*assessment.may_go];
    if (const auto until = assessment.obstacle ? assessment.obstacle->until : std::nullopt) {
      lapse_ = std::min(*until, lapse_.value_or(*until));
    }
    if (assessment.may_go && context_.pool_of(*machine.claim)->replicas) {
      census.static_drifted.push_back(machine);
      census.assessments.erase(name);
    }
  }
  return census;
}

std::shared_ptr<const Disruptor::Survey> Disruptor::take_survey(const Census& census) const {
  Situation situation = snapshots_.take();
  seat_placeholders(situation.snapshot);
  auto survey = std::make_shared<Survey>(Survey{.snapshot = std::move(situation.snapshot),
                                                .spot_to_spot = context_.settings.spot_to_spot});
  std::ranges::move(usher_.in_transit(), std::back_inserter(survey->snapshot.waiting));
  const Eligibility eligibility(context_, fleet_, history_);
  const std::set<std::string> taken = steps_.leavers();
  for (const Machine& machine : situation.machines) {
    const std::string& name = machine.name();
    engine::disruption::Standing& standing =
        survey->nodes.emplace_back(eligibility.standing(machine));
    standing.closed |= taken.contains(name) || empty_since_.contains(name);
    standing.settled |= inheritance_.is_spare(name);
    standing.tried = swept_ && swept_->contains(name);
    const auto assessed = census.assessments.find(name);
    if (assessed == census.assessments.end() || taken.contains(name)) continue;
    standing.may_go = assessed->second.may_go;
    standing.stuck = assessed->second.stuck;
    standing.due = is_due(name, assessed->second);
  }
  return survey;
}

std::set<std::string> Disruptor::destinations() const {
  std::set<std::string> names = steps_.destinations();
  for (const Move& move : target_) {
    for (const auto& transfer : move.transfers) names.insert(transfer.to);
  }
  for (const engine::WaitingPod& each : usher_.in_transit()) names.insert(each.planned_node);
  return names;
}

void Disruptor::remove_empty(const Census& census) {
  const Instant now = context_.loop.steady();
  const auto earlier = std::exchange(empty_since_, {});
  const std::set<std::string> awaiting_pods = destinations();
  std::vector<Leaver> due;
  for (const Machine& machine : census.machines) {
    const std::string& name = machine.name();
    const auto assessed = census.assessments.find(name);
    if (assessed == census.assessments.end() ||
        assessed->second.may_go != DisruptionReason::empty) {
      continue;
    }
    if (awaiting_pods.contains(name) || inheritance_.is_spare(name)) {
      changed_ = true;  // If they never come, no watch will say so.
      continue;
    }
    const auto known = earlier.find(name);
    const Instant since = empty_since_[name] = known == earlier.end() ? now : known->second;
    if (now - since < validation_period) continue;
    due.push_back({name, std::string(machine.pool_name()), fleet_.price_of(machine).value_or(0)});
  }
  std::ranges::stable_sort(due, std::greater(), &Leaver::price_micros);
  engine::disruption::Allowance allowance = census.allowances.left();
  for (const Leaver& leaver : due) {
    if (!allowance.take(leaver.pool_name, DisruptionReason::empty)) continue;
    empty_since_.erase(leaver.name);
    changed_ = true;
    steps_.start({.now = {.reason = DisruptionReason::empty, .leavers = {leaver}}});
  }
}

void Disruptor::replace_static_nodes(const Census& census) {
  if (census.static_drifted.empty()) return;
  StaticReplacements found = replace_static(context_, fleet_, snapshots_, census.static_drifted,
                                            allowances_of(census.machines).left());
  for (engine::disruption::Stay& stay : found.stays) {
    explainer_.stays(*fleet_.find(stay.node), {.message = std::move(stay.reason)}, 0);
  }
  for (Move& move : found.moves) {
    explainer_.goes(move.leavers.front().name);
    steps_.start({.now = std::move(move)});
    changed_ = true;
  }
}

// What is left of a move that has lost some of its nodes is judged when its turn comes.
void Disruptor::prune_target(const Census& census) {
  for (Move& move : target_) {
    std::vector<std::string> names;
    for (const Leaver& leaver : move.leavers) {
      const auto assessed = census.assessments.find(leaver.name);
      if (assessed != census.assessments.end() && assessed->second.may_go == move.reason &&
          context_.loop.steady() < chosen_at_.at(leaver.name) + target_lifetime) {
        names.push_back(leaver.name);
      }
    }
    if (names.size() == move.leavers.size()) continue;
    move = move.part(names);
    changed_ = true;
  }
  std::erase_if(target_, [](const Move& move) { return move.leavers.empty(); });
  track_target();
}

void Disruptor::track_target() {
  const auto earlier = std::exchange(chosen_at_, {});
  std::set<std::string> reserved = destinations();
  for (const Move& move : target_) {
    for (const Leaver& leaver : move.leavers) {
      const auto known = earlier.find(leaver.name);
      chosen_at_[leaver.name] = known == earlier.end() ? context_.loop.steady() : known->second;
      reserved.insert(leaver.name);
    }
  }
  // They are the emptiest, so kube-scheduler likes them best.
  reserved.insert(vacant_.begin(), vacant_.end());
  usher_.reserve(std::move(reserved));
}

bool Disruptor::is_due(const std::string& name, const Assessment& assessment) const {
  const auto chosen = chosen_at_.find(name);
  return chosen != chosen_at_.end() && !assessment.obstacle &&
         (assessment.may_go == DisruptionReason::drifted ||
          context_.loop.steady() >= chosen->second + validation_period);
}

bool Disruptor::can_advance(const Census& census) const {
  const engine::disruption::Allowance allowance = allowances_of(census.machines).left();
  return std::ranges::any_of(target_, [&](const Move& move) {
    const auto has_budget = [&](const Leaver& leaver) {
      return allowance.has(leaver.pool_name, move.reason);
    };
    const auto due = [&](const Leaver& leaver) {
      return is_due(leaver.name, census.assessments.at(leaver.name));
    };
    return std::ranges::any_of(move.leavers, has_budget) && std::ranges::all_of(move.leavers, due);
  });
}

Task<> Disruptor::advance(const Census& census) {
  auto work = [survey = take_survey(census), target = target_,
               allowance = allowances_of(census.machines).left()]() mutable {
    engine::OfferCache cache;
    return engine::disruption::advance(*survey, std::move(target), std::move(allowance), cache);
  };
  engine::disruption::Progress progress =
      co_await offload(context_.loop, search_lane, std::move(work));
  std::set<std::string> begun;
  for (const Move& move : std::exchange(target_, std::move(progress.later))) {
    for (const Leaver& leaver : move.leavers) {
      if (move.begun) begun.insert(leaver.name);
    }
  }
  for (const engine::disruption::Stay& stay : progress.called_off) {
    report_dropped(context_, stay);
    // What the search proposes and the verifier refuses would be proposed again at once.
    history_.dropped(stay.node, stay.reason);
    if (begun.contains(stay.node)) history_.abandoned(stay.node);
    changed_ = true;
  }

  const std::vector<Machine> machines = fleet_.machines();
  engine::disruption::Allowance allowance = allowances_of(machines).left();
  UsageByPool usage = usage_with_expected(context_, fleet_);
  for (engine::disruption::Step& step : progress.steps) {
    changed_ = true;
    if (!may_start(step.now, allowance, usage)) continue;
    Move rest = steps_.start(std::move(step));
    if (!rest.leavers.empty()) target_.insert(target_.begin(), std::move(rest));
  }
}

// The cluster has moved on while the engine worked.
bool Disruptor::may_start(const Move& move, engine::disruption::Allowance& allowance,
                          UsageByPool& usage) {
  const auto is_current = [&](const engine::disruption::Replacement& each) {
    return !outdated(context_, each.pool, usage[each.pool.pool->meta.name]);
  };
  const auto take = [&](const Leaver& leaver) {
    const auto machine = fleet_.find(leaver.name);
    return machine && Eligibility::applies_to(*machine) && !fleet_.shielded(leaver.name) &&
           allowance.take(leaver.pool_name, move.reason);
  };
  return !context_.cluster.problem() && std::ranges::all_of(move.replacements, is_current) &&
         std::ranges::all_of(move.leavers, take);
}

bool Disruptor::should_search(const Census& census) {
  if (!search_wanted_ && !swept_) return false;
  const Instant now = context_.loop.steady();
  const bool new_drift = std::ranges::any_of(census.assessments, [&](const auto& each) {
    return each.second.may_go == DisruptionReason::drifted && !chosen_at_.contains(each.first);
  });
  const Duration interval =
      target_.empty() || new_drift ? search_interval : search_interval_on_the_move;
  if (searched_at_ && now < *searched_at_ + std::max(interval, rest_per_search_time * search_time_))
    return false;

  const auto settles_soon = [&](const Machine& machine) {
    const auto assessed = census.assessments.find(machine.name());
    if (assessed == census.assessments.end() || !assessed->second.obstacle ||
        assessed->second.obstacle->kind != Obstacle::Kind::pods_changing) {
      return false;
    }
    const auto wait = context_.pool_of(*machine.claim)->consolidate_after.value_or(0s);
    return later(machine.claim->last_pod_event.value_or(machine.claim->meta.created_at), wait) <
           context_.loop.now() + longest_postponement;
  };
  if (!new_drift && eligible_.contains(DisruptionReason::underutilized) &&
      std::ranges::any_of(census.machines, settles_soon)) {
    if (!postponed_at_) postponed_at_ = now;
    if (now < *postponed_at_ + longest_postponement) return false;
  }
  postponed_at_.reset();
  return true;
}

Task<> Disruptor::search(const Census& census) {
  const Instant began = context_.loop.steady();
  if (!swept_) search_wanted_ = false;
  const std::shared_ptr<const Survey> survey = take_survey(census);
  auto work = [survey, booked = target_, stop = stop_.get_token()] {
    engine::OfferCache cache;
    return Searched{find_moves(*survey, booked, cache, stop), wastes(*survey)};
  };
  Searched searched = co_await offload(context_.loop, search_lane, std::move(work));
  searched_at_ = context_.loop.steady();
  search_time_ = *searched_at_ - began;
  lower_bound_micros_ = searched.findings.lower_bound_micros;

  engine::disruption::Findings& findings = searched.findings;
  report_search(context_, findings, search_time_);
  for (const Move& move : findings.moves) {
    for (const Leaver& leaver : move.leavers) explainer_.goes(leaver.name);
  }
  std::ranges::move(findings.moves, std::back_inserter(target_));

  std::map<std::string_view, Obstacle> obstacles;
  if (!swept_) swept_.emplace();
  for (const auto& [name, reason] : findings.stays) {
    obstacles[name] = {.message = reason};
    swept_->insert(name);
  }
  if (findings.complete) {
    swept_.reset();
    inheritance_.release_spares();
  }
  const engine::disruption::Allowance left = census.allowances.left();
  for (const auto& [name, assessment] : census.assessments) {
    if (assessment.obstacle) {
      obstacles[name] = *assessment.obstacle;
    } else if (const auto machine = fleet_.find(name);
               machine && !left.has(machine->pool_name(), *assessment.may_go)) {
      obstacles.try_emplace(name, Obstacle::Kind::pool_budget,
                            "its pool's budget is used up by nodes that are going or not Ready");
    }
  }
  for (engine::NodeIndex at = 0; at < searched.wastes.size(); ++at) {
    const auto obstacle = obstacles.find(survey->snapshot.nodes[at].name);
    const auto machine = obstacle == obstacles.end() ? std::nullopt : fleet_.find(obstacle->first);
    if (machine) explainer_.stays(*machine, std::move(obstacle->second), searched.wastes[at]);
  }
}

void Disruptor::export_metrics(const Metrics::SetGauge& set) {
  const std::vector<Machine> machines = fleet_.machines();
  const Allowances allowances = allowances_of(machines);
  for (const DisruptionReason reason : disruption_reasons) {
    const auto eligible = eligible_.find(reason);
    set(eligible_nodes, {{"reason", lower_case(name_of(reason))}},
        eligible == eligible_.end() ? 0 : static_cast<double>(eligible->second));
    for (const api::PoolPtr& pool : context_.cluster.pools.all()) {
      if (!context_.manages(*pool)) continue;
      const std::string& name = pool->meta.name;
      const MetricLabels labels{{"nodepool", name}, {"reason", std::string(name_of(reason))}};
      set(budget_allowance, labels, static_cast<double>(allowances.allowed(name, reason)));
      set(consuming_budgets, labels, static_cast<double>(allowances.in_use(name)));
    }
  }
  api::PriceMicros cost = 0;
  for (const Machine& machine : machines) {
    if (!machine.forecast) cost += fleet_.price_of(machine).value_or(0);
  }
  set(fleet_cost, {}, api::dollars(cost));
  if (lower_bound_micros_) set(fleet_lower_bound, {}, api::dollars(*lower_bound_micros_));
  api::PriceMicros saving = 0;
  for (const Move& move : target_) saving += move.saving_micros();
  set(planned_saving, {}, api::dollars(saving));
}

}  // namespace tenon::control
