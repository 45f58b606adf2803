#include <algorithm>
#include <deque>
#include <set>
#include <unordered_map>

#include <boost/container_hash/hash.hpp>

#include "engine/verify/crowds.hpp"
#include "engine/verify/rules.hpp"

namespace tenon::engine::verifier {
namespace {

// The nodes that a spread constraint looks at: a pod with only the fields that select them.
struct NodeFilter {
  std::string key;
  api::PodShape pod;
  bool honor_taints = false;

  bool operator==(const NodeFilter&) const = default;
};

// Pods of different shapes often carry the same rule, and must be counted together.
template <class Rule>
class RuleBook {
 public:
  void add(const Rule& rule, const std::optional<api::Selector>& selector, const Crowd& owner) {
    std::size_t hash = std::hash<std::string>()(owner.shape->ns);
    if (selector) {
      for (const auto& each : selector->expressions) boost::hash_combine(hash, each.values);
    }
    for (auto [known, end] = by_hash_.equal_range(hash); known != end; ++known) {
      auto& [other, owners] = rules_[known->second];
      if (other != rule || owners.front()->shape->ns != owner.shape->ns) continue;
      if (owners.back() != &owner) owners.push_back(&owner);
      return;
    }
    by_hash_.emplace(hash, rules_.size());
    rules_.push_back({rule, {&owner}});
  }

  [[nodiscard]] auto begin() const { return rules_.begin(); }
  [[nodiscard]] auto end() const { return rules_.end(); }

 private:
  std::vector<std::pair<Rule, Crowds>> rules_;
  std::unordered_multimap<std::size_t, std::size_t> by_hash_;
};

class Topology {
 public:
  Topology(const Snapshot& snapshot, std::span<const Site> sites, std::vector<Fault>& faults)
      : snapshot_(snapshot), sites_(sites), faults_(faults) {
    std::unordered_map<const api::PodShape*, std::size_t> positions;
    const auto add = [&](const Seat& seat) {
      const auto [entry, added] = positions.try_emplace(seat.pod->shape.get(), crowds_.size());
      if (added) crowds_.push_back({entry->first});
      crowds_[entry->second].seats.push_back(seat);
      crowds_[entry->second].any_placed |= seat.placed;
    };
    for (std::size_t site = 0; site < sites.size(); ++site) {
      for (const api::PodPtr& pod : sites[site].bound) add({pod.get(), site, false});
      for (const api::Pod* const pod : sites[site].placed) add({pod, site, true});
    }
    for (const Crowd& crowd : crowds_) {
      everyone_.push_back(&crowd);
      for (const auto& [key, value] : crowd.shape->labels)
        by_label_[{key, value}].push_back(&crowd);
    }
  }

  void check() {
    RuleBook<api::PodTerm> repelling;
    RuleBook<std::vector<api::PodTerm>> attracting;
    RuleBook<std::pair<api::SpreadConstraint, const Domains*>> spreading;
    for (const Crowd& crowd : crowds_) {
      const api::PodShape& pod = *crowd.shape;
      for (const auto& term : pod.pod_anti_affinity.required)
        repelling.add(term, term.selector, crowd);
      if (!crowd.any_placed) continue;
      if (const auto& terms = pod.pod_affinity.required; !terms.empty()) {
        attracting.add(terms, terms.front().selector, crowd);
      }
      for (const api::SpreadConstraint& rule : pod.spread) {
        if (rule.required) spreading.add({rule, &domains(rule, pod)}, rule.selector, crowd);
      }
    }
    for (const auto& [term, owners] : repelling) check_anti_affinity(term, owners);
    for (const auto& [terms, owners] : attracting) check_affinity(terms, owners);
    for (const auto& [rule, owners] : spreading) check_spread(rule.first, *rule.second, owners);
  }

