#include "control/disruption/pod_activity.hpp"

namespace tenon::control {
namespace {

namespace condition = api::condition;

constexpr Duration write_interval = 10s;

bool runs_on_a_node(const api::PodPtr& pod) {
  return pod && !pod->node_name.empty() && pod->active();
}

}  // namespace

PodActivity::PodActivity(Context& context)
    : context_(context),
      queue_(context.loop,
             {.name = "nodeclaim.podevents",
              .kind = api::NodeClaim::kind.name,
              .metrics = &context.metrics},
             std::bind_front(&PodActivity::reconcile, this)) {
  Cluster& cluster = context.cluster;
  const auto add_all = [this] {
    for (const api::ClaimPtr& claim : context_.cluster.claims.all()) queue_.add(claim->meta.key());
  };
  // Pods that are there at the start are no event, so a restart does not begin the wait again.
  cluster.pods.on_change(std::bind_front(&PodActivity::on_pod, this));
  cluster.claims.on_change([this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    if (after) queue_.add(after->meta.key());
    if (!after) last_event_.erase(before->meta.name);
  });
  cluster.pools.on_change([add_all](const api::PoolPtr& before, const api::PoolPtr& after) {
    if (after && (!before || before->consolidate_after != after->consolidate_after)) add_all();
  });
  add_all();
  queue_.start();
}

void PodActivity::on_pod(const api::PodPtr& before, const api::PodPtr& after) {
  if (runs_on_a_node(before) == runs_on_a_node(after)) return;
  const api::Pod& pod = after ? *after : *before;
  const NodePtr node = pod.daemon() ? nullptr : context_.cluster.nodes.named(pod.node_name);
  if (const api::ClaimPtr claim = node ? context_.cluster.claim_of(*node) : nullptr) {
    last_event_[claim->meta.name] = context_.loop.now();
    queue_.add(claim->meta.key());
  }
}

Task<Result<kube::Next>> PodActivity::reconcile(api::ObjectKey key) {
  const api::ClaimPtr claim = context_.cluster.claims.find(key);
  if (!claim || !context_.manages(*claim) || claim->meta.deleting() ||
      !claim->is(condition::initialized)) {
    co_return kube::Next::done();
  }
  json::Object status;
  Time quiet_since = claim->last_pod_event.value_or(
      find_condition(claim->conditions, condition::initialized)->changed_at);
  if (const auto seen = last_event_.find(key.name); seen != last_event_.end()) {
    if (!claim->last_pod_event || seen->second >= *claim->last_pod_event + write_interval) {
      status["lastPodEventTime"] = format_time(seen->second);
    }
    quiet_since = std::max(quiet_since, seen->second);
  }

  const api::PoolPtr pool = context_.pool_of(*claim);
  std::optional<Duration> wait;
  if (pool && !pool->replicas && pool->consolidate_after) {
    wait = later(quiet_since, *pool->consolidate_after) - context_.loop.now();
  }
  const bool consolidatable = wait && *wait <= 0s;
  const auto edit = [consolidatable](api::ConditionEditor& conditions) {
    if (consolidatable) {
      conditions.set(condition::consolidatable, api::Status::yes);
    } else {
      conditions.remove(condition::consolidatable);
    }
  };
  const auto saved = co_await context_.update_status(claim, edit, std::move(status));
  if (!saved) co_return std::unexpected(saved.error());
  co_return wait && !consolidatable ? kube::Next::after(*wait) : kube::Next::done();
}

}  // namespace tenon::control
