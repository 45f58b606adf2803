#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "engine/snapshot.hpp"

namespace tenon::engine {

using GroupId = std::uint32_t;

// One rule between pods. Its *owners* state it, and its *members* are the pods that it selects.
// A host port is a rule too: its owners keep apart from the pods whose ports clash with it.
struct Group {
  enum class Kind { apart, together, spread };

  struct Query {
    std::optional<api::Selector> selector;
    std::vector<std::string> namespaces;
    std::optional<api::Selector> namespace_selector;
  };

  Kind kind = Kind::apart;
  bool required = true;
  std::string key;
  bool per_node = false;       // Each node is its own domain.
  std::vector<Query> queries;  // A member matches all.
  std::optional<api::HostPort> port;
  // For spread: the constraint, and an owner, whose other rules decide which nodes count.
  const api::SpreadConstraint* spread = nullptr;
  const api::PodShape* owner = nullptr;
};

// The rules that one pod states.
struct OwnedGroups {
  std::vector<GroupId> required;
  // In the order in which they are given up. Node preferences go between the two lists.
  std::vector<GroupId> preferred_terms;
  std::vector<GroupId> preferred_spread;
};

// Every distinct rule between pods that bears on one plan.
class Groups {
 public:
  explicit Groups(const Snapshot& snapshot) : snapshot_(&snapshot) {}

  [[nodiscard]] OwnedGroups add_waiting(const api::PodShape& shape);
  // Of a bound pod's rules, only its required anti-affinity binds others.
  void add_bound(const api::PodShape& shape);

  // The groups that a pod is a member of, ascending. Only after all are added.
  [[nodiscard]] std::vector<GroupId> selecting(const api::PodShape& shape) const;
  [[nodiscard]] std::vector<GroupId> owned_by_bound(const api::PodShape& shape) const;
  [[nodiscard]] std::vector<GroupId> clashing(const api::PodShape& shape) const;

  [[nodiscard]] const Group& operator[](GroupId id) const { return groups_[id]; }
  [[nodiscard]] std::size_t size() const { return groups_.size(); }

 private:
  GroupId intern(Group group, const std::string& detail = {});
  GroupId add_term(const api::PodShape& shape, const api::PodTerm& term, Group::Kind kind,
                   bool required);
  GroupId add_spread(const api::PodShape& shape, const api::SpreadConstraint& constraint);
  void index(GroupId id);
  [[nodiscard]] bool matches(const Group::Query& query, const api::PodShape& shape) const;

  const Snapshot* snapshot_;
  std::deque<Group> groups_;
  std::unordered_map<std::string, GroupId> by_signature_;
  // Most selectors name one label's value, so a pod need only try the groups that name its own.
  std::unordered_map<std::size_t, std::vector<GroupId>> by_label_;
  std::unordered_map<int, std::vector<GroupId>> by_port_;
  std::vector<GroupId> unindexed_;
};

// Equal for spread constraints that count the same nodes in the same domains.
[[nodiscard]] std::string scope_signature(const api::PodShape& shape,
                                          const api::SpreadConstraint& constraint);

// The labels that a node needs to count in this constraint: kube-scheduler skips a node that lacks
// the key of any required constraint of the pod.
[[nodiscard]] std::vector<std::string> keys_needed(const api::PodShape& shape,
                                                   const api::SpreadConstraint& constraint);

}  // namespace tenon::engine
