#pragma once

#include <map>
#include <optional>
#include <string>

#include "control/metrics/pod_timings.hpp"
#include "control/provision/snapshots.hpp"
#include "engine/plan.hpp"

namespace tenon::control {

// The `karpenter_scheduler_*` series: what the latest round of provisioning had to do.
class RoundMetrics {
 public:
  RoundMetrics(Context& context, PodTimings& timings);

  void begin(const Situation& situation);
  void end(const Situation& situation, const engine::Plan& plan);

 private:
  void export_gauges(const Metrics::SetGauge& set) const;

  Context& context_;
  PodTimings& timings_;
  std::optional<Instant> began_;  // While the engine works.
  std::size_t waiting_ = 0;
  std::size_t unschedulable_ = 0;
  std::size_t ignored_ = 0;
  std::map<std::string, std::size_t> by_zone_;
};

}  // namespace tenon::control
