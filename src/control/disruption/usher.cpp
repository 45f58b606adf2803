#include "control/disruption/usher.hpp"

#include "control/disruption/marks.hpp"
#include "control/pod_rules.hpp"

namespace tenon::control {
namespace {

// The least wait for kube-scheduler's watch to show a change of taints.
constexpr Duration taint_delay = 100ms;
// A turn ends when no pod has arrived for this long.
constexpr Duration patience = 1500ms;
// The same, while a successor is sure to come and only a busy control plane holds it up.
constexpr Duration patience_with_control_plane = 8s;
// No drain is held up for longer than this, however many destinations wait for their turn.
constexpr Duration longest_queue = 1min;
// A successor comes at the latest when its forerunner has gone, and may then wait for a node.
constexpr Duration longest_journey = 15min;
// Keeps the taints from one step to the next.
constexpr Duration linger = 20s;

std::string_view controller_of(const api::Pod& pod) {
  const auto owner = std::ranges::find(pod.meta.owners, true, &api::OwnerReference::controller);
  return owner == pod.meta.owners.end() ? std::string_view() : owner->uid;
}

}  // namespace

Usher::Usher(Context& context, Steering& steering, Evictor& evictor, History& history)
    : context_(context),
      steering_(steering),
      evictor_(evictor),
      history_(history),
      enabled_(context.settings.steering),
      changed_(context.loop),
      scope_(context.loop) {
  context.cluster.pods.on_change(std::bind_front(&Usher::on_pod, this));
  context.cluster.nodes.on_change([this](const NodePtr& before, const NodePtr& after) {
    if (before && after && after->meta.deleting() != before->meta.deleting()) changed_.notify();
  });
  context.cluster.claims.on_change([this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    if (!before && !journeys_.empty()) claim_numbers_[after->meta.name] = ++claims_seen_;
    if (!after) claim_numbers_.erase(before->meta.name);
  });
  scope_.spawn(run());
}

void Usher::reserve(std::set<std::string> machines) { reserved_ = std::move(machines); }

void Usher::escort(const engine::disruption::Move& step) {
  for (const auto& [pod, from, to] : step.transfers) {
    if (controller_of(*pod).empty() || !is_evictable(*pod)) continue;
    Journey& journey = journeys_.emplace_back(pod, to, context_.loop.now(), claims_seen_);
    // Waiting for a turn must not use up the time in which the pod can still be asked to go.
    const api::ClaimPtr claim = context_.cluster.claims.named(from);
    const auto limit = claim ? claim->spec.termination_grace_period : std::nullopt;
    const bool hurried = limit && *limit < pod->grace_period + 5 * longest_queue;
    // A drain turns to critical pods only when the rest have gone.
    if (enabled_ && !pod->critical() && !hurried) {
      evictor_.defer(*pod);
    } else {
      journey.stage = Journey::Stage::released;
    }
  }
  changed_.notify();
}

std::vector<engine::WaitingPod> Usher::in_transit() const {
  std::vector<engine::WaitingPod> pods;
  for (const Journey& journey : journeys_) {
    // A snapshot has a successor that waits, and a StatefulSet's pod until it has gone.
    const api::PodPtr now = context_.cluster.pods.find(journey.pod->meta.key());
    if (journey.stage >= Journey::Stage::evicted && !journey.waits &&
        !(now && now->meta.uid == journey.pod->meta.uid && now->reschedulable())) {
      pods.push_back({journey.pod, journey.to});
    }
  }
  return pods;
}

void Usher::on_pod(const api::PodPtr& before, const api::PodPtr& after) {
  if (journeys_.empty()) return;
  if (after && after->active()) {
    if (!before || before->node_name.empty()) on_successor(*after, !before);
    return;
  }
  const std::string& uid = (after ? after : before)->meta.uid;
  std::erase_if(journeys_, [&](Journey& journey) {
    if (journey.pod->meta.uid == uid && journey.stage < Journey::Stage::evicted) {
      release(journey);
      journey.stage = Journey::Stage::evicted;
      journey.began = context_.loop.now();
    }
    return journey.successor_uid == uid;
  });
}

void Usher::on_successor(const api::Pod& pod, bool is_new) {
  auto journey = std::ranges::find(journeys_, pod.meta.uid, &Journey::successor_uid);
  if (journey == journeys_.end() && is_new) {
    journey = std::ranges::find_if(journeys_, [&](const Journey& each) {
      return each.stage == Journey::Stage::evicted &&
             controller_of(*each.pod) == controller_of(pod);
    });
  }
  if (journey == journeys_.end()) return;
  journey->stage = Journey::Stage::followed;
  journey->successor_uid = pod.meta.uid;
  if (pod.node_name.empty()) {
    if (needs_capacity(pod) && !std::exchange(journey->waits, true)) {
      steering_.assign(pod, journey->to);
      changed_.notify();
    }
    return;
  }
  const NodePtr node = context_.cluster.nodes.named(pod.node_name);
  if (const api::ClaimPtr claim = node ? context_.cluster.claim_of(*node) : nullptr) {
    // The provisioner buys room for a pod whose place is taken even before that pod is evicted.
    const auto number = claim_numbers_.find(claim->meta.name);
    const bool bought = number != claim_numbers_.end() && number->second > journey->claims_before;
    history_.received(claim->meta.name,
                      !journey->waits || claim->meta.name == journey->to || !bought);
  }
  journeys_.erase(journey);
  changed_.notify();
}

void Usher::release(Journey& journey) {
  if (journey.stage != Journey::Stage::queued) return;
  journey.stage = Journey::Stage::released;
  evictor_.resume(*journey.pod);
}

void Usher::forget_overdue() {
  const Time now = context_.loop.now();
  std::erase_if(journeys_, [&](Journey& journey) {
    if (!enabled_ || now > journey.began + longest_queue) release(journey);
    // No successor has come, so its owner wants none.
    const bool unwanted = journey.stage == Journey::Stage::evicted &&
                          now > journey.began + longest_queue + journey.pod->grace_period;
    return unwanted || now > journey.began + longest_journey;
  });
}

Task<> Usher::run() {
  const auto is_next = [this](const Journey& journey) {
    if (journey.stage != Journey::Stage::queued) return false;
    const NodePtr node = context_.cluster.nodes.named(journey.pod->node_name);
    return !node || node->meta.deleting();
  };
  while (true) {
    forget_overdue();
    if (!journeys_.empty()) busy_until_ = context_.loop.steady() + linger;
    if (const auto next = std::ranges::find_if(journeys_, is_next); next != journeys_.end()) {
      co_await let_in(next->to);
      continue;
    }
    // Successors that come late, as a StatefulSet's do, find their nodes open.
    std::set<std::string> open;
    for (const Journey& journey : journeys_) {
      if (journey.stage != Journey::Stage::queued) open.insert(journey.to);
    }
    if (co_await taint_all_but(std::move(open))) {
      co_await sleep(context_.loop, taint_delay);
    } else {
      co_await changed_.wait_for(context_.loop.steady() < busy_until_ ? 1s : 5min);
    }
  }
}

Task<> Usher::let_in(std::string machine) {
  std::set<std::string> open;
  open.insert(machine);
  const Instant began = context_.loop.steady();
  if (co_await taint_all_but(std::move(open))) {
    // Where writes are slow, so are watches.
    co_await sleep(context_.loop,
                   std::clamp(context_.loop.steady() - began, taint_delay, patience));
  }
  std::set<std::string> awaited;
  for (Journey& journey : journeys_) {
    if (journey.to != machine || journey.stage != Journey::Stage::queued) continue;
    const NodePtr node = context_.cluster.nodes.named(journey.pod->node_name);
    if (node && !node->meta.deleting()) continue;
    release(journey);
    awaited.insert(journey.pod->meta.uid);
  }
  const auto on_the_way = [&] {
    return std::ranges::count_if(journeys_, [&](const Journey& journey) {
      return !journey.waits && awaited.contains(journey.pod->meta.uid);
    });
  };
  const auto has_prompt_successor = [&](const Journey& journey) {
    const bool is_replica = journey.pod->meta.owner("ReplicaSet") != nullptr;
    return !journey.waits && awaited.contains(journey.pod->meta.uid) &&
           journey.stage >= (is_replica ? Journey::Stage::evicted : Journey::Stage::followed);
  };
  Instant last_arrival = context_.loop.steady();
  for (auto left = on_the_way(); left > 0;) {
    const bool prompt = std::ranges::any_of(journeys_, has_prompt_successor);
    const Instant deadline = last_arrival + (prompt ? patience_with_control_plane : patience);
    if (context_.loop.steady() >= deadline) break;
    co_await changed_.wait_for(deadline - context_.loop.steady());
    if (const auto now_left = on_the_way(); now_left < std::exchange(left, now_left)) {
      last_arrival = context_.loop.steady();
    }
  }
}

// Plans live only in memory, so this is also the recovery from a crash.
Task<bool> Usher::taint_all_but(std::set<std::string> open) {
  std::set<std::string> wanted;
  if (enabled_ && context_.loop.steady() < busy_until_) {
    wanted = reserved_;
    for (const Journey& journey : journeys_) wanted.insert(journey.to);
  }
  std::vector<Task<Result<>>> writes;
  for (const NodePtr& node : context_.cluster.nodes.all()) {
    const bool has_it = has_taint(node->taints, steering_taint());
    if (node->meta.deleting() || (!has_it && wanted.empty())) continue;
    const api::ClaimPtr claim = context_.cluster.claim_of(*node);
    const bool wants_it = claim && node->initialized() && wanted.contains(claim->meta.name) &&
                          !open.contains(claim->meta.name);
    if (has_it == wants_it) continue;
    writes.push_back(set_taint(context_, node->meta.name, steering_taint(), wants_it));
  }
  if (writes.empty()) co_return false;
  for (const Result<>& written : co_await all_of(context_.loop, std::move(writes))) {
    if (written || failed_with(written, ErrorKind::not_found)) continue;
    log::error("cannot change a node's steering taint", written.error());
    co_await sleep(context_.loop, context_.cluster.problem() || journeys_.empty() ? 10s : 1s);
    break;
  }
  co_return true;
}

Task<> Usher::withdraw() {
  enabled_ = false;
  co_await taint_all_but({});
}

}  // namespace tenon::control
