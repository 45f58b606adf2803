#pragma once

#include "control/cluster.hpp"
#include "kube/events.hpp"
#include "runtime/metrics.hpp"
#include "runtime/random.hpp"

namespace tenon::control {

// What every reconciler works with, a provider's too. All of it outlives them.
struct Services {
  Loop& loop;
  Random& random;
  Metrics& metrics;
  kube::Client& kube;
  kube::Recorder& events;
  Cluster& cluster;
};

}  // namespace tenon::control
