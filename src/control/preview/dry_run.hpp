#pragma once

#include <optional>
#include <set>
#include <string>

#include "control/preview/preview.hpp"

namespace tenon::control {

// Runs in place of the reconcilers, beside another autoscaler. It logs and exports what they would
// do, and the bill that they would reach.
class DryRun {
 public:
  explicit DryRun(Context& context);

 private:
  struct Figures {
    api::PriceMicros cost_micros = 0;
    api::PriceMicros projected_micros = 0;
    api::PriceMicros lower_bound_micros = 0;
    std::size_t launched = 0;
    std::size_t removed = 0;
    std::size_t drifted = 0;
    std::size_t moved_pods = 0;
    std::size_t unschedulable_pods = 0;

    bool operator==(const Figures&) const = default;
  };

  Task<> run();
  void report(const Outlook& outlook);
  void export_figures(const Metrics::SetGauge& set) const;

  Context& context_;
  Preview preview_;
  std::optional<Figures> figures_;
  std::set<std::string> said_;  // What the last report had, which the log does not repeat.
  bool stale_ = true;
  Scope scope_;
};

}  // namespace tenon::control
