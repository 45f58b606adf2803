#include "engine/search/followers.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace tenon::engine {

Followers::Followers(const Fleet& fleet) : model_(*fleet.model) {
  for (ClassId id = 0; id < fleet.waiting.size(); ++id) {
    for (const GroupId group : model_.classes.all[id].owned.required) {
      const Group& rule = model_.groups[group];
      if (fleet.waiting[id] > 0 && !rule.per_node && rule.kind != Group::Kind::apart)
        by_group_[group].owners.push_back(id);
    }
  }
}

void Followers::survey(GroupId group, Reach& reach) {
  for (const ClassId id : std::exchange(reach.owners, {})) {
    Stage& stage = model_.bare_stage(id);
    const auto at =
        std::ranges::find(stage.domain_ties, group, &Tie::group) - stage.domain_ties.begin();
    std::set<DomainId> domains;
    for (const Item* item : model_.launchable(stage)) domains.insert(item->domains[at]);
    ++reach.classes;
    for (const DomainId domain : domains) ++reach.can_launch[domain];
    if (domains.size() == 1) ++reach.can_only_launch[*domains.begin()];
  }
}

int Followers::hindered_by(const Item& item) {
  int hindered = 0;
  for (std::size_t at = 0; at < item.domains.size(); ++at) {
    const Tie& tie = item.stage->domain_ties[at];
    const auto found = by_group_.find(tie.group);
    const bool spreads = model_.groups[tie.group].spread != nullptr;
    // The owners of a spread take turns instead.
    if (found == by_group_.end() || !tie.member || (spreads && tie.owner)) continue;
    Reach& reach = found->second;
    survey(tie.group, reach);
    hindered += spreads ? reach.can_only_launch[item.domains[at]]
                        : reach.classes - reach.can_launch[item.domains[at]];
  }
  return hindered;
}

}  // namespace tenon::engine
