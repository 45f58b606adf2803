#include "control/lifecycle/evictor.hpp"

#include "api/keys.hpp"
#include "control/pod_rules.hpp"

namespace tenon::control {
namespace {

constexpr Backoff retry{.first = 100ms, .longest = 10s};

constexpr Metric eviction_requests{"karpenter_pods_eviction_requests_total",
                                   "Eviction requests, by the HTTP status of the reply."};
constexpr Metric pods_drained{"karpenter_pods_drained_total", "Pods that were evicted, by reason."};

kube::Event failed_draining(std::string_view cause) {
  return {.reason = "FailedDraining",
          .message = fmt::format("Failed to drain node: {}", cause),
          .warning = true};
}

}  // namespace

Evictor::Evictor(Context& context)
    : context_(context),
      queue_(context.loop,
             {.name = "eviction-queue",
              .kind = api::Pod::kind.name,
              .backoff = retry,
              .metrics = &context.metrics},
             std::bind_front(&Evictor::reconcile, this)) {
  queue_.start();
}

void Evictor::evict(const api::Pod& pod, std::string_view reason) {
  Request& request = requests_[pod.meta.key()];
  if (request.uid == pod.meta.uid) return;
  request = {.uid = pod.meta.uid, .reason = std::string(reason)};
  queue_.retry_now(pod.meta.key());
}

void Evictor::resume(const api::Pod& pod) {
  if (deferred_uids_.erase(pod.meta.uid) > 0) queue_.add(pod.meta.key());
}

bool Evictor::is_protected(const api::Pod& pod, const api::Node& node) {
  const api::Protection protection = announce_protection(context_, pod);
  if (!protection.in_force) return false;
  context_.events.publish(
      node,
      failed_draining(fmt::format(
          "pod {} has the annotation {}{}", pod.meta.key().text(), api::annotation::do_not_disrupt,
          protection.until ? " until " + format_time(*protection.until) : "")));
  return true;
}

Task<Result<kube::Next>> Evictor::reconcile(api::ObjectKey key) {
  const auto found = requests_.find(key);
  if (found == requests_.end()) co_return kube::Next::done();
  const api::PodPtr pod = context_.cluster.pods.find(key);
  const NodePtr node = pod ? context_.cluster.nodes.named(pod->node_name) : nullptr;
  if (!node || !node->meta.deleting() || pod->meta.uid != found->second.uid || !pod->active()) {
    requests_.erase(found);
    co_return kube::Next::done();
  }
  if (deferred_uids_.contains(pod->meta.uid)) co_return kube::Next::done();
  // A stale copy of the pod could lack an annotation that protects it.
  if (context_.cluster.problem() || is_protected(*pod, *node)) co_return kube::Next::after(1s);

  const Result<> evicted = co_await context_.kube.evict(key, pod->meta.uid);
  context_.metrics.count(eviction_requests, {{"code", evicted ? "200" : evicted.error().code}});
  Request& request = requests_.at(key);
  if (evicted) {
    context_.metrics.count(pods_drained, {{"reason", request.reason}});
    context_.events.publish(*pod,
                            {.reason = "Evicted", .message = "Evicted pod: " + request.reason});
  }
  if (evicted || failed_with(evicted, ErrorKind::not_found) ||
      failed_with(evicted, ErrorKind::conflict)) {
    // The request stays until the watch shows the pod going, so that it is not made twice.
    co_return kube::Next::after(retry.longest);
  }

  const Error& error = evicted.error();
  if (error.kind != ErrorKind::throttled &&
      !error.message.contains("more than one PodDisruptionBudget")) {
    co_return std::unexpected(error);
  }
  context_.events.publish(*node,
                          failed_draining(fmt::format("pod {}: {}", key.text(), error.message)));
  co_return kube::Next::after(retry.after(++request.refusals));
}

}  // namespace tenon::control
