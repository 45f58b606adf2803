#include "control/reconcilers.hpp"

#include "control/metrics/fleet_gauges.hpp"
#include "control/metrics/object_gauges.hpp"

namespace tenon::control {

Reconcilers::Reconcilers(Context& context)
    : context_(context),
      // Pauses are measured in attempts, each of which lasts one registration time-out.
      health_(context.loop, {.first = context.settings.registration_timeout / 3,
                             .longest = context.settings.registration_timeout * 4}) {
  context.metrics.on_scrape(
      [this](const Metrics::SetGauge& set) { export_fleet(context_, fleet_, set); });
  if (!context.settings.observe_objects) context.events.mute_transitions();
  context.cloud.lead();
}

Task<> Reconcilers::hand_over() {
  co_await steering_.withdraw();
  co_await disruptor_.hand_over();
}

std::vector<GaugeTable> Reconcilers::gauge_tables() const {
  std::vector<GaugeTable> tables = instance_type_gauges(context_);
  if (!context_.settings.observe_objects) return tables;
  tables.push_back(pod_states(context_));
  tables.append_range(node_gauges(context_));
  tables.append_range(pod_timings_.tables());
  tables.append_range(condition_metrics_.tables());
  return tables;
}

}  // namespace tenon::control
