#include "control/metrics/cloud_calls.hpp"

#include <array>

namespace tenon::control {
namespace {

constexpr auto cloud_call_buckets =
    std::to_array<double>({0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10});

constexpr Metric cloud_call_duration{"karpenter_cloudprovider_duration_seconds",
                                     "How long a call of the provider took, with its retries.",
                                     cloud_call_buckets};
constexpr Metric cloud_call_errors{"karpenter_cloudprovider_errors_total",
                                   "Calls of the provider that failed."};

}  // namespace

void record_cloud_call(Metrics& metrics, CloudCall call, Duration took, const Error* error) {
  MetricLabels labels{{"controller", std::string(call.controller)},
                      {"method", std::string(call.method)},
                      {"provider", "aws"}};
  metrics.observe(cloud_call_duration, labels, seconds(took));
  if (error == nullptr) return;
  labels["error"] = error->kind == ErrorKind::no_capacity ? "InsufficientCapacityError"
                    : error->kind == ErrorKind::not_ready ? "NodeClassNotReadyError"
                                                          : "";
  metrics.count(cloud_call_errors, labels);
}

}  // namespace tenon::control