 private:
  bool selects(const api::PodTerm& term, const std::string& own_ns,
               const api::PodShape& pod) const {
    if (!term.selector || !term.selector->matches(pod.labels)) return false;
    if (std::ranges::contains(term.namespaces, pod.ns)) return true;
    if (!term.namespace_selector) return term.namespaces.empty() && pod.ns == own_ns;
    const auto known = snapshot_.namespace_labels.find(pod.ns);
    return term.namespace_selector->matches(
        known != snapshot_.namespace_labels.end()
            ? known->second
            : api::Labels{{"kubernetes.io/metadata.name", pod.ns}});
  }

  // The crowds that all the terms select. An index finds the few that could be.
  Crowds selected(std::span<const api::PodTerm> terms, const std::string& own_ns) const {
    if (!terms.front().selector) return {};
    const Crowds* fewest = &everyone_;
    for (const api::Expression& each : terms.front().selector->expressions) {
      if (each.op != api::Operator::in || each.values.size() != 1) continue;
      const auto labelled = by_label_.find({each.key, each.values.front()});
      if (labelled == by_label_.end()) return {};
      if (labelled->second.size() < fewest->size()) fewest = &labelled->second;
    }
    Crowds found = *fewest;
    for (const api::PodTerm& term : terms) {
      std::erase_if(found,
                    [&](const Crowd* crowd) { return !selects(term, own_ns, *crowd->shape); });
    }
    return found;
  }

  const Domains& domains(const api::SpreadConstraint& rule, const api::PodShape& pod) {
    NodeFilter filter{.key = rule.topology_key, .honor_taints = rule.honor_taints};
    if (rule.honor_taints) filter.pod.tolerations = pod.tolerations;
    if (rule.honor_node_affinity) {
      filter.pod.node_selector = pod.node_selector;
      filter.pod.node_affinity.required = pod.node_affinity.required;
    }
    // A node counts only if it has the keys of all the pod's constraints.
    for (const api::SpreadConstraint& other : pod.spread) {
      if (other.required) filter.pod.spread.push_back({other.topology_key});
    }
    return domains(filter);
  }

  const Domains& domains(const NodeFilter& filter) {
    for (const auto& [known, made] : domains_) {
      if (known == filter) return made;
    }
    Domains& made = domains_.emplace_back(filter, Domains{}).second;
    std::unordered_map<std::string_view, std::size_t> numbers;
    for (const Site& site : sites_) {
      Domains::Location& location = made.of_site.emplace_back();
      if (filter.honor_taints && site.repels(filter.pod.tolerations) != nullptr) continue;
      Launches counted = site.where(filter.pod) & site.where({filter.key, api::Operator::exists});
      for (const api::SpreadConstraint& other : filter.pod.spread) {
        counted &= site.where({other.topology_key, api::Operator::exists});
      }
      location.keyed = counted == site.launches;
      for (const Value value : site.values(filter.key, counted)) {
        const std::size_t domain = numbers.try_emplace(*value, numbers.size()).first->second;
        location.may_be.push_back(domain);
        made.site_count.resize(numbers.size());
        if (site.existing == nullptr || !site.existing->deleting) ++made.site_count[domain];
      }
    }
    return made;
  }

  void check_anti_affinity(const api::PodTerm& term, const Crowds& owners) {
    const Crowds targets = selected({&term, 1}, owners.front()->shape->ns);
    const auto any_placed = [](const Crowds& crowds) {
      return std::ranges::any_of(crowds, &Crowd::any_placed);
    };
    if (!any_placed(owners) && !any_placed(targets)) return;
    const Domains& all = domains({term.topology_key});
    const auto keep_apart = [&](const Crowds& movers, const Crowds& others, const char* problem) {
      std::vector<int> count(all.site_count.size());
      for_each_seat(others, [&](const Seat& seat, const Crowd*) {
        // A pod that is shutting down holds up nothing for long, unless the rule is its own.
        if (seat.leaving() && &others == &targets) return;
        for (const std::size_t domain : all.of_site[seat.site].may_be) ++count[domain];
      });
      for_each_seat(movers, [&](const Seat& seat, const Crowd* crowd) {
        const int itself = has(others, crowd) ? 1 : 0;
        const auto shared = [&](std::size_t domain) { return count[domain] > itself; };
        if (seat.placed && std::ranges::any_of(all.of_site[seat.site].may_be, shared)) {
          fault(seat, problem, term.topology_key);
        }
      });
    };
    keep_apart(owners, targets, "breaks its anti-affinity");
    keep_apart(targets, owners, "breaks another pod's anti-affinity");
  }

