#pragma once

#include <map>
#include <string>

#include "control/disruption/eligibility.hpp"
#include "kube/work_queue.hpp"

namespace tenon::control {

// The reason that a Retained condition gives for it: `DoNotDisrupt`.
[[nodiscard]] std::string_view reason_of(Obstacle::Kind kind);

// Records why each node stays: in its claim's Retained condition, in events and in metrics.
class Explainer {
 public:
  explicit Explainer(Context& context);

  // `waste_micros` estimates what it would save if the node could go.
  void stays(const Machine& machine, Obstacle obstacle, api::PriceMicros waste_micros);
  void goes(const std::string& machine);

 private:
  struct Record {
    std::string pool;
    std::optional<Obstacle> obstacle;
    api::PriceMicros waste_micros = 0;
    Instant rewrite_at;
  };

  Task<Result<kube::Next>> reconcile(api::ObjectKey key);
  void export_blocked(const Metrics::SetGauge& set) const;

  Context& context_;
  std::map<std::string, Record> records_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::control
