#pragma once

#include <cstddef>
#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "engine/snapshot.hpp"

namespace tenon::engine {

// Positions in the snapshot's lists.
using PodIndex = std::size_t;
using NodeIndex = std::size_t;
using PoolIndex = std::size_t;

// A node to launch. The pointers lead into the pool's catalogue.
struct NewNode {
  PoolIndex pool = 0;
  const api::InstanceType* type = nullptr;  // The cheapest way to launch it.
  const api::Offering* offering = nullptr;
  std::vector<PodIndex> pods;

  // The claim to create. Every launch that `requirements` allow holds the pods and stays within
  // the pool's limits, so EC2 is free to fall back to another type.
  std::vector<api::Expression> requirements;
  api::Labels labels;       // The pool's node labels, and a value for each custom key.
  api::Resources requests;  // Pods and daemons.
  bool min_values_relaxed = false;
};

struct Placement {
  PodIndex pod = 0;
  NodeIndex node = 0;
};

struct LeftOver {
  std::vector<PodIndex> pods;
  std::string reason;   // The rule that excluded them and the nearest miss, in the user's words.
  bool silent = false;  // They asked for no node of ours, or only wait for the next round.
};

// Each waiting pod is in exactly one of the three lists.
struct Plan {
  std::vector<NewNode> new_nodes;
  std::vector<Placement> placements;  // On existing nodes.
  std::vector<LeftOver> left_over;
  std::vector<PoolIndex> pools_without_types;  // Their requirements leave nothing on offer.
  api::PriceMicros cost_micros = 0;
  api::PriceMicros lower_bound_micros = 0;  // No plan that places the same pods costs less.
};

class PoolOffers;

// Keeps pools and their catalogues compiled from one plan to the next. It never changes a plan.
// For one thread at a time.
class OfferCache {
 public:
  // One for each pool, in order. Forgets the pools that are not listed.
  [[nodiscard]] std::vector<std::shared_ptr<PoolOffers>> compile(const std::vector<Pool>& pools);

 private:
  std::vector<std::shared_ptr<PoolOffers>> compiled_;
};

struct SearchControl {
  // A backstop: the search is bounded by work done. Once stopped, it returns its best plan so far.
  std::stop_token stop;
  std::function<void(double fraction_done)> progress;
  OfferCache* cache = nullptr;
  // Scales the work spent on lowering the cost. At 0 the pods are still packed by price, once, and
  // the plan's lower bound is left at 0.
  double effort = 1;
};

// Places the waiting pods as cheaply as it can. One snapshot always gives one plan, whatever the
// order of its lists.
[[nodiscard]] Plan make_plan(const Snapshot& snapshot, const SearchControl& control = {});

// `Plan::lower_bound_micros` without the search for a cheap plan.
[[nodiscard]] api::PriceMicros lower_bound(const Snapshot& snapshot, OfferCache* cache = nullptr);

}  // namespace tenon::engine
