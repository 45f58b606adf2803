#include "runtime/metrics.hpp"

#include <vector>

#include <prometheus/counter.h>
#include <prometheus/family.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

namespace tenon {
namespace {

// From a fast API call to a node's whole life.
const prometheus::Histogram::BucketBoundaries buckets{
    0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5,  1,     2.5,   5,      10,
    30,    60,   120,   300,  600, 1800, 3600, 21600, 86400, 604800, 2592000};

// Registering a name again gives the family that is already there.
template <class Builder>
auto& family(Builder builder, const Metric& metric, prometheus::Registry& registry) {
  return builder.Name(std::string(metric.name)).Help(std::string(metric.help)).Register(registry);
}

}  // namespace

struct Metrics::State {
  prometheus::Registry registry;
  std::vector<std::function<void(const SetGauge&)>> collectors;
};

Metrics::Metrics() : state_(std::make_unique<State>()) {}

Metrics::~Metrics() = default;

void Metrics::count(const Metric& counter, const MetricLabels& labels, double amount) {
  family(prometheus::BuildCounter(), counter, state_->registry).Add(labels).Increment(amount);
}

void Metrics::observe(const Metric& histogram, const MetricLabels& labels, double seconds) {
  family(prometheus::BuildHistogram(), histogram, state_->registry)
      .Add(labels, buckets)
      .Observe(seconds);
}

void Metrics::on_scrape(std::function<void(const SetGauge&)> collect) {
  state_->collectors.push_back(std::move(collect));
}

std::string Metrics::render() const {
  prometheus::Registry gauges;
  const SetGauge set = [&](const Metric& gauge, const MetricLabels& labels, double value) {
    family(prometheus::BuildGauge(), gauge, gauges).Add(labels).Set(value);
  };
  for (const auto& collect : state_->collectors) collect(set);
  const prometheus::TextSerializer serializer;
  return serializer.Serialize(state_->registry.Collect()) + serializer.Serialize(gauges.Collect());
}

}  // namespace tenon
