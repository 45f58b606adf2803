#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "control/context.hpp"
#include "runtime/gauge_tables.hpp"

namespace tenon::control {

// The `operator_*` series on the conditions and terminations of pools, claims, nodes, classes and
// buffers, and the events for those of their changes that no reconciler of ours makes.
class ConditionMetrics {
 public:
  explicit ConditionMetrics(Context& context);

  [[nodiscard]] std::vector<GaugeTable> tables() const;

 private:
  // One set of series: a kind's own, or its share of the deprecated ones that all kinds have.
  struct Family {
    std::string count, current, transitions, transition_time, terminating, termination_time;
    MetricLabels constant_labels;
    std::map<std::string, std::string> label_keys;  // The object's labels to show, by our name.

    Family(std::string_view prefix, MetricLabels constants);
    [[nodiscard]] MetricLabels labels_of(const api::Metadata& meta) const;
  };
  using Families = std::vector<Family>;

  template <class T>
  void watch(kube::Informer<T>& informer, const Families& families);
  template <class T>
  void record(const Families& families, const T& before, const T* after);
  template <class T>
  void add_tables(const Families& families, std::vector<std::shared_ptr<const T>> objects,
                  std::vector<GaugeTable>& tables) const;
  void compare_classes();

  Context& context_;
  Families pools_, claims_, nodes_, classes_, buffers_;
  std::vector<NodeClass> known_classes_;
};

}  // namespace tenon::control
