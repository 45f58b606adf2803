#include "kube/queue_metrics.hpp"

#include <algorithm>
#include <array>

namespace tenon::kube {
namespace {

constexpr auto queue_buckets =
    std::to_array<double>({1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 10, 100, 1000});

constexpr Metric reconciles{"controller_runtime_reconcile_total", "Reconciliations, by result."};
constexpr Metric reconcile_errors{"controller_runtime_reconcile_errors_total",
                                  "Reconciliations that failed."};
constexpr Metric reconcile_time{"controller_runtime_reconcile_time_seconds",
                                "How long one reconciliation took."};
constexpr Metric most_workers{"controller_runtime_max_concurrent_reconciles",
                              "How many reconciliations may be under way at once."};
constexpr Metric active_workers{"controller_runtime_active_workers", "Reconciliations under way."};
constexpr Metric queue_adds{"workqueue_adds_total", "Keys that were queued."};
constexpr Metric queue_retries{"workqueue_retries_total", "Keys that were queued for later."};
constexpr Metric queue_depth{"workqueue_depth", "Keys that wait for their turn."};
constexpr Metric queue_wait{"workqueue_queue_duration_seconds",
                            "How long a key waited for its turn.", queue_buckets};
constexpr Metric queue_work{"workqueue_work_duration_seconds", "How long a key's turn took.",
                            queue_buckets};
constexpr Metric unfinished_work{"workqueue_unfinished_work_seconds",
                                 "The summed age of the reconciliations under way."};
constexpr Metric longest_work{"workqueue_longest_running_processor_seconds",
                              "The age of the oldest reconciliation under way."};

}  // namespace

QueueMetrics::QueueMetrics(Metrics& metrics, const std::string& controller)
    : metrics_(metrics),
      controller_{{"controller", controller}},
      queue_{{"controller", controller}, {"name", controller}} {
  using enum Outcome;
  for (const Outcome outcome : {success, error, requeue, requeue_after}) count(outcome, 0);
  metrics_.count(queue_adds, queue_, 0);
}

void QueueMetrics::added() { metrics_.count(queue_adds, queue_); }

void QueueMetrics::started(Duration waited) {
  metrics_.observe(queue_wait, queue_, seconds(waited));
}

void QueueMetrics::finished(Outcome outcome, Duration took) {
  count(outcome, 1);
  metrics_.observe(reconcile_time, controller_, seconds(took));
  metrics_.observe(queue_work, queue_, seconds(took));
}

void QueueMetrics::count(Outcome outcome, double amount) {
  constexpr std::array names{"success", "error", "requeue", "requeue_after"};
  MetricLabels labels = controller_;
  labels["result"] = names.at(static_cast<std::size_t>(outcome));
  metrics_.count(reconciles, labels, amount);
  if (outcome == Outcome::error) metrics_.count(reconcile_errors, controller_, amount);
  if (outcome != Outcome::success) metrics_.count(queue_retries, queue_, amount);
}

void QueueMetrics::export_gauges(const Metrics::SetGauge& set, std::size_t depth,
                                 std::size_t concurrency, std::span<const Duration> running) const {
  Duration total{};
  Duration longest{};
  for (const Duration age : running) {
    total += age;
    longest = std::max(longest, age);
  }
  set(most_workers, controller_, static_cast<double>(concurrency));
  set(active_workers, controller_, static_cast<double>(running.size()));
  set(queue_depth, queue_, static_cast<double>(depth));
  set(unfinished_work, queue_, seconds(total));
  set(longest_work, queue_, seconds(longest));
}

}  // namespace tenon::kube
