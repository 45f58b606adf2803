#include "control/metrics/pod_timings.hpp"

#include <ranges>

#include "control/provision/steering.hpp"

namespace tenon::control {
namespace {

constexpr Metric startup_duration{"karpenter_pods_startup_duration_seconds",
                                  "From a pod's creation until it runs."};
constexpr Metric bound_duration{"karpenter_pods_bound_duration_seconds",
                                "From a pod's creation until it is bound."};
constexpr Metric planned_startup_duration{"karpenter_pods_provisioning_startup_duration_seconds",
                                          "From a pod's first place in a plan until it runs."};
constexpr Metric planned_bound_duration{"karpenter_pods_provisioning_bound_duration_seconds",
                                        "From a pod's first place in a plan until it is bound."};
constexpr Metric decision_duration{"karpenter_pods_scheduling_decision_duration_seconds",
                                   "From seeing an unschedulable pod until its first plan."};
constexpr Metric unstarted_time{"karpenter_pods_unstarted_time_seconds",
                                "The age of a pod that does not run yet."};
constexpr Metric unbound_time{"karpenter_pods_unbound_time_seconds",
                              "The age of a pod that is not bound yet."};
constexpr Metric planned_unstarted_time{"karpenter_pods_provisioning_unstarted_time_seconds",
                                        "How long a pod has had a place in a plan, and not run."};
constexpr Metric planned_unbound_time{"karpenter_pods_provisioning_unbound_time_seconds",
                                      "How long a pod has had a place in a plan, and no node."};
constexpr Metric undecided_time{"karpenter_pods_provisioning_scheduling_undecided_time_seconds",
                                "How long an unschedulable pod has waited for its first plan."};

}  // namespace

PodTimings::PodTimings(Context& context) : context_(context) {
  if (!context.settings.observe_objects) return;
  for (const api::PodPtr& pod : context.cluster.pods.all()) on_pod(nullptr, pod);
  context.cluster.pods.on_change(std::bind_front(&PodTimings::on_pod, this));
}

void PodTimings::on_pod(const api::PodPtr& before, const api::PodPtr& after) {
  const Time now = context_.loop.now();
  const auto known = before ? by_uid_.find(before->meta.uid) : by_uid_.end();
  if (after && known != by_uid_.end()) {
    Metrics& metrics = context_.metrics;
    const std::optional<Time> placed_at = known->second.placed_at;
    const double age = seconds(now - after->meta.created_at);
    if (before->node_name.empty() && !after->node_name.empty()) {
      metrics.observe(bound_duration, {}, age);
      if (placed_at) metrics.observe(planned_bound_duration, {}, seconds(now - *placed_at));
    }
    if (after->phase == api::Pod::Phase::running) {
      metrics.summarize(startup_duration, {}, age);
      if (placed_at) metrics.observe(planned_startup_duration, {}, seconds(now - *placed_at));
    }
  }
  if (!after || after->phase != api::Pod::Phase::pending) {
    if (known != by_uid_.end()) by_uid_.erase(known);
    return;
  }
  Journey& journey = by_uid_[after->meta.uid];
  journey.pod = after;
  if (!journey.noticed_at && needs_capacity(*after)) journey.noticed_at = now;
}

void PodTimings::decided(const api::Pod& pod, bool placed) {
  const auto known = by_uid_.find(pod.meta.uid);
  if (known == by_uid_.end() || !known->second.noticed_at) return;
  Journey& journey = known->second;
  const Time now = context_.loop.now();
  if (!std::exchange(journey.decided, true)) {
    context_.metrics.observe(decision_duration, {}, seconds(now - *journey.noticed_at));
  }
  journey.placed_at = placed ? journey.placed_at.value_or(now) : std::optional<Time>();
}

std::vector<GaugeTable> PodTimings::tables() const {
  using Since = std::optional<Time>;
  const auto all =
      std::make_shared<const std::vector<Journey>>(std::from_range, std::views::values(by_uid_));
  const Time now = context_.loop.now();
  const auto table = [&](const Metric& gauge, bool only_unbound, Since (*since)(const Journey&)) {
    return GaugeTable{gauge, all->size(), [=](std::size_t row, const GaugeTable::Set& set) {
                        const api::Pod& pod = *(*all)[row].pod;
                        const Since began = since((*all)[row]);
                        if (!began || (only_unbound && !pod.node_name.empty())) return;
                        set(LabelText().add("name", pod.meta.name).add("namespace", pod.meta.ns),
                            seconds(now - *began));
                      }};
  };
  const auto created = [](const Journey& each) -> Since { return each.pod->meta.created_at; };
  const auto placed = [](const Journey& each) { return each.placed_at; };
  const auto noticed = [](const Journey& each) { return each.decided ? Since() : each.noticed_at; };
  return {table(unstarted_time, false, created), table(unbound_time, true, created),
          table(planned_unstarted_time, false, placed), table(planned_unbound_time, true, placed),
          table(undecided_time, true, noticed)};
}

}  // namespace tenon::control
