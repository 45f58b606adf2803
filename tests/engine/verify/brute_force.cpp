#include "tests/engine/verify/brute_force.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "api/keys.hpp"

namespace tenon::engine::small {
namespace {

using Pod = const api::PodShape*;
using std::ranges::all_of;
using std::ranges::any_of;

struct Host {
  api::Labels labels;
  std::vector<api::Taint> taints;
  api::Resources allocatable;
  api::Resources attach_limits;
  std::vector<Pod> daemons;
  std::vector<Pod> running;
  std::vector<Pod> planned;
  // For a new node.
  PoolIndex pool = 0;
  api::Resources capacity;
  api::PriceMicros price_micros = 0;
};

using Hosts = std::vector<Host>;

bool tolerates(Pod pod, const Host& host) {
  return all_of(host.taints, [&](auto& taint) { return api::tolerates(pod->tolerations, taint); });
}

bool matches_any(const std::vector<api::NodeTerm>& terms, const Host& host) {
  return terms.empty() || any_of(terms, [&](auto& term) { return term.matches(host.labels, ""); });
}

bool selects(Pod pod, const Host& host) {
  return std::ranges::includes(host.labels, pod->node_selector) &&
         matches_any(pod->node_affinity.required, host);
}

Host with_daemons(const Snapshot& snapshot, Host host) {
  for (const auto& [key, daemon] : snapshot.daemons) {
    if (tolerates(&*daemon, host) && selects(&*daemon, host)) host.daemons.push_back(&*daemon);
  }
  return host;
}

Hosts existing_hosts(const Snapshot& snapshot) {
  Hosts hosts;
  for (const ExistingNode& node : snapshot.nodes) {
    Host host{*node.labels, node.taints, node.allocatable, node.attach_limits};
    api::put(host.labels, api::label::hostname, node.name);
    for (const api::PodPtr& pod : node.pods) host.running.push_back(pod->shape.get());
    hosts.push_back(with_daemons(snapshot, host));
  }
  return hosts;
}

Hosts launches(const Snapshot& snapshot, PoolIndex pool,
               const std::vector<api::Expression>& rules) {
  Hosts hosts;
  const api::NodePool& spec = *snapshot.pools[pool].pool;
  for (const api::InstanceType& type : snapshot.pools[pool].catalog->types) {
    for (const api::Offering& offering : type.offerings) {
      Host host{spec.node_labels(), spec.template_spec.taints, type.allocatable,
                type.attach_limits};
      api::overlay(host.labels, *type.labels);
      api::overlay(host.labels, offering.market->labels);
      if (!offering.available || !api::Selector{rules}.matches(host.labels)) continue;
      host.pool = pool;
      host.capacity = type.capacity;
      host.price_micros = offering.price_micros;
      hosts.push_back(with_daemons(snapshot, host));
    }
  }
  return hosts;
}

void join(Hosts& hosts, Host host) {
  api::put(host.labels, api::label::hostname, fmt::format("new-{}", hosts.size()));
  hosts.push_back(std::move(host));
}

// The rules that no other node has a say in. `pod` is the last of those that the host would get.
bool fits(const Snapshot& snapshot, const Host& host, std::span<const Pod> added) {
  const Pod pod = added.back();
  std::vector<Pod> others = host.daemons;
  others.append_range(host.running);
  others.append_range(added.first(added.size() - 1));
  api::Resources used = pod->requests;
  std::size_t volumes = pod->volume_claims.size();
  for (const Pod other : others) {
    used += other->requests;
    volumes += other->volume_claims.size();
    for (const api::HostPort& port : pod->host_ports) {
      if (std::ranges::contains(other->host_ports, port)) return false;
    }
  }
  for (const auto& [name, amount] : pod->requests) {
    if (used.get(name) > host.allocatable.get(name)) return false;
  }
  for (const std::string& claim : pod->volume_claims) {
    if (std::cmp_greater(volumes, host.attach_limits.begin()->second)) return false;
    const auto volume = snapshot.storage.volumes.find(claim);
    if (volume == snapshot.storage.volumes.end()) continue;
    if (!matches_any(volume->second->node_terms, host)) return false;
  }
  return tolerates(pod, host) && selects(pod, host);
}

bool together(const Host& one, const Host& other, const std::string& key) {
  return one.labels.contains(key) && api::lookup(one.labels, key) == api::lookup(other.labels, key);
}

bool keeps_spread(const Hosts& hosts, const Host& host, Pod pod,
                  const api::SpreadConstraint& rule) {
  if (!host.labels.contains(rule.topology_key)) return false;
  std::map<std::string, std::ptrdiff_t> counts;
  for (const Host& each : hosts) {
    if (!each.labels.contains(rule.topology_key)) continue;
    if (rule.honor_node_affinity && !selects(pod, each)) continue;
    if (rule.honor_taints && !tolerates(pod, each)) continue;
    counts[each.labels.at(rule.topology_key)] += std::ranges::count_if(
        each.running, [&](Pod other) { return rule.selector->matches(other->labels); });
  }
  const std::ptrdiff_t least =
      std::ssize(counts) < rule.min_domains ? 0 : std::ranges::min(std::views::values(counts));
  const int self = rule.selector->matches(pod->labels) ? 1 : 0;
  return counts[host.labels.at(rule.topology_key)] + self - least <= rule.max_skew;
}

bool keeps_topology(const Hosts& hosts, const Host& host, Pod pod) {
  const auto& wanted = pod->pod_affinity.required;
  const auto is_wanted = [&](Pod other) {
    return all_of(wanted, [&](auto& term) { return term.selector->matches(other->labels); });
  };
  std::set<const api::PodTerm*> met;
  bool first = is_wanted(pod);
  for (const Host& each : hosts) {
    const auto repels = [&](Pod owner, Pod target) {
      return any_of(owner->pod_anti_affinity.required, [&](const api::PodTerm& term) {
        return term.selector->matches(target->labels) && together(host, each, term.topology_key);
      });
    };
    for (const Pod other : each.running) {
      if (repels(pod, other) || repels(other, pod)) return false;
      for (const api::PodTerm& term : wanted) {
        if (!is_wanted(other) || !each.labels.contains(term.topology_key)) continue;
        first = false;
        if (together(host, each, term.topology_key)) met.insert(&term);
      }
    }
  }
  return all_of(wanted, [&](auto& term) { return host.labels.contains(term.topology_key); }) &&
         (first || met.size() == wanted.size()) &&
         all_of(pod->spread, [&](auto& rule) { return keeps_spread(hosts, host, pod, rule); });
}

using Unplaced = std::vector<std::pair<const Host*, Pod>>;

// Tries each order. `dead_ends` holds what was still planned where none worked.
bool has_order(Hosts& hosts, std::set<Unplaced>& dead_ends) {
  Unplaced state;
  for (const Host& host : hosts) {
    for (const Pod pod : host.planned) state.emplace_back(&host, pod);
  }
  if (state.empty()) return true;
  if (!dead_ends.insert(state).second) return false;
  for (Host& host : hosts) {
    for (std::size_t i = 0; i < host.planned.size(); ++i) {
      const Pod pod = host.planned[i];
      if (!keeps_topology(hosts, host, pod)) continue;
      host.planned.erase(host.planned.begin() + i);
      host.running.push_back(pod);
      const bool found = has_order(hosts, dead_ends);
      host.running.pop_back();
      host.planned.insert(host.planned.begin() + i, pod);
      if (found) return true;
    }
  }
  return false;
}

bool has_order(Hosts& hosts) {
  std::set<Unplaced> dead_ends;
  return has_order(hosts, dead_ends);
}

bool all_fit(const Snapshot& snapshot, const Host& host) {
  for (std::size_t count = 1; count <= host.planned.size(); ++count) {
    if (!fits(snapshot, host, std::span(host.planned).first(count))) return false;
  }
  return true;
}

bool within_limits(const Snapshot& snapshot, const Hosts& hosts) {
  std::vector<api::Resources> usage(snapshot.pools.size());
  for (const Host& host : hosts | std::views::drop(snapshot.nodes.size())) {
    if (host.planned.empty() || snapshot.pools[host.pool].pool->limits.empty()) continue;
    usage[host.pool] += host.capacity;
    usage[host.pool].add("nodes", 1);
    for (const auto& [name, limit] : snapshot.pools[host.pool].pool->limits) {
      if (usage[host.pool].get(name) > limit) return false;
    }
  }
  return true;
}

bool every_launch_works(const Snapshot& snapshot, std::span<const NewNode> unlaunched,
                        Hosts& hosts) {
  if (unlaunched.empty()) return within_limits(snapshot, hosts) && has_order(hosts);
  const NewNode& node = unlaunched.front();
  const api::Selector pool{snapshot.pools[node.pool].pool->template_spec.requirements};
  const Hosts allowed = launches(snapshot, node.pool, node.requirements);
  return !allowed.empty() && all_of(allowed, [&](Host host) {
    for (const PodIndex pod : node.pods) host.planned.push_back(&*snapshot.waiting[pod].pod->shape);
    if (!pool.matches(host.labels) || !all_fit(snapshot, host)) return false;
    join(hosts, std::move(host));
    const bool holds = every_launch_works(snapshot, unlaunched.subspan(1), hosts);
    hosts.pop_back();
    return holds;
  });
}

class Search {
 public:
  explicit Search(const Snapshot& snapshot)
      : snapshot_(snapshot), hosts_(existing_hosts(snapshot)) {
    for (PoolIndex pool = 0; pool < snapshot.pools.size(); ++pool) {
      menu_.append_range(
          launches(snapshot, pool, snapshot.pools[pool].pool->template_spec.requirements));
    }
    std::ranges::stable_sort(menu_, {}, &Host::price_micros);
    // One of each stays empty, for a spread to see.
    for (const Host& host : menu_) join(hosts_, host);
  }

