#pragma once

#include <map>
#include <string>

#include "control/context.hpp"
#include "kube/work_queue.hpp"

namespace tenon::control {

// Decides which NodeOverlays are in force, and says in the status of the others why not.
class OverlayStatus {
 public:
  // They are in force when this returns, so that no plan is ever made without them.
  explicit OverlayStatus(Context& context);

 private:
  void evaluate();
  void evaluate_soon();
  Task<Result<kube::Next>> reconcile(api::ObjectKey key);

  Context& context_;
  std::map<std::string, std::string> conflicts_;
  Loop::Timer soon_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::control
