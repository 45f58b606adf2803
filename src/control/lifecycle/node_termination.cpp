#include "control/lifecycle/node_termination.hpp"

#include <array>
#include <set>

#include <fmt/ranges.h>

#include "api/keys.hpp"
#include "control/lifecycle/drain.hpp"
#include "control/lifecycle/steps.hpp"
#include "control/machine.hpp"
#include "control/metrics/cloud_calls.hpp"

namespace tenon::control {
namespace {

using api::Status;
using kube::Next;
namespace condition = api::condition;

constexpr Duration drain_poll = 1s;
// Catches pods that were bound just as the taint landed.
constexpr Duration minimum_drain = 5s;

constexpr auto lifetime_buckets = [] {
  auto bounds = std::to_array<double>(
      {0.25, 0.5, 0.75, 1, 2, 4, 6, 8, 10, 12, 16, 20, 24, 48, 72, 120, 240, 360, 480, 600, 720});
  for (double& hours : bounds) hours *= 3600;
  return bounds;
}();

constexpr Metric nodes_drained{"karpenter_nodes_drained_total", "Nodes whose drain has ended."};
constexpr Metric node_termination_duration{"karpenter_nodes_termination_duration_seconds",
                                           "From a Node's deletion until it is gone."};
constexpr Metric nodes_terminated{"karpenter_nodes_terminated_total", "Nodes that were removed."};
constexpr Metric node_lifetime{"karpenter_nodes_lifetime_duration_seconds",
                               "From a Node's creation until it is gone.", lifetime_buckets};

Result<std::optional<Time>> deadline_of(const api::ClaimPtr& claim) {
  const auto text = claim ? api::lookup(claim->meta.annotations, api::annotation::termination_time)
                          : std::nullopt;
  if (!text) return std::nullopt;
  if (const auto time = parse_time(*text)) return time;
  return fail(ErrorKind::invalid,
              "annotation {} of NodeClaim {} is {:?}; make it an RFC 3339 time or remove it",
              api::annotation::termination_time, claim->meta.name, *text);
}

// Volumes of pods that the drain leaves behind never detach, and are not waited for.
std::vector<std::string> attached_volumes(const Cluster& cluster, const api::Node& node, Time now) {
  std::set<std::string> staying;
  for (const api::PodPtr& pod : cluster.pods_on(node.meta.name)) {
    if (pod->terminal() || is_awaited(*pod, now)) continue;
    for (const std::string& name : pod->shape->volume_claims) {
      if (const auto claim = cluster.volume_claims.find({pod->meta.ns, name}))
        staying.insert(claim->volume_name);
    }
  }
  std::vector<std::string> attached;
  for (const auto& attachment : cluster.attachments.all()) {
    const std::string& volume = attachment->volume_name;
    if (attachment->node_name == node.meta.name && !volume.empty() && !staying.contains(volume)) {
      attached.push_back(volume);
    }
  }
  return attached;
}

template <class T>
Result<bool> then(const Result<T>& written, bool complete) {
  return written.transform([complete](const auto&...) { return complete; });
}

}  // namespace

NodeTermination::NodeTermination(Context& context)
    : context_(context),
      evictor_(context),
      queue_(context.loop,
             {.name = "node.termination",
              .kind = api::Node::kind.name,
              .concurrency = 500,
              .metrics = &context.metrics},
             std::bind_front(&NodeTermination::reconcile, this)) {
  context.cluster.nodes.on_change([this](const NodePtr& before, const NodePtr& after) {
    if (after && after->meta.deleting() && !(before && before->meta.deleting()))
      queue_.add(after->meta.key());
    if (!after && before->meta.deleting() && context_.manages(*before)) record_termination(*before);
  });
  context.cluster.claims.on_change([this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    if (before && after && after->is(condition::drained) && !before->is(condition::drained) &&
        context_.manages(*after)) {
      context_.metrics.count(nodes_drained, {{"nodepool", std::string(after->pool_name())}});
    }
  });
  for (const NodePtr& node : context.cluster.nodes.all()) {
    if (node->meta.deleting()) queue_.add(node->meta.key());
  }
  queue_.start();
}

Task<Result<Next>> NodeTermination::reconcile(api::ObjectKey key) {
  const Cluster& cluster = context_.cluster;
  const NodePtr node = cluster.nodes.find(key);
  if (!node || !node->meta.deleting() || !node->meta.has_finalizer(api::termination_finalizer)) {
    co_return Next::done();
  }
  const api::ClaimPtr claim = cluster.claim_of(*node);
  if (!context_.manages(*node) && !(claim && context_.manages(*claim))) co_return Next::done();
  // A stale list of pods could make a busy node look drained.
  if (cluster.problem()) co_return Next::after(drain_poll);
  const auto deadline = deadline_of(claim);
  if (!deadline) co_return std::unexpected(deadline.error());

  if (claim && !claim->meta.deleting()) {
    const Result<> removed = co_await context_.cluster.claims.remove(claim->meta);
    if (!removed) co_return std::unexpected(removed.error());
  }
  if (!node->ready()) {
    const auto exists = co_await metered(context_, {"node.termination", "Get"},
                                         context_.cloud.exists(node->provider_id));
    if (exists && !*exists) co_return co_await release(key);
  }

  const Leaving leaving{node, claim, *deadline};
  Result<bool> complete = co_await fence_off(leaving);
  if (complete.value_or(false)) complete = co_await drain(leaving);
  if (complete.value_or(false)) complete = co_await await_volumes(leaving);
  if (!complete) co_return std::unexpected(complete.error());
  if (!*complete) co_return Next::after(drain_poll);
  if (claim) {
    const auto termination = co_await terminate_instance(context_, claim);
    if (!termination) co_return std::unexpected(termination.error());
    if (*termination == Termination::under_way) co_return Next::after(instance_poll);
  }
  co_return co_await release(key);
}

Task<Result<bool>> NodeTermination::fence_off(Leaving leaving) {
  const api::Node& node = *leaving.node;
  if (has_taint(node.taints, api::disrupted_taint()) &&
      node.meta.labels.contains(api::label::exclude_from_load_balancers)) {
    co_return true;
  }
  kube::Patch patch = taint_patch(node, api::disrupted_taint(), true);
  patch.body["metadata"] = json::Object{
      {"labels", json::Object{{api::label::exclude_from_load_balancers, "karpenter"}}}};
  co_return then(co_await context_.cluster.nodes.patch(node.meta.key(), std::move(patch)), true);
}

Task<Result<bool>> NodeTermination::drain(Leaving leaving) {
  const auto& [node, claim, deadline] = leaving;
  const Time now = context_.loop.now();
  const DrainStep step = next_drain_step(context_.cluster.pods_on(node->meta.name), deadline, now);

  const api::Condition* const why =
      claim ? find_condition(claim->conditions, condition::disruption_reason) : nullptr;
  for (const api::PodPtr& pod : step.evict) {
    evictor_.evict(*pod, why == nullptr ? "Forceful Termination" : why->reason);
  }
  for (const auto& [pod, grace_seconds] : step.remove) {
    const auto removed = co_await context_.kube.remove(
        api::Pod::kind, pod->meta.key(), {.uid = pod->meta.uid, .grace_seconds = grace_seconds});
    if (removed) {
      context_.events.publish(
          *pod, {.reason = "Disrupted",
                 .message =
                     fmt::format("Deleted with {}s of grace, because node {} must be drained by {}",
                                 grace_seconds, node->meta.name, format_time(*deadline))});
    } else if (removed.error().kind != ErrorKind::not_found &&
               removed.error().kind != ErrorKind::conflict) {
      log::error("cannot delete a pod at the drain's deadline", removed.error(),
                 {{"Pod", log::named(pod->meta.name, pod->meta.ns)}});
    }
  }

  const api::Condition* const drained =
      claim ? find_condition(claim->conditions, condition::drained) : nullptr;
  const Time began = drained != nullptr ? drained->changed_at
                     : claim            ? now
                                        : *node->meta.deleted_at;
  const bool was_drained = drained != nullptr && drained->status == Status::yes;
  const bool complete = step.awaited == 0 && (was_drained || now >= began + minimum_drain);
  if (complete && !was_drained) {
    const Result<> read =
        co_await context_.cluster.pods.catch_up("spec.nodeName=" + node->meta.name);
    if (!read) co_return std::unexpected(read.error());
    const auto pods = context_.cluster.pods_on(node->meta.name);
    if (next_drain_step(pods, deadline, now).awaited > 0) co_return false;
  }
  if (!claim || (was_drained && !complete)) co_return complete;
  co_return then(co_await context_.set_condition(claim, condition::drained,
                                                 complete ? Status::yes : Status::unknown,
                                                 complete ? "" : "Draining"),
                 complete);
}

Task<Result<bool>> NodeTermination::await_volumes(Leaving leaving) {
  const auto& [node, claim, deadline] = leaving;
  const Time now = context_.loop.now();
  const std::vector<std::string> volumes = attached_volumes(context_.cluster, *node, now);
  const bool waiting = !volumes.empty() && !(deadline && now > *deadline);
  const std::string message =
      volumes.empty() ? "" : fmt::format("Still attached: {}", fmt::join(volumes, ", "));
  if (waiting)
    context_.events.publish(*node, {.reason = "AwaitingVolumeDetachment", .message = message});
  if (!claim) co_return !waiting;

  const auto [status, reason] = volumes.empty() ? std::pair(Status::yes, "")
                                : waiting ? std::pair(Status::unknown, "AwaitingVolumeDetachment")
                                          : std::pair(Status::no, "TerminationGracePeriodElapsed");
  co_return then(
      co_await context_.set_condition(claim, condition::volumes_detached, status, reason, message),
      !waiting);
}

Task<Result<Next>> NodeTermination::release(api::ObjectKey key) {
  const NodePtr node = context_.cluster.nodes.find(key);
  if (!node || !node->meta.deleting()) co_return Next::done();
  const auto released = co_await context_.cluster.nodes.patch(
      key, kube::remove_finalizer(node->meta, api::termination_finalizer));
  co_return released.transform([](const NodePtr&) { return Next::done(); });
}

void NodeTermination::record_termination(const api::Node& node) {
  const std::string pool(api::value_of(node.meta.labels, api::label::node_pool));
  context_.metrics.count(
      nodes_terminated, {{"nodepool", pool},
                         {"zone", std::string(api::value_of(node.meta.labels, api::label::zone))}});
  context_.metrics.observe(node_lifetime, {{"nodepool", pool}},
                           seconds(context_.loop.now() - node.meta.created_at));
  context_.metrics.summarize(node_termination_duration, {{"nodepool", pool}},
                             seconds(context_.loop.now() - *node.meta.deleted_at));
  log::info("deleted node", {{"Node", log::named(node.meta.name)}});
}

}  // namespace tenon::control
