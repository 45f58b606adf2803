#include "control/provision/steering.hpp"

namespace tenon::control {
namespace {

// The scheduler clears a nomination whenever it tries the pod in vain, as it does until the node
// is ready. A pod that will never fit must not cost requests for ever.
constexpr int max_nominations = 40;
constexpr int prompt_nominations = 8;
constexpr Backoff rest{.first = 100ms, .longest = 5s};
constexpr Duration max_preparation = 12s;
constexpr Duration arrival_gap = 1s;
constexpr Duration landing_gap = 3s;
constexpr Duration longest_landing = 30s;
// Two seconds' work for a healthy scheduler.
constexpr std::size_t long_queue = 200;

}  // namespace

bool needs_capacity(const api::Pod& pod) {
  return pod.unschedulable && pod.node_name.empty() && pod.active() && !pod.daemon() &&
         !pod.mirror() && (pod.nominated_node.empty() || pod.steered);
}

Steering::Steering(Context& context, Fleet& fleet)
    : context_(context),
      fleet_(fleet),
      enabled_(context.settings.steering),
      queue_(context.loop,
             {.name = "steering", .kind = api::Pod::kind.name, .metrics = &context.metrics},
             std::bind_front(&Steering::reconcile, this)) {
  Cluster& cluster = context.cluster;
  cluster.pods.on_change(std::bind_front(&Steering::on_pod, this));
  cluster.claims.on_change([this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    if (!before) return;
    if (!after || after->is(api::condition::registered)) opening_.erase(before->meta.name);
    if (!after || after->meta.deleting()) revisit(before->meta.name);
  });
  cluster.nodes.on_change([this](const NodePtr& before, const NodePtr& after) {
    if (!before || (after && after->taints == before->taints)) return;
    const api::ClaimPtr claim = context_.cluster.claim_of(*before);
    revisit(claim ? claim->meta.name : before->meta.name);
  });

  if (context.settings.dry_run) return;
  // A predecessor's nominations are its plan. Those that lead nowhere are cleared.
  for (const api::PodPtr& pod : cluster.pods_on("")) {
    if (!pod->steered) continue;
    const NodePtr node = cluster.nodes.named(pod->nominated_node);
    if (const api::ClaimPtr claim = node ? cluster.claim_of(*node) : nullptr) {
      assign(*pod, claim->meta.name);
    }
    queue_.add(pod->meta.key());
  }
  queue_.start();
}

void Steering::assign(const api::Pod& pod, const std::string& machine) {
  if (pod.placeholder) return fleet_.placeholders.seat(pod, machine);
  if (machine_of(pod) == machine) return;
  forget(pod.meta.uid);
  displaced_at_.erase(pod.meta.uid);
  by_pod_uid_[pod.meta.uid] = {.pod = pod.meta.key(), .machine = machine};
  pod_uids_by_machine_[machine].insert(pod.meta.uid);
  queue_.add(pod.meta.key());
}

void Steering::unassign(const api::Pod& pod) {
  if (pod.placeholder) return fleet_.placeholders.seat(pod, "");
  forget(pod.meta.uid);
  if (pod.steered) queue_.add(pod.meta.key());
}

std::string Steering::machine_of(const api::Pod& pod) const {
  const auto found = by_pod_uid_.find(pod.meta.uid);
  return found == by_pod_uid_.end() ? "" : found->second.machine;
}

bool Steering::postpone(std::span<const api::PodPtr> pods) {
  const Instant now = context_.loop.steady();
  const auto can_wait = [&](const api::PodPtr& pod) {
    if (const auto since = displaced_at_.find(pod->meta.uid); since != displaced_at_.end()) {
      return now < since->second + longest_landing;
    }
    const auto planned = fleet_.find(machine_of(*pod));
    return pod->node_name.empty() && planned && planned->node && !planned->deleting();
  };
  if (!last_landing_ || now >= *last_landing_ + landing_gap || !std::ranges::all_of(pods, can_wait))
    return false;
  for (const api::PodPtr& pod : pods) {
    unassign(*pod);
    displaced_at_.try_emplace(pod->meta.uid, now);
  }
  after_landing_ = context_.loop.after(*last_landing_ + landing_gap - now,
                                       [this, pod = pods.front()] { on_stray_(*pod); });
  return true;
}

void Steering::forget(const std::string& uid) {
  const auto assignment = by_pod_uid_.extract(uid);
  if (!assignment) return;
  const auto entry = pod_uids_by_machine_.find(assignment.mapped().machine);
  entry->second.erase(uid);
  if (entry->second.empty()) pod_uids_by_machine_.erase(entry);
}

void Steering::on_pod(const api::PodPtr& before, const api::PodPtr& after) {
  if (!before) return;
  const std::string machine = machine_of(*before);
  const bool bound = after && !after->node_name.empty() && before->node_name.empty();
  if (!after || bound || after->terminal()) {
    forget(before->meta.uid);
    displaced_at_.erase(before->meta.uid);
  }
  if (!after || (machine.empty() && !after->steered)) return;

  if (bound) {
    last_landing_ = context_.loop.steady();
    look_for_backlog();
    if (!after->shape->spread.empty()) revisit(machine);
    const auto planned = fleet_.find(machine);
    if (!planned || !planned->node || planned->node->meta.name != after->node_name)
      on_stray_(*after);
  } else if (after->node_name.empty()) {
    queue_.add(after->meta.key());
  }
}

// Only a landing calls this: pods that wait while none lands are stuck, and are not a queue.
void Steering::look_for_backlog() {
  const Instant now = context_.loop.steady();
  if (by_pod_uid_.size() < long_queue || (backlog_counted_at_ && now < *backlog_counted_at_ + 1s))
    return;
  backlog_counted_at_ = now;
  std::size_t queued = 0;
  for (const auto& [name, uids] : pod_uids_by_machine_) {
    const auto machine = fleet_.find(name);
    if (machine && machine->initialized()) queued += uids.size();
    if (queued >= long_queue) return fleet_.mark_backlog();
  }
}

void Steering::revisit(const std::string& machine) {
  const auto found = pod_uids_by_machine_.find(machine);
  if (found == pod_uids_by_machine_.end()) return;
  for (const std::string& uid : found->second) queue_.add(by_pod_uid_.at(uid).pod);
}

// The scheduler counts the pods that are nominated to a node as if they ran there. Too many of one
// spread group would look like skew and block each other, so they are nominated in turn.
bool Steering::has_its_turn(const api::Pod& pod, const std::string& machine) const {
  for (const api::SpreadConstraint& spread : pod.shape->spread) {
    if (!spread.required || !spread.selector || !spread.selector->matches(pod.shape->labels))
      continue;
    int ahead = 0;
    for (const std::string& uid : pod_uids_by_machine_.at(machine)) {
      if (uid == pod.meta.uid) break;
      const api::PodPtr other = context_.cluster.pods.find(by_pod_uid_.at(uid).pod);
      if (other && needs_capacity(*other) && other->meta.ns == pod.meta.ns &&
          spread.selector->matches(other->shape->labels) && ++ahead == spread.max_skew) {
        return false;
      }
    }
  }
  return true;
}

std::string Steering::wanted_nomination(const api::Pod& pod) {
  const auto machine = enabled_ ? fleet_.find(machine_of(pod)) : std::nullopt;
  if (!machine || !machine->node || machine->deleting()) return {};
  const bool open =
      !machine->claim || machine->node->registered() || opening_.contains(machine->name());
  return open && has_its_turn(pod, machine->name()) ? machine->node->meta.name : "";
}

Task<Result<kube::Next>> Steering::reconcile(api::ObjectKey key) {
  const api::PodPtr pod = context_.cluster.pods.find(key);
  if (!pod || !needs_capacity(*pod)) co_return kube::Next::done();
  const std::string node = wanted_nomination(*pod);
  if (node == pod->nominated_node) co_return kube::Next::done();

  if (!node.empty()) {
    Assignment& assignment = by_pod_uid_.at(pod->meta.uid);
    const Instant now = context_.loop.steady();
    if (assignment.nominations >= max_nominations) co_return kube::Next::done();
    if (now < assignment.rest_until) co_return kube::Next::after(assignment.rest_until - now);
    if (++assignment.nominations > prompt_nominations) {
      assignment.rest_until = now + rest.after(assignment.nominations - prompt_nominations);
    }
  }
  co_return (co_await nominate(pod, node)).transform(kube::Next::done);
}

Task<Result<>> Steering::nominate(api::PodPtr pod, std::string node) {
  // The version guards a nomination that preemption has made since we looked.
  const json::Value value = node.empty() ? json::Value() : json::Value(node);
  const auto saved = co_await context_.cluster.pods.patch(
      pod->meta.key(), kube::status_patch(pod->meta, {{"nominatedNodeName", value}}));
  if (saved) co_return Result<>();
  if (saved.error().code != "403") co_return std::unexpected(saved.error());
  if (std::exchange(enabled_, false)) {
    log::error("steering is off; grant patch on pods/status and restart for tighter packing",
               saved.error());
  }
  co_return Result<>();
}

Task<> Steering::wait_while(std::function<bool()> waiting, Instant deadline) {
  while (enabled_ && context_.loop.steady() < deadline && waiting()) {
    // Every node on its way may be waiting here.
    const auto nodes = static_cast<std::int64_t>(pod_uids_by_machine_.size());
    co_await sleep(context_.loop, std::clamp<Duration>(nodes * 500us, 20ms, 250ms));
  }
}

// Each node that opens makes the scheduler try every pending pod. Those whose own node is still
// closed lose their nomination or take others' room, so nodes that arrive together open together.
Task<> Steering::prepare(std::string machine) {
  if (!pod_uids_by_machine_.contains(machine)) co_return;
  const Loop& loop = context_.loop;
  const Instant deadline = loop.steady() + max_preparation;

  // A Ready node's other taints go at once, and ours should be the last.
  const auto is_shedding_taints = [&] {
    const auto found = fleet_.find(machine);
    return found && found->node && found->node->ready() &&
           std::ranges::any_of(found->node->taints, [](const api::Taint& taint) {
             return is_ephemeral(taint) && !taint.same_as(api::unregistered_taint());
           });
  };
  co_await wait_while(is_shedding_taints, deadline - max_preparation * 3 / 4);
  last_arrival_ = loop.steady();
  const auto more_may_come = [&] {
    return pod_uids_by_machine_.size() > 1 && loop.steady() < last_arrival_ + arrival_gap;
  };
  co_await wait_while(more_may_come, deadline - max_preparation / 2);

  opening_.insert(machine);
  revisit(machine);
  const auto lacks_nomination = [this](const std::string& uid) {
    const api::PodPtr pod = context_.cluster.pods.find(by_pod_uid_.at(uid).pod);
    return pod && needs_capacity(*pod) && pod->nominated_node != wanted_nomination(*pod);
  };
  const auto is_nominating = [&] {
    const auto found = pod_uids_by_machine_.find(machine);
    return found != pod_uids_by_machine_.end() &&
           std::ranges::any_of(found->second, lacks_nomination);
  };
  ++nominating_;
  co_await wait_while(is_nominating, deadline);
  --nominating_;
  co_await wait_while([this] { return nominating_ > 0; }, deadline);
}

Task<> Steering::withdraw() {
  enabled_ = false;
  std::vector<Task<Result<>>> clearing;
  for (const api::PodPtr& pod : context_.cluster.pods_on("")) {
    if (pod->steered) clearing.push_back(nominate(pod, ""));
  }
  co_await all_of(context_.loop, std::move(clearing));
}

}  // namespace tenon::control
