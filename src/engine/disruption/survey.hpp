#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/plan.hpp"

// Which nodes should go, and what should take their place, as functions of a snapshot.
namespace tenon::engine::disruption {

// What the controller knows about a node, beyond what a snapshot says.
struct Standing {
  api::PoolPtr pool;  // Null for a node that is not ours.
  api::PriceMicros price_micros = 0;
  std::optional<api::DisruptionReason> may_go;  // Unset if it must stay.
  Time drifted_at;
  // Pods for which no room is made: only the node's `terminationGracePeriod` will remove them.
  std::vector<api::PodPtr> stuck;
  bool closed = false;  // No pod may be moved to it.
  bool settled = true;  // Consolidation may put pods on it.
  bool tried = false;   // An earlier search of the same cluster found no way to remove it.
  bool due = true;      // It has been in the target for long enough to go.
};

struct Survey {
  // A waiting pod keeps its planned place, and plays no part if it has none.
  Snapshot snapshot;
  std::vector<Standing> nodes;  // In the order of `snapshot.nodes`.
  bool spot_to_spot = false;
};

struct Replacement {
  std::string name;  // Unique within its move.
  Pool pool;         // Keeps alive what `node` points to.
  NewNode node;      // Its `pods` only count them: the move's transfers say which.
};

struct Transfer {
  api::PodPtr pod;
  std::string from;
  std::string to;  // One of the move's replacements, or else a node that exists.
};

struct Leaver {
  std::string name;
  std::string pool_name;
  api::PriceMicros price_micros = 0;
};

// How a consolidation does in a Balanced pool: the share of its price saved, over the share of its
// pods moved.
struct Score {
  static constexpr double least = 0.5;

  std::string pool_name;
  double value = 0;

  [[nodiscard]] bool is_enough() const { return value >= least; }
};

// Nodes that go, and where each of their pods goes. It is worth making whatever becomes of others.
struct Move {
  api::DisruptionReason reason = api::DisruptionReason::underutilized;
  std::vector<Leaver> leavers;
  std::vector<Replacement> replacements;
  std::vector<Transfer> transfers;
  std::vector<Score> scores;  // One for each Balanced pool that loses a node.
  bool begun = false;         // It is the rest of a larger move, whose first nodes have gone.

  [[nodiscard]] api::PriceMicros saving_micros() const;
  [[nodiscard]] const Replacement* replacement(std::string_view name) const;
  // The part that removes just these nodes, with the replacements that their pods need.
  [[nodiscard]] Move part(const std::vector<std::string>& names) const;
  // Sends the pods that were going to one place to another.
  void redirect(const std::string& from, const std::string& to);
};

// Why a node that could go does not.
struct Stay {
  std::string node;
  std::string reason;
};

}  // namespace tenon::engine::disruption
