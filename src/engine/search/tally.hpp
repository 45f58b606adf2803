#pragma once

#include <cstdint>
#include <vector>

#include <boost/container/flat_map.hpp>

#include "engine/model/model.hpp"

namespace tenon::engine {

// One group's pods in one domain.
struct Count {
  int members = 0;
  int owners = 0;  // Placed by this plan; for anti-affinity, bound ones too.
};

// The groups that are per node, on one node.
using NodeCounts = boost::container::flat_map<GroupId, Count>;

// Counts pods in groups, and says where the rules between pods let the next one go.
//
// Nodes turn up in any order, so a rule also binds the members that do not own it: whichever pod
// kube-scheduler takes first, the rest can follow. For the same reason, spread over hostnames takes
// its minimum to be zero.
class Tally {
 public:
  explicit Tally(const Model& model);

  // Counts a host's bound pods, and the host ports of its daemons.
  [[nodiscard]] NodeCounts count_bound(std::size_t host);

  // The tie that keeps the item out of its domains, if one does.
  [[nodiscard]] const Tie* objection(const Item& item, bool with_spread = true) const;
  [[nodiscard]] const Tie* objection(const Stage& stage, const NodeCounts& node) const;
  // Whether a pod that is counted already makes too much skew.
  [[nodiscard]] bool is_skewed(const Item& item) const;
  // How many members its spread constraints have where it would go.
  [[nodiscard]] int crowd(const Item& item) const;

  // Counts a pod everywhere but on its node. A negative number takes pods out.
  void count(const Item& item, int pods);
  static void count_on_node(const Stage& stage, int pods, NodeCounts& node);

  // A dormant domain of the group has got a node, so its minimum is zero.
  void wake(GroupId group) { groups_[group].woken = true; }
  [[nodiscard]] int members(GroupId group) const { return groups_[group].members; }
  [[nodiscard]] Count in_domain(GroupId group, DomainId domain) const;
  [[nodiscard]] int least(GroupId group) const;

 private:
  struct GroupCounts {
    std::vector<Count> by_domain;
    int members = 0;
    // Its first member was placed with nothing to join, so all others must join that one.
    bool founded = false;
    bool woken = false;
    mutable std::optional<int> least;
  };
  struct BoundTies {
    std::vector<GroupId> member_of;
    std::vector<GroupId> owned;
  };

  Count& at(GroupId group, DomainId domain);
  [[nodiscard]] bool admits(const Stage& stage, const Tie& tie, Count here) const;
  [[nodiscard]] bool may_found(const Stage& stage, const Tie& tie) const;

  const Model* model_;
  std::vector<GroupCounts> groups_;
  std::unordered_map<const api::PodShape*, BoundTies> bound_ties_;
};

}  // namespace tenon::engine
