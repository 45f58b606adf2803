#pragma once

#include <optional>
#include <string>
#include <vector>

#include "control/disruption/allowances.hpp"
#include "control/disruption/history.hpp"
#include "control/fleet.hpp"
#include "control/pod_rules.hpp"

namespace tenon::control {

// Why a node stays.
struct Obstacle {
  enum class Kind {
    annotation,
    pod_budget,
    pool_budget,
    unreadable,
    policy,
    pods_changing,
    recently_moved,
    backing_off,
    needed,  // The search found nothing better.
  };

  Kind kind = Kind::needed;
  std::string message;
  std::optional<Time> until;  // When it lapses, if it does so with no change to any object.
  bool passing = false;       // It is likely to be gone in moments.
};

// What may be done with one node now.
struct Assessment {
  std::optional<api::DisruptionReason> may_go;
  // Set if it may not go. Also set, and passing, for a node of the target that must wait.
  std::optional<Obstacle> obstacle;
  std::vector<api::PodPtr> stuck;  // Pods that only the `terminationGracePeriod` will remove.
};

// The rules for voluntary disruption, at one moment.
class Eligibility {
 public:
  Eligibility(const Context& context, const Fleet& fleet, const History& history);

  // Whether it is an initialised node of ours that is not going already. Only those are assessed.
  [[nodiscard]] static bool applies_to(const Machine& machine);

  // A node of the target is not let off by the passing effects of the other moves.
  [[nodiscard]] Assessment assess(const Machine& machine, const Allowances& allowances,
                                  bool in_target) const;
  // What its annotation or its pods have against the disruption, lasting objections first.
  [[nodiscard]] std::optional<Obstacle> objection(const Machine& machine,
                                                  api::DisruptionReason reason) const;
  [[nodiscard]] std::optional<Obstacle> objection(const api::Pod& pod) const;
  // What the search is told about any node, apart from whether it may go.
  [[nodiscard]] engine::disruption::Standing standing(const Machine& machine) const;
  // Whether it has no pod that costs anything to move, and no part of a buffer.
  [[nodiscard]] bool is_empty(const Machine& machine) const;

 private:
  [[nodiscard]] std::optional<Obstacle> obstacle(const Machine& machine, const api::NodePool& pool,
                                                 api::DisruptionReason reason,
                                                 const Allowances& allowances,
                                                 bool in_target) const;
  [[nodiscard]] std::optional<Obstacle> against_consolidation(const Machine& machine,
                                                              const api::NodePool& pool,
                                                              api::DisruptionReason reason,
                                                              bool in_target) const;

  const Context& context_;
  const Fleet& fleet_;
  const History& history_;
  PodBudgets budgets_;
};

}  // namespace tenon::control
