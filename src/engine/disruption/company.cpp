#include "engine/disruption/company.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "api/keys.hpp"

namespace tenon::engine::disruption {
namespace {

// A namespace selector is taken to match: too much company costs only time.
bool may_select(const api::PodTerm& term, const api::PodShape& owner, const api::PodShape& pod) {
  const bool in_scope = term.namespace_selector || std::ranges::contains(term.namespaces, pod.ns) ||
                        (term.namespaces.empty() && pod.ns == owner.ns);
  return in_scope && term.selector && term.selector->matches(pod.labels);
}

api::PodTerm term_of(const api::SpreadConstraint& rule) {
  return {.topology_key = rule.topology_key, .selector = rule.selector};
}

template <class Visit>
void for_each_term(const api::Affinity<api::PodTerm>& affinity, Visit visit) {
  for (const api::PodTerm& term : affinity.required) visit(term);
  for (const auto& preference : affinity.preferred) visit(preference.term);
}

template <class Rule, class Lost>
std::vector<Rule> all_but(const std::vector<Rule>& rules, Lost is_lost) {
  std::vector<Rule> kept;
  for (const Rule& rule : rules) {
    if (!is_lost(rule)) kept.push_back(rule);
  }
  return kept;
}

}  // namespace

bool suits(const api::PodShape& shape, const ExistingNode& node) {
  const auto repels = [&](const api::Taint& taint) {
    return taint.effect != api::Effect::prefer_no_schedule && !tolerates(shape.tolerations, taint);
  };
  const auto has = [&](const auto& label) {
    return api::lookup(*node.labels, label.first) == label.second;
  };
  const auto meets = [&](const api::NodeTerm& term) {
    return term.matches(*node.labels, node.name);
  };
  const std::vector<api::NodeTerm>& terms = shape.node_affinity.required;
  return std::ranges::none_of(node.taints, repels) &&
         std::ranges::all_of(shape.node_selector, has) &&
         (terms.empty() || std::ranges::any_of(terms, meets));
}

Company::Company(const Snapshot& snapshot) : snapshot_(snapshot) {
  for (NodeIndex node = 0; node < snapshot.nodes.size(); ++node) {
    for (const api::PodPtr& pod : snapshot.nodes[node].pods) add(pod, node);
  }
}

void Company::add(const api::PodPtr& pod, NodeIndex node) {
  Crowd*& crowd = by_shape_[pod->shape.get()];
  if (crowd == nullptr) {
    crowd = crowds_.emplace_back(std::make_unique<Crowd>(pod->shape.get())).get();
    for (const auto& [key, value] : pod->shape->labels) by_label_[{key, value}].push_back(crowd);
    for_each_term(pod->shape->pod_anti_affinity, [&](const api::PodTerm& term) {
      if (term.topology_key != api::label::hostname) repelling_.emplace_back(&term, crowd);
    });
  }
  crowd->seats.push_back({&pod, node});
}

std::vector<const Company::Crowd*> Company::selected(const api::PodTerm& term,
                                                     const api::PodShape& owner) const {
  if (!term.selector) return {};
  const std::vector<api::Expression>& expressions = term.selector->expressions;
  const auto exact = std::ranges::find_if(expressions, [](const api::Expression& each) {
    return each.op == api::Operator::in && each.values.size() == 1;
  });
  std::vector<const Crowd*> found;
  if (exact == expressions.end()) {
    for (const auto& crowd : crowds_) found.push_back(crowd.get());
  } else if (const auto labelled = by_label_.find({exact->key, exact->values.front()});
             labelled != by_label_.end()) {
    found = labelled->second;
  }
  std::erase_if(found, [&](const Crowd* crowd) { return !may_select(term, owner, *crowd->shape); });
  return found;
}

const std::vector<const Company::Seats*>& Company::of(const api::PodShape& shape) {
  const auto [entry, is_new] = company_.try_emplace(&shape);
  std::vector<const Seats*>& found = entry->second;
  if (!is_new) return found;

  const auto add_selected = [&](const api::PodTerm& term) {
    for (const Crowd* crowd : selected(term, shape)) found.push_back(&crowd->seats);
  };
  for_each_term(shape.pod_affinity, add_selected);
  for_each_term(shape.pod_anti_affinity, [&](const api::PodTerm& term) {
    if (term.topology_key != api::label::hostname) add_selected(term);
  });
  for (const api::SpreadConstraint& rule : shape.spread) add_selected(term_of(rule));
  for (const auto& [term, crowd] : repelling_) {
    if (may_select(*term, *crowd->shape, shape)) found.push_back(&crowd->seats);
  }
  return found;
}

std::string_view Company::domain(NodeIndex node, std::string_view key) const {
  return key == api::label::hostname ? snapshot_.nodes[node].name
                                     : api::value_of(*snapshot_.nodes[node].labels, key);
}

const Company::Counts& Company::counts(const void* rule, const api::PodTerm& term,
                                       const api::PodShape& owner) {
  const auto [entry, is_new] = counts_.try_emplace(rule);
  if (!is_new) return entry->second;
  for (const Crowd* crowd : selected(term, owner)) {
    for (const Seat& seat : crowd->seats) ++entry->second[domain(seat.node, term.topology_key)];
  }
  return entry->second;
}

// Those that nodes are in, and those that a pool could launch in.
std::size_t Company::domain_count(const std::string& key) {
  if (key == api::label::hostname) return SIZE_MAX;
  const auto [entry, is_new] = domain_counts_.try_emplace(key);
  if (!is_new) return entry->second;
  std::set<std::string_view> values;
  for (NodeIndex node = 0; node < snapshot_.nodes.size(); ++node) values.insert(domain(node, key));
  for (const Pool& pool : snapshot_.pools) {
    const api::Requirements required(pool.pool->template_spec.requirements);
    for (const api::InstanceType& type : pool.catalog->types) {
      for (const api::Offering& offering : type.offerings) {
        const std::string_view value = api::value_of(offering.market->labels, key);
        if (required.allows(key, value)) values.insert(value);
      }
    }
  }
  values.erase("");
  return entry->second = values.size();
}

api::PodPtr Company::without_lost_preferences(const api::PodPtr& pod, NodeIndex node) {
  const api::PodShape& shape = *pod->shape;
  if (shape.node_affinity.preferred.empty() && shape.pod_affinity.preferred.empty() &&
      shape.pod_anti_affinity.preferred.empty() &&
      std::ranges::all_of(shape.spread, &api::SpreadConstraint::required)) {
    return pod;
  }
  const auto beside = [&](const Counts& all, const std::string& key) {
    const auto found = all.find(domain(node, key));
    return found == all.end() ? 0 : found->second;
  };
  const auto has_company = [&](const auto& preference) {
    const api::PodTerm& term = preference.term;
    return beside(counts(&term, term, shape), term.topology_key) >
           (may_select(term, shape, shape) ? 1 : 0);
  };
  const auto is_skewed = [&](const api::SpreadConstraint& rule) {
    if (rule.required) return false;
    const Counts& all = counts(&rule, term_of(rule), shape);
    const int least = all.empty() || all.size() < domain_count(rule.topology_key)
                          ? 0
                          : std::ranges::min(all | std::views::values);
    return beside(all, rule.topology_key) - least > rule.max_skew;
  };
  const auto is_elsewhere = [&](const auto& preference) {
    return !preference.term.matches(*snapshot_.nodes[node].labels, snapshot_.nodes[node].name);
  };

  api::PodShape relaxed = shape;
  relaxed.node_affinity.preferred = all_but(shape.node_affinity.preferred, is_elsewhere);
  relaxed.pod_affinity.preferred = all_but(shape.pod_affinity.preferred, std::not_fn(has_company));
  relaxed.pod_anti_affinity.preferred = all_but(shape.pod_anti_affinity.preferred, has_company);
  relaxed.spread = all_but(shape.spread, is_skewed);
  if (relaxed == shape) return pod;
  auto copy = std::make_shared<api::Pod>(*pod);
  copy->shape = relaxed_.intern(std::move(relaxed));
  return copy;
}

}  // namespace tenon::engine::disruption
