#include "control/disruption/steps.hpp"

#include "api/keys.hpp"
#include "base/text.hpp"
#include "control/disruption/marks.hpp"
#include "control/disruption/reporter.hpp"
#include "control/provision/claims.hpp"

namespace tenon::control {
namespace {

using api::DisruptionReason;
using engine::disruption::Leaver;
using engine::disruption::Move;
using engine::disruption::Replacement;
using engine::disruption::Transfer;

// Lets the watch show a pod that was bound just before the taint landed.
constexpr Duration taint_settling = 1s;
constexpr Duration readiness_poll = 250ms;
constexpr Duration readiness_timeout = 10min;

template <class T>
Task<Result<>> all_succeed(Loop& loop, std::vector<Task<Result<T>>> tasks) {
  for (const Result<T>& done : co_await all_of(loop, std::move(tasks))) {
    if (!done) co_return std::unexpected(done.error());
  }
  co_return Result<>();
}

Result<> check_open(const std::optional<Machine>& destination, const Transfer& transfer) {
  if (!destination || destination->deleting()) {
    return fail(ErrorKind::conflict, "{} is going", transfer.to);
  }
  for (const api::Taint& taint : destination->taints()) {
    if (taint.effect != api::Effect::prefer_no_schedule &&
        !tolerates(transfer.pod->shape->tolerations, taint)) {
      return fail(ErrorKind::conflict, "{} now has the taint {}", transfer.to, taint.key);
    }
  }
  return {};
}

}  // namespace

Steps::Steps(Context& context, Fleet& fleet, Steering& steering, Usher& usher, History& history)
    : context_(context),
      fleet_(fleet),
      steering_(steering),
      usher_(usher),
      history_(history),
      scope_(context.loop) {}

Move Steps::start(engine::disruption::Step step) {
  for (Replacement& each : step.now.replacements) {
    const std::string name = new_claim_name(context_, *each.pool.pool);
    step.now.redirect(each.name, name);
    step.rest.redirect(each.name, name);
    each.name = name;
    fleet_.expect(name, each.pool.pool->meta.name);
  }
  UnderWay& started = under_way_.emplace_back(std::move(step.now));
  for (const Leaver& leaver : started.move.leavers) {
    started.machines.push_back(*fleet_.find(leaver.name));
  }
  for (const Leaver& leaver : step.rest.leavers) started.followers.push_back(leaver.name);
  started.summary = summarize(started.move, started.machines, step.rest);
  scope_.spawn(run(std::prev(under_way_.end())));
  return std::move(step.rest);
}

std::set<std::string> Steps::leavers() const {
  std::set<std::string> names;
  for (const UnderWay& step : under_way_) {
    for (const Leaver& leaver : step.move.leavers) names.insert(leaver.name);
  }
  return names;
}

std::set<std::string> Steps::destinations() const {
  std::set<std::string> names;
  for (const UnderWay& step : under_way_) {
    for (const Transfer& transfer : step.move.transfers) names.insert(transfer.to);
  }
  return names;
}

bool Steps::are_all_held() const {
  return std::ranges::all_of(under_way_, [](const UnderWay& step) {
    return step.held || (step.move.transfers.empty() && step.move.replacements.empty());
  });
}

Task<> Steps::clean_up(std::vector<Machine> machines) {
  const std::set<std::string> taken = leavers();
  std::vector<Task<Result<>>> work;
  for (const Machine& machine : machines) {
    if (Eligibility::applies_to(machine) && is_marked(machine) && !taken.contains(machine.name())) {
      work.push_back(unmark(context_, machine));
    }
  }
  if (work.empty()) co_return;
  const Result<> done = co_await all_succeed(context_.loop, std::move(work));
  if (!done) log::error("cannot lift the marks of a disruption", done.error());
}

Task<> Steps::run(std::list<UnderWay>::iterator step) {
  Result<> outcome = co_await prepare(*step);
  if (outcome) outcome = co_await remove(*step);
  for (const Machine& machine : step->machines) fleet_.release(machine.name());
  for (const Replacement& each : step->move.replacements) fleet_.stop_expecting(each.name);
  if (!outcome) roll_back(*step, outcome.error());
  under_way_.erase(step);
}

Task<Result<>> Steps::prepare(UnderWay& step) {
  Result<> outcome = co_await check_safe(step);
  if (!outcome) co_return outcome;
  report_start(context_, step.move, step.machines, step.summary, step.followers.size());
  std::vector<Task<Result<>>> marking;
  marking.reserve(step.machines.size());
  for (const Machine& machine : step.machines) {
    marking.push_back(mark(context_, machine, step.move.reason, step.summary));
  }
  outcome = co_await all_succeed(context_.loop, std::move(marking));
  const Instant settled = context_.loop.steady() + taint_settling;
  if (outcome) outcome = check_still_free(step);
  if (outcome) outcome = co_await launch(step);
  if (outcome) outcome = co_await await_destinations(step);
  if (!outcome) co_return outcome;
  if (std::exchange(step.launching, false)) {
    for (const Replacement& each : step.move.replacements) {
      history_.launch_succeeded(each.pool.pool->meta.name);
    }
  }

  co_await sleep(context_.loop, settled - context_.loop.steady());
  std::vector<Task<Result<>>> reading;
  reading.reserve(step.machines.size());
  for (const Machine& machine : step.machines) {
    reading.push_back(context_.cluster.pods.catch_up("spec.nodeName=" + machine.node->meta.name));
  }
  outcome = co_await all_succeed(context_.loop, std::move(reading));
  if (outcome) outcome = co_await check_safe(step);
  co_return outcome ? check_still_free(step) : outcome;
}

// The nodes are held only once the claims exist, or provisioning would launch for the same pods.
Task<Result<>> Steps::launch(UnderWay& step) {
  std::vector<Task<Result<api::ClaimPtr>>> creating;
  for (const Replacement& each : step.move.replacements) {
    step.launching = true;
    creating.push_back(create_claim(context_, each.pool.pool, each.node, each.name,
                                    lower_case(name_of(step.move.reason))));
  }
  const Result<> created = co_await all_succeed(context_.loop, std::move(creating));
  for (const Replacement& each : step.move.replacements) fleet_.stop_expecting(each.name);
  if (!created) co_return created;
  for (const Transfer& transfer : step.move.transfers) steering_.assign(*transfer.pod, transfer.to);
  for (const Machine& machine : step.machines) fleet_.hold(machine.name());
  step.held = true;
  for (const Replacement& each : step.move.replacements) {
    if (const api::ClaimPtr claim = context_.cluster.claims.named(each.name)) {
      context_.events.publish(*claim, {.reason = "DisruptionLaunching", .message = step.summary});
    }
  }
  co_return created;
}

Task<Result<>> Steps::await_destinations(const UnderWay& step) {
  std::set<std::string> awaited;
  for (const Transfer& transfer : step.move.transfers) awaited.insert(transfer.to);
  for (const Replacement& each : step.move.replacements) awaited.insert(each.name);
  const Instant deadline = context_.loop.steady() + readiness_timeout;
  while (true) {
    std::optional<Machine> unready;
    for (const std::string& name : awaited) {
      std::optional<Machine> machine = fleet_.find(name);
      if (!machine || machine->deleting()) {
        co_return fail(ErrorKind::no_capacity, "{} could not be launched, or has gone", name);
      }
      if (!machine->initialized() || !machine->node->ready() ||
          (machine->claim && !machine->claim->is(api::condition::initialized))) {
        unready = std::move(machine);
      }
    }
    if (!unready) co_return Result<>();
    if (context_.loop.steady() >= deadline) {
      co_return fail(ErrorKind::not_ready, "{} was not ready within {}", unready->name(),
                     format_duration(readiness_timeout));
    }
    if (unready->claim) {
      context_.events.publish(*unready->claim,
                              {.reason = "DisruptionWaitingReadiness",
                               .message = "No pod is evicted until this node is initialised"});
    }
    co_await sleep(context_.loop, readiness_poll);
  }
}

Task<Result<>> Steps::check_safe(const UnderWay& step) const {
  return context_.check_safe_to_remove(step.machines.front().claim);
}

// A PodDisruptionBudget that is only used up for now is left to pace the drain.
Result<> Steps::check_still_free(const UnderWay& step) const {
  const Eligibility eligibility(context_, fleet_, history_);
  const Move& move = step.move;
  std::set<std::string_view> planned;
  for (const Transfer& transfer : move.transfers) {
    planned.insert(transfer.pod->meta.uid);
    if (!step.held) continue;
    if (auto open = check_open(fleet_.find(transfer.to), transfer); !open) return open;
  }
  for (const Leaver& leaver : move.leavers) {
    const auto machine = fleet_.find(leaver.name);
    if (!machine || !machine->claim || !machine->node) continue;
    if (const auto found = eligibility.objection(*machine, move.reason); found && !found->passing) {
      return fail(ErrorKind::conflict, "{}", found->message);
    }
    if (move.reason == DisruptionReason::drifted) {
      if (machine->claim->is(api::condition::drifted)) continue;
      return fail(ErrorKind::conflict, "{} is no longer drifted", leaver.name);
    }
    if (move.reason == DisruptionReason::empty && eligibility.is_empty(*machine)) continue;
    if (move.reason == DisruptionReason::empty && fleet_.placeholders.any_on(leaver.name)) {
      return fail(ErrorKind::conflict, "a CapacityBuffer needs {}", leaver.name);
    }
    for (const api::PodPtr& pod : context_.cluster.pods_on(machine->node->meta.name)) {
      if (pod->reschedulable() && !planned.contains(pod->meta.uid)) {
        return fail(ErrorKind::conflict, "pod {} has arrived", pod->meta.key().text());
      }
    }
  }
  return {};
}

Task<Result<>> Steps::remove(const UnderWay& step) {
  usher_.escort(step.move);
  const kube::Event event{.reason = "DisruptionTerminating", .message = step.summary};
  std::vector<Task<Result<>>> removing;
  for (const Machine& machine : step.machines) {
    const api::ClaimPtr claim = context_.cluster.claims.named(machine.name());
    if (!claim || claim->meta.deleting()) continue;
    publish_on_both(context_, machine.name(), event);
    removing.push_back(
        context_.remove_claim(claim, lower_case(name_of(step.move.reason)), step.summary));
  }
  return all_succeed(context_.loop, std::move(removing));
}

// The next turn lifts the marks. A replacement that did come stays, as an empty node.
void Steps::roll_back(const UnderWay& step, const Error& cause) {
  report_roll_back(context_, step.move, step.summary, cause);
  for (const Transfer& transfer : step.move.transfers) steering_.unassign(*transfer.pod);
  // An empty node that a pod came to must stay empty for a while anyway.
  if (step.move.reason != DisruptionReason::empty || cause.kind != ErrorKind::conflict) {
    for (const Machine& machine : step.machines) history_.failed(machine.name(), cause.message);
  }
  for (const Replacement& each : step.move.replacements) {
    if (step.launching) history_.launch_failed(each.pool.pool->meta.name, cause.message);
  }
  for (const std::string& name : step.followers) history_.failed(name, cause.message);
}

}  // namespace tenon::control
