#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/plan.hpp"

// Why a pod is left over, pool by pool, and what would place it. Every remedy has been tried: it is
// a change to the pod or the pool after which the planner finds a node.
namespace tenon::engine::advice {

// The rules that can stop a pod, from the nearest miss to the furthest.
enum class Rule {
  limits,
  min_values,
  spread,
  affinity,
  anti_affinity,
  resources,
  host_port,
  volume,
  taint,
  node_affinity,
  node_selector,
  requirements,
};

// `Limits`, `NodeSelector`
[[nodiscard]] std::string_view name_of(Rule rule);

struct Remedy {
  std::vector<std::string> steps;  // All are needed. With none, the pool takes the pod as it is.
  NewNode node;                    // What would be launched then. It points into the catalogue.
};

struct Diagnosis {
  api::PoolPtr pool;
  std::string reason;            // Empty if the pool takes the pod.
  std::optional<Rule> rule;      // Unset then too, or if no change was found.
  std::vector<Remedy> remedies;  // The smallest first. Only the nearest pool has any.
};

// Tries a pod that `plan` leaves over on each of `pools`, once the plan's nodes are there. The pool
// that comes nearest to taking it is first.
[[nodiscard]] std::vector<Diagnosis> diagnose(const Snapshot& snapshot, const Plan& plan,
                                              PodIndex pod, std::span<const Pool> pools);

}  // namespace tenon::engine::advice