  void place(std::span<const PodIndex> pods, api::PriceMicros cost) {
    if (pods.empty()) {
      if (is_better(cost) && has_order(hosts_)) best = cost;
      return;
    }
    const Pod pod = snapshot_.waiting[pods.front()].pod->shape.get();
    for (std::size_t host = 0; host < hosts_.size(); ++host) {
      if (host >= snapshot_.nodes.size() && hosts_[host].planned.empty()) continue;
      hosts_[host].planned.push_back(pod);
      if (fits(snapshot_, hosts_[host], hosts_[host].planned)) place(pods.subspan(1), cost);
      hosts_[host].planned.pop_back();
    }
    for (const Host& host : menu_) {
      if (!is_better(cost + host.price_micros) || !fits(snapshot_, host, {&pod, 1})) continue;
      join(hosts_, host);
      hosts_.back().planned = {pod};
      if (within_limits(snapshot_, hosts_)) place(pods.subspan(1), cost + host.price_micros);
      hosts_.pop_back();
    }
  }

  std::optional<api::PriceMicros> best;

 private:
  [[nodiscard]] bool is_better(api::PriceMicros cost) const { return !best || cost < *best; }

  const Snapshot& snapshot_;
  Hosts hosts_;
  Hosts menu_;
};

}  // namespace

bool comes_true(const Snapshot& snapshot, const Plan& plan) {
  Hosts hosts = existing_hosts(snapshot);
  for (const auto& [pod, node] : plan.placements) {
    hosts[node].planned.push_back(snapshot.waiting[pod].pod->shape.get());
  }
  return all_of(hosts, [&](const Host& host) { return all_fit(snapshot, host); }) &&
         every_launch_works(snapshot, plan.new_nodes, hosts);
}

std::optional<api::PriceMicros> optimum(const Snapshot& snapshot, const std::vector<PodIndex>& pods,
                                        std::optional<api::PriceMicros> known) {
  Search search(snapshot);
  search.best = known;
  search.place(pods, 0);
  return search.best;
}

}  // namespace tenon::engine::small
