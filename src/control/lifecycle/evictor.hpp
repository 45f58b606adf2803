#pragma once

#include <map>
#include <set>
#include <string>

#include "control/context.hpp"
#include "kube/work_queue.hpp"

namespace tenon::control {

// Evicts pods through the eviction API, each with its own retries, so that one pod that a
// PodDisruptionBudget holds delays no other. A refusal never becomes a deletion.
class Evictor {
 public:
  explicit Evictor(Context& context);

  // Asking again for the same pod changes nothing. `reason` goes in the pod's event.
  void evict(const api::Pod& pod, std::string_view reason);
  // Holds back the pod's eviction until `resume`, for a caller that cares about the order.
  void defer(const api::Pod& pod) { deferred_uids_.insert(pod.meta.uid); }
  void resume(const api::Pod& pod);

 private:
  struct Request {
    std::string uid;  // A StatefulSet reuses names.
    std::string reason;
    int refusals = 0;
  };

  Task<Result<kube::Next>> reconcile(api::ObjectKey key);
  // By `do-not-disrupt`. It says so in an event.
  [[nodiscard]] bool is_protected(const api::Pod& pod, const api::Node& node);

  Context& context_;
  std::map<api::ObjectKey, Request> requests_;
  std::set<std::string> deferred_uids_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::control
