#pragma once

#include "control/lifecycle/evictor.hpp"

namespace tenon::control {

// The finalizer of a deleting Node: taint, drain, wait for volumes, terminate the instance. The
// Node outlives its instance. Each pass starts from the top, so a pod that arrives late is drained.
class NodeTermination {
 public:
  explicit NodeTermination(Context& context);

  [[nodiscard]] Evictor& evictor() { return evictor_; }

 private:
  // A node on its way out. The claim is null if the node has none, or several.
  struct Leaving {
    NodePtr node;
    api::ClaimPtr claim;
    std::optional<Time> deadline;
  };

  Task<Result<kube::Next>> reconcile(api::ObjectKey key);
  // Each of these gives whether its step is complete.
  Task<Result<bool>> fence_off(Leaving leaving);
  Task<Result<bool>> drain(Leaving leaving);
  Task<Result<bool>> await_volumes(Leaving leaving);
  Task<Result<kube::Next>> release(api::ObjectKey key);
  void record_termination(const api::Node& node);

  Context& context_;
  Evictor evictor_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::control
