#pragma once

#include <map>
#include <memory>
#include <string>

#include "control/metrics/round_metrics.hpp"
#include "control/provision/batcher.hpp"
#include "control/provision/snapshots.hpp"
#include "engine/plan.hpp"

namespace tenon::control {

// Gives waiting pods a place, in rounds that never overlap: batch, snapshot, plan, verify, commit.
class Provisioner {
 public:
  Provisioner(Context& context, Fleet& fleet, Steering& steering, const Snapshots& snapshots,
              PodTimings& timings);

 private:
  void watch();
  Task<> run();
  // Whether any pod is still waiting, so that another round is due.
  Task<bool> round();
  Task<> commit(const Situation& situation, const engine::Plan& plan);
  void place(const api::Pod& planned, const std::string& machine);
  [[nodiscard]] std::optional<Duration> patience() const;
  void report(const Situation& situation, const engine::Plan& plan);
  [[nodiscard]] bool learnt_from(const api::NodeClaim& abandoned);

  Context& context_;
  Fleet& fleet_;
  Steering& steering_;
  const Snapshots& snapshots_;
  RoundMetrics metrics_;
  Batcher batcher_;
  RateLimiter nominated_events_;
  bool pods_wait_ = false;
  std::size_t last_report_ = 0;
  std::map<std::string, std::weak_ptr<const api::Catalog>, std::less<>> catalog_of_last_launch_;
  Scope scope_;
};

}  // namespace tenon::control
