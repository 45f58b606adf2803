#pragma once

#include <memory>
#include <optional>
#include <string>

#include "api/metadata.hpp"
#include "api/pod_shape.hpp"

namespace tenon::api {

struct Pod {
  static constexpr Kind kind{"v1", "Pod", "pods"};
  enum class Phase { pending, running, succeeded, failed };

  Metadata meta;  // Labels are in `shape`. Only the annotations that Tenon reads are kept.
  std::shared_ptr<const PodShape> shape;
  std::string node_name;
  std::string nominated_node;
  Phase phase = Phase::pending;
  bool steered = false;        // `nominated_node` was set by Tenon, and not by preemption.
  bool unschedulable = false;  // kube-scheduler tried, and found no node.
  bool not_ready = false;      // Ready is False.
  bool ready = false;          // Ready is True.
  bool placeholder = false;  // It stands for room that a CapacityBuffer keeps, and is never stored.
  std::optional<Time> started_at;
  Duration grace_period = 30s;
  // Why the spec could not be read, if so. Such a pod is never planned for and holds its node.
  std::string unreadable;

  [[nodiscard]] bool terminal() const {
    return phase == Phase::succeeded || phase == Phase::failed;
  }
  [[nodiscard]] bool active() const { return !terminal() && !meta.deleting(); }
  [[nodiscard]] bool daemon() const;
  [[nodiscard]] bool mirror() const;
  [[nodiscard]] bool critical() const;
  // Whether it needs a place elsewhere when its node goes.
  [[nodiscard]] bool reschedulable() const;
};

using PodPtr = std::shared_ptr<const Pod>;

[[nodiscard]] Pod read_pod(Field object, PodShapes& shapes);
// As `read_pod`, but a spec that cannot be read only sets `unreadable`.
[[nodiscard]] Pod salvage_pod(Field object, PodShapes& shapes);

// What a pod's `karpenter.sh/do-not-disrupt` annotation means at one moment.
struct Protection {
  bool in_force = false;
  bool invalid = false;       // Neither `true` nor a positive duration.
  std::optional<Time> until;  // Set for a duration, once the pod has started.
};

[[nodiscard]] Protection protection_of(const Pod& pod, Time now);

struct DaemonSet {
  static constexpr Kind kind{"apps/v1", "DaemonSet", "daemonsets"};

  Metadata meta;
  // From the template, with the tolerations that the DaemonSet controller adds to every pod.
  std::shared_ptr<const PodShape> shape;
};

[[nodiscard]] DaemonSet read_daemon_set(Field object);

struct PodDisruptionBudget {
  static constexpr Kind kind{"policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"};

  Metadata meta;
  std::optional<Selector> selector;
  std::int64_t disruptions_allowed = 0;
  bool never_allows = false;  // `maxUnavailable: 0` or `minAvailable: 100%`.
  bool always_evicts_unhealthy = false;

  [[nodiscard]] bool covers(const Pod& pod) const;
};

[[nodiscard]] PodDisruptionBudget read_pod_disruption_budget(Field object);

struct Namespace {
  static constexpr Kind kind{"v1", "Namespace", "namespaces"};

  Metadata meta;
};

[[nodiscard]] Namespace read_namespace(Field object);

}  // namespace tenon::api