  // kube-scheduler counts only pods that match all the terms. If there is none, a pod that matches
  // them itself may be the first, and its like must then follow it.
  void check_affinity(const std::vector<api::PodTerm>& terms, const Crowds& owners) {
    const std::string& ns = owners.front()->shape->ns;
    const bool follows_daemon = std::ranges::any_of(snapshot_.daemons, [&](const Daemon& daemon) {
      return std::ranges::all_of(terms,
                                 [&](auto& term) { return selects(term, ns, *daemon.shape); });
    });
    const Crowds targets = selected(terms, ns);
    for (const api::PodTerm& term : terms) {
      const Domains& all = domains({term.topology_key});
      // A node whose domain is open is a place of its own, numbered after the domains.
      const auto place_of = [&](const Seat& seat) {
        const Domains::Location& location = all.of_site[seat.site];
        return location.sure() ? location.may_be.front() : all.site_count.size() + seat.site;
      };
      std::set<std::size_t> anchored;
      std::set<std::size_t> peopled;
      bool may_start = true;
      for_each_seat(targets, [&](const Seat& seat, const Crowd* crowd) {
        peopled.insert(place_of(seat));
        if (!seat.placed || !has(owners, crowd)) anchored.insert(place_of(seat));
        if (!seat.placed && !seat.leaving() && all.of_site[seat.site].keyed) may_start = false;
      });
      for_each_seat(owners, [&](const Seat& seat, const Crowd* crowd) {
        if (!seat.placed) return;
        const Domains::Location& location = all.of_site[seat.site];
        const bool matches_itself = has(targets, crowd);
        const std::set<std::size_t>& company = matches_itself ? anchored : peopled;
        const auto has_company = [&](std::size_t place) { return company.contains(place); };
        bool joins = follows_daemon || has_company(place_of(seat)) ||
                     std::ranges::all_of(location.may_be, has_company);
        if (!joins && matches_itself && std::exchange(may_start, false)) {
          anchored.insert(place_of(seat));
          joins = true;
        }
        if (!location.keyed || !joins) fault(seat, "breaks its affinity", term.topology_key);
      });
    }
  }

  void check_spread(const api::SpreadConstraint& rule, const Domains& all, const Crowds& owners) {
    const api::PodTerm term{.selector = rule.selector};
    // To kube-scheduler, an empty selector counts no pod.
    const bool counts = rule.selector && !rule.selector->expressions.empty();
    const Crowds targets = counts ? selected({&term, 1}, owners.front()->shape->ns) : Crowds();
    for (const Seat& seat : skewed_seats(rule, all, owners, targets)) {
      fault(seat, "breaks its spread", rule.topology_key);
    }
  }

  // One is enough for a node.
  void fault(const Seat& seat, std::string_view problem, std::string_view key) {
    if (!faulted_.insert(seat.site).second) return;
    faults_.push_back(sites_[seat.site].fault(
        fmt::format("pod {} {} over {}", seat.pod->meta.key().text(), problem, key)));
  }

  const Snapshot& snapshot_;
  std::span<const Site> sites_;
  std::vector<Fault>& faults_;
  std::vector<Crowd> crowds_;
  Crowds everyone_;
  std::map<std::pair<std::string_view, std::string_view>, Crowds> by_label_;
  std::deque<std::pair<NodeFilter, Domains>> domains_;
  std::set<std::size_t> faulted_;
};

}  // namespace

void check_topology(const Snapshot& snapshot, std::span<const Site> sites,
                    std::vector<Fault>& faults) {
  Topology(snapshot, sites, faults).check();
}

}  // namespace tenon::engine::verifier
