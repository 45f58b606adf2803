#pragma once

#include <map>
#include <optional>
#include <string>

#include "control/context.hpp"
#include "kube/work_queue.hpp"

namespace tenon::control {

// How a launched claim differs from what its pool would launch now, if it does.
Task<Result<std::optional<Drift>>> find_drift(Context& context, api::ClaimPtr claim,
                                              api::PoolPtr pool);

// Keeps each claim's Drifted condition, which says that its pool would no longer launch it.
class DriftWatch {
 public:
  explicit DriftWatch(Context& context);

 private:
  void add_all_after(Duration delay);
  Task<Result<kube::Next>> reconcile(api::ObjectKey key);
  [[nodiscard]] std::optional<Drift> from_daemons(const api::NodeClaim& claim) const;

  Context& context_;
  std::map<api::ObjectKey, Time> daemon_grown_at_;
  kube::WorkQueue queue_;
  Loop::Timer soon_;
  Loop::Timer after_grace_;
};

}  // namespace tenon::control
