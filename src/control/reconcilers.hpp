#pragma once

#include "control/buffers/buffers.hpp"
#include "control/disruption/disruptor.hpp"
#include "control/disruption/drift.hpp"
#include "control/disruption/pod_activity.hpp"
#include "control/disruption/repair.hpp"
#include "control/lifecycle/claim_lifecycle.hpp"
#include "control/lifecycle/garbage_collector.hpp"
#include "control/lifecycle/node_termination.hpp"
#include "control/metrics/condition_metrics.hpp"
#include "control/pools/overlay_status.hpp"
#include "control/pools/static_pools.hpp"
#include "control/pools/status.hpp"
#include "control/provision/provisioner.hpp"

namespace tenon::control {

// All that a leader runs. Make it once the caches are loaded; it works until it is destroyed, after
// which the caches must not run either.
class Reconcilers {
 public:
  explicit Reconcilers(Context& context);

  // Leaves nothing behind that could mislead a successor.
  Task<> hand_over();
  // The gauges that are too many for `Metrics::render`. They must be read while this lives.
  [[nodiscard]] std::vector<GaugeTable> gauge_tables() const;

 private:
  Context& context_;
  OverlayStatus overlay_status_{context_};
  ConditionMetrics condition_metrics_{context_};
  PodTimings pod_timings_{context_};
  Fleet fleet_{context_};
  Buffers buffers_{context_, fleet_};
  PoolHealth health_;
  Steering steering_{context_, fleet_};
  Snapshots snapshots_{context_, fleet_, health_, steering_};
  PoolStatus pool_status_{context_, fleet_, health_};
  ClaimLifecycle claim_lifecycle_{context_, steering_, health_};
  NodeTermination node_termination_{context_};
  GarbageCollector garbage_collector_{context_};
  Provisioner provisioner_{context_, fleet_, steering_, snapshots_, pod_timings_};
  StaticPools static_pools_{context_, fleet_, snapshots_};
  PodActivity pod_activity_{context_};
  DriftWatch drift_watch_{context_};
  Repair repair_{context_};
  Disruptor disruptor_{context_, fleet_, steering_, snapshots_, node_termination_.evictor()};
};

}  // namespace tenon::control
