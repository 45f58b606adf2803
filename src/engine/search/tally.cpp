#include "engine/search/tally.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace tenon::engine {

Tally::Tally(const Model& model) : model_(&model), groups_(model.groups.size()) {}

Count& Tally::at(GroupId group, DomainId domain) {
  GroupCounts& counts = groups_[group];
  if (std::cmp_less_equal(counts.by_domain.size(), domain)) counts.by_domain.resize(domain + 1);
  counts.least.reset();
  return counts.by_domain[domain];
}

Count Tally::in_domain(GroupId group, DomainId domain) const {
  const std::vector<Count>& counts = groups_[group].by_domain;
  return domain >= 0 && std::cmp_less(domain, counts.size()) ? counts[domain] : Count{};
}

NodeCounts Tally::count_bound(std::size_t host) {
  NodeCounts on_node;
  if (groups_.empty()) return on_node;
  const Groups& groups = model_->groups;
  const auto count_in = [&](GroupId group) -> Count* {
    if (groups[group].per_node) return &on_node[group];
    const DomainId domain = model_->topology.domain_of(group, host);
    return domain == no_domain ? nullptr : &at(group, domain);
  };

  for (const api::PodPtr& pod : model_->hosts[host].node->pods) {
    const auto [entry, fresh] = bound_ties_.try_emplace(pod->shape.get());
    if (fresh) entry->second = {groups.selecting(*pod->shape), groups.owned_by_bound(*pod->shape)};
    for (const GroupId group : entry->second.owned) {
      if (Count* const count = count_in(group)) ++count->owners;
    }
    for (const GroupId group : entry->second.member_of) {
      // A terminating pod still holds its ports.
      Count* const count = pod->active() || groups[group].port ? count_in(group) : nullptr;
      if (count == nullptr) continue;
      ++count->members;
      ++groups_[group].members;
    }
  }
  for (const Daemon* daemon : model_->hosts[host].daemons) {
    for (const GroupId group : groups.clashing(*daemon->shape)) ++on_node[group].members;
  }
  return on_node;
}

int Tally::least(GroupId group) const {
  const GroupCounts& counts = groups_[group];
  const Scope* const scope = model_->topology.scope(group);
  if (scope == nullptr || counts.woken || scope->live.empty() ||
      std::cmp_less(scope->live.size(), model_->groups[group].spread->min_domains)) {
    return 0;
  }
  if (!counts.least) {
    counts.least = std::ranges::min(scope->live | std::views::transform([&](DomainId domain) {
                                      return in_domain(group, domain).members;
                                    }));
  }
  return *counts.least;
}

// A pod that matches its own affinity may be the first, if no pod anywhere matches.
bool Tally::may_found(const Stage& stage, const Tie& tie) const {
  if (!tie.member || members(tie.group) > 0) return false;
  return !model_->groups[tie.group].required ||
         std::ranges::none_of(stage.pods->owned.required, [&](GroupId other) {
           return model_->groups[other].kind == Group::Kind::together && members(other) > 0;
         });
}

bool Tally::admits(const Stage& stage, const Tie& tie, Count here) const {
  if (!tie.heeded) return true;
  const Group& group = model_->groups[tie.group];
  switch (group.kind) {
    case Group::Kind::apart:
      return (!tie.owner || here.members == 0) && (!tie.member || here.owners == 0);
    case Group::Kind::together:
      return here.members > 0 || (tie.owner ? may_found(stage, tie) : !groups_[tie.group].founded);
    case Group::Kind::spread:
      return (!tie.owner && here.owners == 0) ||
             here.members + (tie.member ? 1 : 0) - least(tie.group) <= group.spread->max_skew;
  }
  std::unreachable();
}

const Tie* Tally::objection(const Item& item, bool with_spread) const {
  const Stage& stage = *item.stage;
  for (std::size_t at = 0; at < item.domains.size(); ++at) {
    const Tie& tie = stage.domain_ties[at];
    const Group::Kind kind = model_->groups[tie.group].kind;
    if (item.domains[at] == no_domain) {
      if (tie.owner && kind != Group::Kind::apart) return &tie;
    } else if ((with_spread || kind != Group::Kind::spread) &&
               !admits(stage, tie, in_domain(tie.group, item.domains[at]))) {
      return &tie;
    }
  }
  return nullptr;
}

const Tie* Tally::objection(const Stage& stage, const NodeCounts& node) const {
  for (const Tie& tie : stage.node_ties) {
    const auto found = node.find(tie.group);
    if (!admits(stage, tie, found == node.end() ? Count{} : found->second)) return &tie;
  }
  return nullptr;
}

bool Tally::is_skewed(const Item& item) const {
  for (std::size_t at = 0; at < item.domains.size(); ++at) {
    const Tie& tie = item.stage->domain_ties[at];
    const api::SpreadConstraint* const spread = model_->groups[tie.group].spread;
    if (spread != nullptr && tie.owner &&
        in_domain(tie.group, item.domains[at]).members - least(tie.group) > spread->max_skew) {
      return true;
    }
  }
  return false;
}

int Tally::crowd(const Item& item) const {
  int crowd = 0;
  for (std::size_t at = 0; at < item.domains.size(); ++at) {
    const GroupId group = item.stage->domain_ties[at].group;
    if (model_->groups[group].spread != nullptr)
      crowd += in_domain(group, item.domains[at]).members;
  }
  return crowd;
}

void Tally::count(const Item& item, int pods) {
  const auto count_member = [&](const Tie& tie) {
    GroupCounts& counts = groups_[tie.group];
    counts.founded = tie.owner && (counts.founded || counts.members == 0);
    counts.members += pods;
  };
  for (const Tie& tie : item.stage->node_ties) {
    if (tie.member) count_member(tie);
  }
  for (std::size_t index = 0; index < item.domains.size(); ++index) {
    const Tie& tie = item.stage->domain_ties[index];
    if (item.domains[index] == no_domain) continue;
    Count& count = at(tie.group, item.domains[index]);
    if (tie.owner) count.owners += pods;
    if (!tie.member) continue;
    count.members += pods;
    count_member(tie);
  }
}

void Tally::count_on_node(const Stage& stage, int pods, NodeCounts& node) {
  for (const Tie& tie : stage.node_ties) {
    Count& count = node[tie.group];
    if (tie.owner) count.owners += pods;
    if (tie.member) count.members += pods;
  }
}

}  // namespace tenon::engine
