#pragma once

#include "control/lifecycle/steps.hpp"

namespace tenon::control {

// Takes each NodeClaim through the steps of its life.
class ClaimLifecycle {
 public:
  ClaimLifecycle(Context& context, Steering& steering, PoolHealth& health);

 private:
  Task<Result<kube::Next>> reconcile(api::ObjectKey key);
  Task<Result<api::ClaimPtr>> adopt(api::ClaimPtr claim);
  Task<Result<api::ClaimPtr>> advance(api::ClaimPtr start);
  void record_progress(const api::NodeClaim& before, const api::NodeClaim& after);

  Context& context_;
  Steering& steering_;
  PoolHealth& health_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::control
