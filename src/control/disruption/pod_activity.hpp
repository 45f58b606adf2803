#pragma once

#include <map>
#include <string>

#include "control/context.hpp"
#include "kube/work_queue.hpp"

namespace tenon::control {

// Keeps each claim's `lastPodEventTime`, and its Consolidatable condition, which says that its
// pods have stayed the same for the pool's `consolidateAfter`.
class PodActivity {
 public:
  explicit PodActivity(Context& context);

 private:
  void on_pod(const api::PodPtr& before, const api::PodPtr& after);
  Task<Result<kube::Next>> reconcile(api::ObjectKey key);

  Context& context_;
  // By claim name. The stored time may be up to 10 seconds older, which saves writes.
  std::map<std::string, Time> last_event_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::control
