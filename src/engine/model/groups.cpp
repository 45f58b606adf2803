#include "engine/model/groups.hpp"

#include <algorithm>
#include <tuple>

#include <boost/container_hash/hash.hpp>

#include "api/keys.hpp"
#include "engine/model/signature.hpp"

namespace tenon::engine {
namespace {

Group::Query query_of(const api::PodShape& owner, const api::PodTerm& term) {
  Group::Query query{term.selector, term.namespaces, term.namespace_selector};
  if (query.namespaces.empty() && !query.namespace_selector) query.namespaces = {owner.ns};
  return query;
}

// A collision only costs a needless match.
std::size_t label_hash(std::string_view ns, std::string_view key, std::string_view value) {
  return boost::hash_value(std::tuple(ns, key, value));
}

std::string signature_of(const Group& group) {
  Signature signature(group.kind, group.required, group.key, group.port, group.queries.size());
  for (const Group::Query& query : group.queries) {
    signature.add(query.selector, query.namespaces, query.namespace_selector);
  }
  return signature.take();
}

void sort_distinct(std::vector<GroupId>& groups) {
  std::ranges::sort(groups);
  groups.erase(std::ranges::unique(groups).begin(), groups.end());
}

}  // namespace

std::vector<std::string> keys_needed(const api::PodShape& shape,
                                     const api::SpreadConstraint& constraint) {
  std::vector<std::string> keys;
  for (const api::SpreadConstraint& each : shape.spread) {
    if (each.topology_key == api::label::hostname) continue;
    if (each.required || &each == &constraint) keys.push_back(each.topology_key);
  }
  return keys;
}

std::string scope_signature(const api::PodShape& shape, const api::SpreadConstraint& constraint) {
  return Signature(constraint.topology_key, constraint.honor_node_affinity, constraint.honor_taints,
                   keys_needed(shape, constraint), shape.node_selector,
                   shape.node_affinity.required, shape.tolerations)
      .take();
}

GroupId Groups::intern(Group group, const std::string& detail) {
  const auto [entry, fresh] =
      by_signature_.try_emplace(signature_of(group) + detail, groups_.size());
  if (fresh) {
    group.per_node = group.key == api::label::hostname;
    groups_.push_back(std::move(group));
    index(entry->second);
  }
  return entry->second;
}

void Groups::index(GroupId id) {
  const Group& group = groups_[id];
  if (group.port) return by_port_[group.port->port].push_back(id);
  const Group::Query& query = group.queries.front();
  if (!query.selector) return;

  // Many selectors share a label such as `component=server`: take the least used.
  const bool is_local = query.namespaces.size() == 1 && !query.namespace_selector;
  const std::string_view ns = is_local ? query.namespaces.front() : std::string_view();
  const api::Expression* best = nullptr;
  std::size_t least_used = 0;
  for (const api::Expression& each : query.selector->expressions) {
    if (each.op != api::Operator::in || each.values.empty()) continue;
    const auto found = by_label_.find(label_hash(ns, each.key, each.values.front()));
    const std::size_t used = found == by_label_.end() ? 0 : found->second.size();
    if (best == nullptr || used < least_used) std::tie(best, least_used) = std::pair(&each, used);
  }
  if (best == nullptr) return unindexed_.push_back(id);
  for (const std::string& value : best->values) {
    by_label_[label_hash(ns, best->key, value)].push_back(id);
  }
}

GroupId Groups::add_term(const api::PodShape& shape, const api::PodTerm& term, Group::Kind kind,
                         bool required) {
  Group group{.kind = kind, .required = required, .key = term.topology_key};
  if (kind == Group::Kind::together && required) {
    // kube-scheduler counts only the pods that match all of the required terms.
    for (const api::PodTerm& each : shape.pod_affinity.required) {
      group.queries.push_back(query_of(shape, each));
    }
  } else {
    group.queries.push_back(query_of(shape, term));
  }
  return intern(std::move(group));
}

GroupId Groups::add_spread(const api::PodShape& shape, const api::SpreadConstraint& constraint) {
  // kube-scheduler counts no pod for an empty selector.
  const bool selects = constraint.selector && !constraint.selector->expressions.empty();
  return intern(
      {.kind = Group::Kind::spread,
       .required = constraint.required,
       .key = constraint.topology_key,
       .queries = {{.selector = selects ? constraint.selector : std::nullopt,
                    .namespaces = {shape.ns}}},
       .spread = &constraint,
       .owner = &shape},
      Signature(constraint.max_skew, constraint.min_domains, scope_signature(shape, constraint))
          .take());
}

void Groups::add_bound(const api::PodShape& shape) {
  for (const api::PodTerm& term : shape.pod_anti_affinity.required) {
    add_term(shape, term, Group::Kind::apart, true);
  }
}

std::vector<GroupId> Groups::owned_by_bound(const api::PodShape& shape) const {
  std::vector<GroupId> owned;
  owned.reserve(shape.pod_anti_affinity.required.size());
  for (const api::PodTerm& term : shape.pod_anti_affinity.required) {
    const Group group{.key = term.topology_key, .queries = {query_of(shape, term)}};
    owned.push_back(by_signature_.at(signature_of(group)));
  }
  return owned;
}

OwnedGroups Groups::add_waiting(const api::PodShape& shape) {
  const bool respect = snapshot_->policy.respect_preferences;
  OwnedGroups owned;
  for (const api::PodTerm& term : shape.pod_anti_affinity.required) {
    owned.required.push_back(add_term(shape, term, Group::Kind::apart, true));
  }
  for (const api::PodTerm& term : shape.pod_affinity.required) {
    owned.required.push_back(add_term(shape, term, Group::Kind::together, true));
  }
  for (const api::HostPort& port : shape.host_ports) {
    owned.required.push_back(intern({.key = std::string(api::label::hostname), .port = port}));
  }
  for (const api::SpreadConstraint& constraint : shape.spread) {
    if (!constraint.required && !respect) continue;
    (constraint.required ? owned.required : owned.preferred_spread)
        .push_back(add_spread(shape, constraint));
  }
  sort_distinct(owned.required);
  if (!respect) return owned;

  for (const auto& each : shape.pod_affinity.preferred) {
    owned.preferred_terms.push_back(add_term(shape, each.term, Group::Kind::together, false));
  }
  for (const auto& each : shape.pod_anti_affinity.preferred) {
    owned.preferred_terms.push_back(add_term(shape, each.term, Group::Kind::apart, false));
  }
  return owned;
}

bool Groups::matches(const Group::Query& query, const api::PodShape& shape) const {
  if (!query.selector || !query.selector->matches(shape.labels)) return false;
  if (std::ranges::contains(query.namespaces, shape.ns)) return true;
  if (!query.namespace_selector) return false;
  const auto found = snapshot_->namespace_labels.find(shape.ns);
  return found != snapshot_->namespace_labels.end()
             ? query.namespace_selector->matches(found->second)
             : query.namespace_selector->matches({{"kubernetes.io/metadata.name", shape.ns}});
}

std::vector<GroupId> Groups::clashing(const api::PodShape& shape) const {
  std::vector<GroupId> found;
  for (const api::HostPort& port : shape.host_ports) {
    const auto same_number = by_port_.find(port.port);
    if (same_number == by_port_.end()) continue;
    for (const GroupId id : same_number->second) {
      if (port.clashes_with(*groups_[id].port)) found.push_back(id);
    }
  }
  return found;
}

std::vector<GroupId> Groups::selecting(const api::PodShape& shape) const {
  if (groups_.empty()) return {};
  std::vector<GroupId> found = clashing(shape);
  const auto try_all = [&](const std::vector<GroupId>& candidates) {
    for (const GroupId id : candidates) {
      const auto holds = [&](const Group::Query& query) { return matches(query, shape); };
      if (std::ranges::all_of(groups_[id].queries, holds)) found.push_back(id);
    }
  };
  try_all(unindexed_);
  for (const auto& [key, value] : shape.labels) {
    for (const std::string_view ns : {std::string_view(shape.ns), std::string_view()}) {
      const auto named = by_label_.find(label_hash(ns, key, value));
      if (named != by_label_.end()) try_all(named->second);
    }
  }
  sort_distinct(found);
  return found;
}

}  // namespace tenon::engine
