#pragma once

#include <deque>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/disruption/company.hpp"
#include "engine/disruption/survey.hpp"
#include "engine/disruption/worth.hpp"

namespace tenon::engine::disruption {

// A node that exists has its `NodeIndex`. Those to be launched come after.
using SlotId = std::size_t;

struct Mover {
  api::PodPtr pod;
  NodeIndex origin = 0;
};

struct Slot {
  const ExistingNode* node = nullptr;
  std::optional<Replacement> launch;  // Set if it has yet to be launched.
  api::PriceMicros price_micros = 0;
  std::vector<Mover> arrivals;      // A later trial may place them elsewhere.
  std::vector<api::PodPtr> booked;  // On their way. The node must stay for them.
  Load load;                        // Of its pods, daemons apart, and of those that are to come.
  Load room;
  bool gone = false;
  bool leaving = false;  // In a later move, so it takes no pods.

  [[nodiscard]] std::string_view pool_name() const;
  [[nodiscard]] std::string_view capacity_type() const;
};

// A neighbourhood to be planned afresh.
struct Trial {
  std::vector<SlotId> going;
  std::vector<SlotId> shaken;  // They stay and may take pods, but their arrivals are placed again.
  std::vector<SlotId> hosts;   // They may take pods.
};

// A trial as the planner sees it, and the planner's answer.
struct Attempt {
  Trial trial;
  Snapshot snapshot;
  std::vector<Mover> movers;  // In the order of `snapshot.waiting`.
  std::vector<SlotId> slots;  // In the order of `snapshot.nodes`.
  Plan plan;
};

// The cluster as it will be once some moves have been made.
class Layout {
 public:
  enum class Reach { neighbourhood, cluster };

  explicit Layout(const Survey& survey);

  [[nodiscard]] const Survey& survey() const { return survey_; }
  [[nodiscard]] const std::deque<Slot>& slots() const { return slots_; }
  [[nodiscard]] std::optional<NodeIndex> find(std::string_view name) const;
  // Unset if it has gone, or must stay for pods that are on their way.
  [[nodiscard]] std::optional<api::DisruptionReason> may_go(NodeIndex node) const;
  // In the order in which `pose` lists them.
  [[nodiscard]] std::vector<Mover> movers_of(const Trial& trial) const;

  // Takes the move as made. Its pods are not placed again.
  void book(const Move& move);
  // Keeps the room that a later move needs. For spread and affinity, its pods are where they are.
  void reserve(const Move& move);

  // A snapshot in which the trial's pods wait. Of the rest of the cluster, a neighbourhood has only
  // what spread and affinity would count, so its size does not grow with the cluster's.
  [[nodiscard]] Attempt pose(Trial trial, Reach reach = Reach::neighbourhood);
  // For a plan that places every pod, in a layout to which nothing has been applied.
  [[nodiscard]] Move as_move(const Attempt& attempt) const;
  // The plan must place every pod.
  void apply(const Attempt& attempt);
  // What has been applied since the last call, as moves that share no new node. It is then booked.
  [[nodiscard]] std::vector<Move> take_moves(api::DisruptionReason reason);

 private:
  [[nodiscard]] Leaver leaver(NodeIndex node) const;
  SlotId open(Replacement replacement);
  void close(SlotId id);
  void seat(const api::PodPtr& pod, SlotId id);
  void charge(std::vector<Pool>& pools, SlotId id, int sign) const;
  void add_whole(Attempt& attempt, SlotId id) const;
  void add_company(Attempt& attempt);
  void add_storage(Snapshot& snapshot) const;

  const Survey& survey_;
  Company company_;
  std::deque<Slot> slots_;
  std::deque<ExistingNode> planned_nodes_;
  std::vector<Pool> pools_;
  std::unordered_map<std::string_view, NodeIndex> by_name_;
  std::unordered_map<std::string, SlotId> moved_to_;  // By the pod's UID.
  std::map<std::string_view, std::vector<NodeIndex>> by_zone_;
  std::vector<NodeIndex> removed_;  // By trials whose moves have not been taken.
};

}  // namespace tenon::engine::disruption
