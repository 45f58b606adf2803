#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <vector>

#include "engine/model/classes.hpp"
#include "engine/model/hosts.hpp"
#include "engine/model/launch.hpp"
#include "engine/model/topology.hpp"

namespace tenon::engine {

// What a pod asks of a node at one stage.
struct NodeRule {
  const NodeNeeds* needs = nullptr;
  const api::NodeTerm* term = nullptr;  // The required term that a new node is launched for.
  const api::NodeTerm* preferred = nullptr;
  bool heeds_preferred_taints = false;

  // Worked out when first needed.
  std::optional<Menus> menus;
  std::vector<std::optional<bool>> suits_host;
};

// How a pod takes part in a group.
struct Tie {
  GroupId group = 0;
  bool owner = false;
  bool member = false;
  bool heeded = true;  // If not, the pod is counted but never kept out.
};

struct Item;

// A class with some of its preferences given up.
struct Stage {
  const PodClass* pods = nullptr;
  ClassId class_id = 0;
  NodeRule* rule = nullptr;
  std::vector<Tie> node_ties;
  std::vector<Tie> domain_ties;
  bool anchored = false;  // It takes part in affinity on the hostname, so it cannot move alone.

  // Worked out when first needed.
  std::optional<std::vector<const Item*>> launchable;
  std::vector<const Item*> hosted;
};

using DomainIds = boost::container::small_vector<DomainId, 2>;

// A stage in chosen domains: the unit that is packed. Choosing domains narrows the menus as a node
// selector would, and after that any packing that keeps each node's own rules is valid.
struct Item {
  std::uint32_t id = 0;
  Stage* stage = nullptr;
  DomainIds domains;  // One for each of the stage's `domain_ties`.

  // The rest is unset for pods on existing nodes.
  Menus menus;  // All of one rank.
  int weight = 0;
  bool wakes_domain = false;
  bool needs_last_resort = false;
  Launch alone;  // The cheapest launch for one pod, limits aside.

  [[nodiscard]] const Amounts& request() const { return stage->pods->request; }
  // Lower is better, whatever the price.
  [[nodiscard]] auto rank() const { return std::tuple(-weight, wakes_domain, needs_last_resort); }
};

// A snapshot in the dense form that the search works on. Parts are compiled when first asked for.
class Model {
 public:
  Model(const Snapshot& source, OfferCache& cache);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  // The stages of a class in the order in which they are tried, then null.
  [[nodiscard]] Stage* stage(ClassId pods, std::size_t step);
  // Only what kube-scheduler enforces.
  [[nodiscard]] Stage& bare_stage(ClassId pods);

  [[nodiscard]] const Menus& menus(NodeRule& rule);
  [[nodiscard]] bool suits(NodeRule& rule, std::size_t host);
  // The ways to put a pod on a new node, best rank first.
  [[nodiscard]] const std::vector<const Item*>& launchable(Stage& stage);
  [[nodiscard]] const Item& hosted(Stage& stage, std::size_t host);

  // What a pod takes on a node that has none of its shared volumes.
  [[nodiscard]] static Amounts lone_load(const PodClass& pods);

  const Snapshot& snapshot;
  Groups groups;
  Classes classes;
  std::vector<Host> hosts;
  std::deque<Shop> shops;
  Topology topology;

 private:
  struct Concessions;

  [[nodiscard]] Stage make_stage(ClassId id, const Concessions& given_up);
  [[nodiscard]] std::vector<Item> split_by_domains(Stage& stage);
  [[nodiscard]] std::optional<Item> priced(Item item, const Menu* menu);

  bool has_preferred_taints_ = false;
  std::map<std::tuple<std::uint32_t, const void*, const void*, bool>, NodeRule> rules_;
  std::deque<Stage> stages_;
  std::vector<boost::container::small_vector<Stage*, 2>> ladders_;  // By class.
  std::vector<Stage*> bare_stages_;
  std::deque<Item> items_;
};

}  // namespace tenon::engine
