#pragma once

#include <span>
#include <vector>

#include "engine/disruption/judge.hpp"

namespace tenon::engine::disruption {

// Finds places for the pods of a few nodes: first in the holes of others, then on new nodes.
class Repacker {
 public:
  Repacker(Layout& layout, OfferCache& cache);

  // An estimate of what the slot's pods need cost.
  [[nodiscard]] double worth(const Slot& slot);
  [[nodiscard]] bool takes_pods(SlotId id, api::DisruptionReason reason) const;

  // Offers the pods to the shaken nodes and then to `hosts`, in order. `bias` above 1 favours large
  // pods for the holes, and leaves small ones to the planner.
  [[nodiscard]] Attempt propose(Trial trial, std::span<const SlotId> hosts, double bias = 1.1);
  // An estimate of what the pods that were given no hole would cost.
  [[nodiscard]] double worth_left(const Attempt& attempt);
  void plan(Attempt& attempt);

  // Plans a move afresh, for those of its nodes that may still go. Pods keep their places on
  // existing nodes where they can.
  [[nodiscard]] Result<Move> replan(const Move& move, const Judge& judge);

 private:
  Layout& layout_;
  OfferCache& cache_;
  Appraiser appraiser_;
};

}  // namespace tenon::engine::disruption
