#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "engine/model/groups.hpp"
#include "engine/model/hosts.hpp"
#include "engine/model/menu.hpp"

namespace tenon::engine {

using DomainId = std::int32_t;
// The node lacks the topology key, or the spread constraint does not count it.
inline constexpr DomainId no_domain = -1;

// The values of one topology key.
struct Domains {
  std::vector<std::string> names;
  std::map<std::string, DomainId, std::less<>> ids;
  std::vector<DomainId> of_host;

  DomainId intern(std::optional<std::string_view> name);
};

// The nodes that a spread constraint counts, and the domains that hold its minimum down.
//
// kube-scheduler knows only the domains of real nodes. The *live* ones here are those, and those
// that the pod itself could launch in. A domain that only other pods can launch in is dormant until
// one does; their launches avoid it where they can.
struct Scope {
  std::vector<bool> counts_host;
  std::vector<Menus> counted;  // By shop.
  std::vector<DomainId> live;
  std::vector<Bits> waking;  // By shop: the counted offers in dormant domains. May be empty.
};

// A menu whose nodes all stand in one domain of a group.
struct Standing {
  DomainId domain = no_domain;
  const Menu* menu = nullptr;
};

// Where nodes, existing and new, stand in each group that is not per node.
class Topology {
 public:
  Topology(const Groups& groups, std::span<const Host> hosts, std::deque<Shop>& shops);

  [[nodiscard]] DomainId domain_of(GroupId group, std::size_t host) const;
  // Cuts a menu into parts that each stand in one domain.
  [[nodiscard]] std::vector<Standing> split(GroupId group, const Menu& menu, bool for_owner);

  [[nodiscard]] const std::string& name_of(GroupId group, DomainId domain) const {
    return domains_of_[group]->names[domain];
  }
  // Null unless the group spreads over domains.
  [[nodiscard]] const Scope* scope(GroupId group) const { return scope_of_[group]; }
  // The part of a menu that wakes no dormant domain of a required constraint.
  [[nodiscard]] const Menu* quiet_part(const Menu& menu) const;

 private:
  Domains& domains_for(const std::string& key);
  Scope make_scope(const Group& group, Domains& domains, std::deque<Shop>& shops);

  const Groups* groups_;
  std::span<const Host> hosts_;
  std::map<std::string, Domains> by_key_;
  std::map<std::string, Scope> scopes_;
  std::vector<Domains*> domains_of_;
  std::vector<const Scope*> scope_of_;
  std::map<const Shop*, Bits> waking_;
};

}  // namespace tenon::engine
