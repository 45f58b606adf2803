#pragma once

#include "control/fleet.hpp"
#include "control/pools/health.hpp"
#include "kube/work_queue.hpp"

namespace tenon::control {

// Keeps each NodePool's hash annotations, conditions and counters current. It never writes a spec.
class PoolStatus {
 public:
  PoolStatus(Context& context, Fleet& fleet, PoolHealth& health);

 private:
  Task<Result<kube::Next>> reconcile(api::ObjectKey key);
  Task<Result<api::PoolPtr>> stamp_hash(const api::PoolPtr& pool);
  [[nodiscard]] json::Object changed_counters(const api::NodePool& pool);

  Context& context_;
  Fleet& fleet_;
  PoolHealth& health_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::control
