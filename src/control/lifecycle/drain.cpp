#include "control/lifecycle/drain.hpp"

#include <algorithm>

namespace tenon::control {
namespace {

// A pod's deletion time already includes its grace period. Later than this, its kubelet is dead.
constexpr Duration stuck_after = 1min;

int tier_of(const api::Pod& pod) { return (pod.critical() ? 2 : 0) + (pod.daemon() ? 1 : 0); }

bool would_miss(const api::Pod& pod, Time deadline, Time now) {
  if (!pod.meta.deleting()) return now + pod.grace_period > deadline;
  // Stored times are whole seconds, and no grace is shorter than one.
  return *pod.meta.deleted_at > std::max(deadline, now + 1s) + 1s;
}

}  // namespace

bool is_awaited(const api::Pod& pod, Time now) {
  const bool stuck = pod.meta.deleting() && now > *pod.meta.deleted_at + stuck_after;
  return !pod.terminal() && !pod.mirror() && !stuck &&
         !tolerates(pod.shape->tolerations, api::disrupted_taint());
}

DrainStep next_drain_step(std::span<const api::PodPtr> pods, std::optional<Time> deadline,
                          Time now) {
  std::vector<api::PodPtr> awaited;
  int first_tier = 3;
  for (const api::PodPtr& pod : pods) {
    if (!is_awaited(*pod, now)) continue;
    awaited.push_back(pod);
    first_tier = std::min(first_tier, tier_of(*pod));
  }

  DrainStep step{.awaited = awaited.size()};
  for (const api::PodPtr& pod : awaited) {
    if (deadline && would_miss(*pod, *deadline, now)) {
      // A grace of zero would free the pod's name while its containers may still run.
      step.remove.push_back({pod, std::max<std::int64_t>((*deadline - now) / 1s, 1)});
    } else if (tier_of(*pod) == first_tier && !pod->meta.deleting()) {
      step.evict.push_back(pod);
    }
  }
  return step;
}

}  // namespace tenon::control
