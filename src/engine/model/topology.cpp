#include "engine/model/topology.hpp"

#include <algorithm>
#include <set>

namespace tenon::engine {

DomainId Domains::intern(std::optional<std::string_view> name) {
  if (!name) return no_domain;
  if (const auto found = ids.find(*name); found != ids.end()) return found->second;
  names.emplace_back(*name);
  return ids.emplace(*name, static_cast<DomainId>(names.size() - 1)).first->second;
}

Topology::Topology(const Groups& groups, std::span<const Host> hosts, std::deque<Shop>& shops)
    : groups_(&groups), hosts_(hosts), domains_of_(groups.size()), scope_of_(groups.size()) {
  for (GroupId id = 0; id < groups.size(); ++id) {
    const Group& group = groups[id];
    if (group.per_node) continue;
    domains_of_[id] = &domains_for(group.key);
    if (group.kind != Group::Kind::spread) continue;

    const auto [entry, fresh] = scopes_.try_emplace(scope_signature(*group.owner, *group.spread));
    if (fresh) entry->second = make_scope(group, *domains_of_[id], shops);
    scope_of_[id] = &entry->second;
    for (std::size_t at = 0; group.required && at < shops.size(); ++at) {
      const Bits& waking = entry->second.waking[at];
      if (!waking.empty()) waking_.try_emplace(&shops[at], waking).first->second |= waking;
    }
  }
}

Domains& Topology::domains_for(const std::string& key) {
  const auto [entry, fresh] = by_key_.try_emplace(key);
  Domains& domains = entry->second;
  if (fresh) {
    for (const Host& host : hosts_) domains.of_host.push_back(domains.intern(host.label(key)));
  }
  return domains;
}

Scope Topology::make_scope(const Group& group, Domains& domains, std::deque<Shop>& shops) {
  const api::PodShape& owner = *group.owner;
  const api::SpreadConstraint& constraint = *group.spread;
  std::vector<api::Expression> has_keys;
  for (std::string& key : keys_needed(owner, constraint)) {
    has_keys.push_back({std::move(key), api::Operator::exists});
  }

  Scope scope;
  std::set<DomainId> live;
  const api::NodeTerm with_keys{.labels = {has_keys}};
  for (std::size_t at = 0; at < hosts_.size(); ++at) {
    const Host& host = hosts_[at];
    const bool counts =
        host.meets(with_keys) && (!constraint.honor_node_affinity || host.is_selected_by(owner)) &&
        (!constraint.honor_taints || untolerated(owner, host.node->taints) == nullptr);
    scope.counts_host.push_back(counts);
    if (counts) live.insert(domains.of_host[at]);
  }

  for (Shop& shop : shops) {
    const Menu* const keyed = shop.narrow(shop.everything(), has_keys);
    const bool tolerated = untolerated(owner, shop.pool().template_spec.taints) == nullptr;
    const Menus selected = shop.selected_by(keyed, owner);
    Menus& counted = scope.counted.emplace_back();
    if (tolerated || !constraint.honor_taints) {
      counted = constraint.honor_node_affinity ? selected : shop.any_of(keyed, {});
    }
    if (!tolerated) continue;
    for (const Menu* menu : selected) {
      for (const Slice& slice : shop.split(*menu, group.key, domains.names)) {
        live.insert(domains.intern(slice.value));
      }
    }
  }

  for (const Menus& counted : scope.counted) {
    Bits& waking = scope.waking.emplace_back();
    for (const Menu* menu : counted) {
      for (const Slice& slice : menu->shop->split(*menu, group.key, domains.names)) {
        if (live.contains(domains.intern(slice.value))) continue;
        waking.resize(menu->offers.size());
        waking |= slice.menu->offers;
      }
    }
  }
  live.erase(no_domain);
  scope.live.assign(live.begin(), live.end());
  return scope;
}

DomainId Topology::domain_of(GroupId group, std::size_t host) const {
  const Scope* const scope = scope_of_[group];
  return scope != nullptr && !scope->counts_host[host] ? no_domain
                                                       : domains_of_[group]->of_host[host];
}

std::vector<Standing> Topology::split(GroupId group, const Menu& menu, bool for_owner) {
  Shop& shop = *menu.shop;
  Domains& domains = *domains_of_[group];
  const Scope* const scope = scope_of_[group];
  std::vector<Standing> parts;
  const auto cut = [&](const Menu& counted) {
    for (const Slice& slice : shop.split(counted, (*groups_)[group].key, domains.names)) {
      parts.push_back({domains.intern(slice.value), slice.menu});
    }
  };
  if (scope == nullptr || for_owner) {
    cut(menu);
    return parts;
  }

  // Whether another pod's constraint counts this one depends on the node that it gets.
  const Menu* uncounted = &menu;
  for (const Menu* eligible : scope->counted[shop.position()]) {
    const Menu* const counted = shop.meet(&menu, eligible);
    if (counted == nullptr) continue;
    cut(*counted);
    uncounted = counted == &menu ? nullptr : shop.narrow(uncounted, ~counted->offers);
  }
  if (uncounted != nullptr) parts.push_back({no_domain, uncounted});
  return parts;
}

const Menu* Topology::quiet_part(const Menu& menu) const {
  const auto found = waking_.find(menu.shop);
  return found == waking_.end() ? &menu : menu.shop->narrow(&menu, ~found->second);
}

}  // namespace tenon::engine
