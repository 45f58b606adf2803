#pragma once

#include <span>
#include <string>

#include "base/time.hpp"
#include "runtime/metrics.hpp"

namespace tenon::kube {

// One reconciler's `controller_runtime_*` and `workqueue_*` series.
class QueueMetrics {
 public:
  enum class Outcome { success, error, requeue, requeue_after };

  // Its counters start at zero, so that the first error shows as an increase.
  QueueMetrics(Metrics& metrics, const std::string& controller);

  void added();
  void started(Duration waited);
  void finished(Outcome outcome, Duration took);
  // `running` says how long each run has lasted so far.
  void export_gauges(const Metrics::SetGauge& set, std::size_t depth, std::size_t concurrency,
                     std::span<const Duration> running) const;

 private:
  void count(Outcome outcome, double amount);

  Metrics& metrics_;
  MetricLabels controller_;
  MetricLabels queue_;
};

}  // namespace tenon::kube
