#include "control/disruption/changes.hpp"

#include <ranges>

#include "control/machine.hpp"

namespace tenon::control {
namespace {

template <class T, class Differ>
void watch_for(kube::Informer<T>& informer, const std::function<void()>& listener, Differ differ) {
  informer.on_change([=](const auto& before, const auto& after) {
    if (!before || !after || differ(*before, *after)) listener();
  });
}

bool is_heeded(const api::Taint& taint) { return !taint.same_as(steering_taint()); }

}  // namespace

void on_relevant_change(Context& context, std::function<void()> listener) {
  Cluster& cluster = context.cluster;
  // A pod that waits changes nothing until it has a node.
  cluster.pods.on_change([listener](const api::PodPtr& before, const api::PodPtr& after) {
    const auto is_bound = [](const api::PodPtr& pod) { return pod && !pod->node_name.empty(); };
    if (!is_bound(before) && !is_bound(after)) return;
    if (is_bound(before) != is_bound(after) || before->active() != after->active() ||
        before->shape != after->shape || before->not_ready != after->not_ready ||
        before->started_at != after->started_at ||
        before->meta.annotations != after->meta.annotations) {
      listener();
    }
  });
  watch_for(cluster.nodes, listener, [](const api::Node& before, const api::Node& after) {
    return before.ready() != after.ready() || before.meta.labels != after.meta.labels ||
           before.meta.annotations != after.meta.annotations ||
           before.allocatable != after.allocatable ||
           !std::ranges::equal(before.taints | std::views::filter(is_heeded),
                               after.taints | std::views::filter(is_heeded));
  });
  watch_for(cluster.claims, listener,
            [](const api::NodeClaim& before, const api::NodeClaim& after) {
              return before.is(api::condition::consolidatable) !=
                         after.is(api::condition::consolidatable) ||
                     before.is(api::condition::drifted) != after.is(api::condition::drifted);
            });
  watch_for(cluster.pools, listener, [](const api::NodePool& before, const api::NodePool& after) {
    return before.meta.generation != after.meta.generation ||
           before.meta.annotations != after.meta.annotations ||
           before.conditions != after.conditions;
  });
  watch_for(cluster.pod_budgets, listener, [](const auto& before, const auto& after) {
    return before.meta.generation != after.meta.generation ||
           (before.disruptions_allowed > 0) != (after.disruptions_allowed > 0);
  });
  watch_for(cluster.daemon_sets, listener,
            [](const auto& before, const auto& after) { return *before.shape != *after.shape; });
  cluster.overlaid.on_change(listener);
  context.cloud.on_change(std::move(listener));
}

}  // namespace tenon::control
