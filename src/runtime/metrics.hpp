#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace tenon {

// Declare each as a constant beside the code that moves it, and list it in docs/metrics.md.
struct Metric {
  std::string_view name;
  std::string_view help;
  std::span<const double> buckets;  // Of a histogram. If empty, from 5 ms to 10 minutes.
};

using MetricLabels = std::map<std::string, std::string>;

// Labels as a scrape shows them, for the gauges of which every pod or node has some. Empty values
// are left out, which to Prometheus is the same.
class LabelText {
 public:
  LabelText& add(std::string_view name, std::string_view value);
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

// Prometheus metrics. Gauges are worked out when they are scraped, so they cost nothing in between
// and never outlive their object.
class Metrics {
 public:
  // Writes gauges into one scrape. Each series may be set only once.
  class SetGauge {
   public:
    void operator()(const Metric& gauge, const MetricLabels& labels, double value) const;
    void write(const Metric& gauge, const LabelText& labels, double value) const;

   private:
    friend class Metrics;
    mutable std::map<std::string, std::string, std::less<>> text_by_name_;
  };

  Metrics();
  ~Metrics();

  void count(const Metric& counter, const MetricLabels& labels, double amount = 1);
  void observe(const Metric& histogram, const MetricLabels& labels, double value);
  // Gives the quantiles 0, 0.5, 0.9, 0.99 and 1 of the last ten minutes.
  void summarize(const Metric& summary, const MetricLabels& labels, double value);
  // What `collect` uses must outlive the last `render`.
  void on_scrape(std::function<void(const SetGauge&)> collect);

  [[nodiscard]] std::string render() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenon
