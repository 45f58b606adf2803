#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

namespace tenon {

// Declare each as a constant beside the code that moves it.
struct Metric {
  std::string_view name;
  std::string_view help;
};

using MetricLabels = std::map<std::string, std::string>;

// Prometheus metrics. Gauges are worked out when they are scraped, so they cost nothing in between
// and never outlive their object.
class Metrics {
 public:
  using SetGauge = std::function<void(const Metric&, const MetricLabels&, double)>;

  Metrics();
  ~Metrics();

  void count(const Metric& counter, const MetricLabels& labels, double amount = 1);
  void observe(const Metric& histogram, const MetricLabels& labels, double seconds);
  // What `collect` uses must outlive the last `render`.
  void on_scrape(std::function<void(const SetGauge&)> collect);

  [[nodiscard]] std::string render() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenon
