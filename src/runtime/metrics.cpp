#include "runtime/metrics.hpp"

#include <array>
#include <chrono>
#include <iterator>
#include <vector>

#include <fmt/format.h>
#include <prometheus/counter.h>
#include <prometheus/family.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/summary.h>
#include <prometheus/text_serializer.h>

namespace tenon {
namespace {

// Karpenter's, as an alert may name a bucket.
constexpr auto duration_buckets = std::to_array<double>(
    {0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.6, 0.7,
     0.8,   0.9,  1,     1.25, 1.5, 1.75, 2,   2.5,  3,   3.5,  4,   4.5,  5,   6,   7,
     8,     9,    10,    15,   20,  25,   30,  40,   50,  60,   120, 150,  300, 450, 600});

template <class T>
using Families = std::map<std::string, prometheus::Family<T>*, std::less<>>;

template <class T>
prometheus::Family<T>& family(Families<T>& known, const Metric& metric,
                              prometheus::Registry& registry) {
  if (const auto found = known.find(metric.name); found != known.end()) return *found->second;
  const std::string name(metric.name);
  return *(known[name] = &prometheus::detail::Builder<T>()
                              .Name(name)
                              .Help(std::string(metric.help))
                              .Register(registry));
}

}  // namespace

LabelText& LabelText::add(std::string_view name, std::string_view value) {
  if (value.empty()) return *this;
  if (!text_.empty()) text_ += ',';
  text_.append(name).append("=\"");
  for (std::size_t at = 0; (at = value.find_first_of("\\\"\n")) != std::string_view::npos;
       value.remove_prefix(at + 1)) {
    text_.append(value.substr(0, at))
        .append(1, '\\')
        .append(1, value[at] == '\n' ? 'n' : value[at]);
  }
  text_.append(value).append(1, '"');
  return *this;
}

void Metrics::SetGauge::operator()(const Metric& gauge, const MetricLabels& labels,
                                   double value) const {
  LabelText text;
  for (const auto& [name, each] : labels) text.add(name, each);
  write(gauge, text, value);
}

// Straight to text: a registry would hold several maps for each of a million series.
void Metrics::SetGauge::write(const Metric& gauge, const LabelText& labels, double value) const {
  auto found = text_by_name_.find(gauge.name);
  if (found == text_by_name_.end()) {
    const std::string head =
        fmt::format("# HELP {0} {1}\n# TYPE {0} gauge\n", gauge.name, gauge.help);
    found = text_by_name_.emplace(gauge.name, head).first;
  }
  std::string& text = found->second.append(gauge.name);
  if (!labels.text().empty()) text.append(1, '{').append(labels.text()).append(1, '}');
  fmt::format_to(std::back_inserter(text), " {}\n", value);
}

struct Metrics::State {
  prometheus::Registry registry;
  Families<prometheus::Counter> counters;
  Families<prometheus::Histogram> histograms;
  Families<prometheus::Summary> summaries;
  std::vector<std::function<void(const SetGauge&)>> collectors;
};

Metrics::Metrics() : state_(std::make_unique<State>()) {}

Metrics::~Metrics() = default;

void Metrics::count(const Metric& counter, const MetricLabels& labels, double amount) {
  family(state_->counters, counter, state_->registry).Add(labels).Increment(amount);
}

void Metrics::observe(const Metric& histogram, const MetricLabels& labels, double value) {
  const std::span<const double> buckets =
      histogram.buckets.empty() ? duration_buckets : histogram.buckets;
  family(state_->histograms, histogram, state_->registry)
      .Add(labels, std::vector(buckets.begin(), buckets.end()))
      .Observe(value);
}

void Metrics::summarize(const Metric& summary, const MetricLabels& labels, double value) {
  static const prometheus::Summary::Quantiles quantiles{
      {0, 0.01}, {0.5, 0.01}, {0.9, 0.01}, {0.99, 0.01}, {1, 0.01}};
  family(state_->summaries, summary, state_->registry)
      .Add(labels, quantiles, std::chrono::minutes(10))
      .Observe(value);
}

void Metrics::on_scrape(std::function<void(const SetGauge&)> collect) {
  state_->collectors.push_back(std::move(collect));
}

std::string Metrics::render() const {
  const SetGauge set;
  for (const auto& collect : state_->collectors) collect(set);
  std::string all = prometheus::TextSerializer().Serialize(state_->registry.Collect());
  std::size_t size = all.size();
  for (const auto& [name, text] : set.text_by_name_) size += text.size();
  all.reserve(size);
  for (auto& [name, text] : set.text_by_name_) all += std::string(std::move(text));
  return all;
}

}  // namespace tenon
