#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "engine/search/tally.hpp"

namespace tenon::engine {

using NodeId = std::size_t;  // The model's hosts come first, then new nodes.

// Some pods of one item.
struct Lot {
  const Item* item = nullptr;
  int count = 0;
};

// A node with the pods that the plan gives it.
struct FleetNode {
  Amounts load;
  NodeCounts counts;
  Volumes volumes;
  std::vector<Lot> lots;
  int needing_last_resort = 0;
  bool anchored = false;
  Launch launch;  // No menu for a host, or for a new node that the search has given up.

  [[nodiscard]] bool is_launched() const { return launch.menu != nullptr; }
  [[nodiscard]] Amounts load_with(const PodClass& pods) const;
  // Changes this node alone. Pods with shared volumes cannot be taken off again.
  void put(const Item& item, int pods);
};

// A plan in the making. Between any two calls it keeps every rule.
class Fleet {
 public:
  explicit Fleet(Model& source);

  [[nodiscard]] bool is_host(NodeId node) const { return node < model->hosts.size(); }
  // Whether the node's room, labels, taints and pods allow one more. Domains are not checked.
  [[nodiscard]] bool host_takes(NodeId host, Stage& stage) const;
  // What a new node would launch as with one more pod, if it can take it from this menu.
  [[nodiscard]] std::optional<Launch> launch_with(const FleetNode& node, const Item& item,
                                                  const Menu& menu);

  // Each places one waiting pod.
  void place(NodeId node, const Item& item);
  void place(NodeId node, const Item& item, Launch launch);
  NodeId open(const Item& item, Launch launch);

  // For moving pods that are placed already. The caller keeps the stock.
  NodeId adopt(FleetNode node);

  // The nodes that may hold members of a group with affinity on the hostname.
  [[nodiscard]] const std::vector<NodeId>& gathered(GroupId group) { return gathered_[group]; }
  [[nodiscard]] api::PriceMicros cost_micros() const;

  Model* model;
  Tally tally;
  Stock stock;
  std::vector<FleetNode> nodes;
  std::vector<int> waiting;     // By class.
  std::vector<Placement> kept;  // Pods left where an earlier plan put them. They have no lots.

 private:
  void note_gatherings(NodeId node);

  std::unordered_map<GroupId, std::vector<NodeId>> gathered_;
};

}  // namespace tenon::engine
