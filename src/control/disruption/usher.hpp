#pragma once

#include <list>
#include <map>
#include <set>
#include <string>

#include "control/disruption/history.hpp"
#include "control/lifecycle/evictor.hpp"
#include "control/provision/steering.hpp"
#include "engine/disruption/survey.hpp"

namespace tenon::control {

// Leads evicted pods' successors to the nodes that were planned for them.
//
// kube-scheduler binds a successor at once, to the emptiest node that holds it: most often one that
// is next to go, or one whose room is meant for another pod. So all such nodes get a
// PreferNoSchedule taint, which keeps no pod waiting. It is lifted from one destination at a time,
// while just the pods that are bound there are evicted.
class Usher {
 public:
  Usher(Context& context, Steering& steering, Evictor& evictor, History& history);

  // Names the nodes that later steps will remove or fill. They are tainted while pods move.
  void reserve(std::set<std::string> machines);
  // Takes over the order of the step's evictions. Call it before the claims are deleted.
  void escort(const engine::disruption::Move& step);
  // The pods that have left their nodes and whose successors have none yet.
  [[nodiscard]] std::vector<engine::WaitingPod> in_transit() const;
  // Lifts the taints for good.
  Task<> withdraw();

 private:
  struct Journey {
    enum class Stage { queued, released, evicted, followed };

    api::PodPtr pod;
    std::string to;
    Time began;                     // When it was queued, and later when it was evicted.
    std::size_t claims_before = 0;  // `claims_seen_` when it was queued.
    Stage stage = Stage::queued;
    std::string successor_uid;
    bool waits = false;  // Its successor has found no node.
  };

  void on_pod(const api::PodPtr& before, const api::PodPtr& after);
  void on_successor(const api::Pod& pod, bool is_new);
  void release(Journey& journey);
  void forget_overdue();
  Task<> run();
  Task<> let_in(std::string machine);
  // Whether it had to change any.
  Task<bool> taint_all_but(std::set<std::string> open);

  Context& context_;
  Steering& steering_;
  Evictor& evictor_;
  History& history_;
  bool enabled_;
  std::set<std::string> reserved_;
  std::list<Journey> journeys_;
  // Claims are numbered as they appear, since their timestamps are from another clock than ours.
  std::size_t claims_seen_ = 0;
  std::map<std::string, std::size_t> claim_numbers_;
  Instant busy_until_;
  Signal changed_;
  Scope scope_;
};

}  // namespace tenon::control
