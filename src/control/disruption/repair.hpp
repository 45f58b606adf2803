#pragma once

#include <optional>

#include "control/context.hpp"
#include "kube/work_queue.hpp"

namespace tenon::control {

// Removes nodes that have been unhealthy for longer than the provider tolerates, whatever budgets
// and pods say, unless so many are that the cause is unlikely to be in the nodes.
class Repair {
 public:
  explicit Repair(Context& context);

 private:
  struct Ailment {
    const RepairPolicy* policy = nullptr;
    Time due;
  };

  // The one that is due first.
  [[nodiscard]] std::optional<Ailment> ailment_of(const api::Node& node) const;
  [[nodiscard]] std::optional<std::string> too_many_ail(const api::NodeClaim& claim) const;
  Task<Result<kube::Next>> reconcile(api::ObjectKey key);

  Context& context_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::control
