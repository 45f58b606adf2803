#include "engine/verify/site.hpp"

#include <algorithm>

#include "api/keys.hpp"

namespace tenon::engine::verifier {

Menu::Menu(const api::Catalog& catalog) : catalog_(catalog) {
  boost::unordered_flat_map<const api::Market*, std::size_t> positions;
  for (std::size_t type = 0; type < catalog.types.size(); ++type) {
    const std::size_t first = entries_.size();
    for (const api::Offering& offering : catalog.types[type].offerings) {
      if (!offering.available) continue;
      const auto [market, added] = positions.try_emplace(offering.market.get(), markets_.size());
      if (added) markets_.push_back(market->first);
      entries_.push_back({&offering, type, market->second});
    }
    for (Entry& entry : std::span(entries_).subspan(first))
      entry.last_of_type = entries_.size() - 1;
  }
}

Menu::Column& Menu::column(std::string_view key) {
  if (const auto known = columns_.find(key); known != columns_.end()) return known->second;
  Column& made = columns_[std::string(key)];
  if (!api::is_well_known(key)) return made;

  for (const api::Market* const market : markets_) {
    made.of_market.push_back(api::lookup(market->labels, key));
  }
  const bool by_market = std::ranges::all_of(made.of_market, &Value::has_value);
  for (const api::InstanceType& type : catalog_.types) {
    made.of_type.push_back(by_market ? std::nullopt : api::lookup(*type.labels, key));
  }
  for (std::size_t first = 0, end = 0; first < entries_.size(); first = end) {
    const Value value = made.of(entries_[first]);
    end = first + 1;
    while (end < entries_.size() && made.of(entries_[end]) == value) ++end;
    if (value) made.by_value[*value].push_back({first, end - first});
  }
  return made;
}

Launches Menu::where(const api::Expression& expression) {
  Column& labels = column(expression.key);
  // Many claims have the same long list of types. Its length and its end tell most lists apart.
  const std::vector<std::string>& listed = expression.values;
  auto& answers = labels.answers[{listed.size(), listed.empty() ? "" : listed.back()}];
  for (const auto& [asked, answer] : answers) {
    if (asked == expression) return answer;
  }
  Launches answer(entries_.size());
  const auto mark = [&](const Runs& runs, bool allowed) {
    for (const auto& [first, count] : runs) answer.set(first, count, allowed);
  };
  if (expression.op == api::Operator::in) {
    for (const std::string& value : listed) {
      const auto found = labels.by_value.find(value);
      if (found != labels.by_value.end()) mark(found->second, true);
    }
  } else {
    if (expression.allows(std::nullopt)) answer.set();
    for (const auto& [value, runs] : labels.by_value) mark(runs, expression.allows(value));
  }
  answers.emplace_back(expression, answer);
  return answer;
}

std::vector<Value> Menu::values(std::string_view key, Launches launches) {
  std::vector<Value> found;
  for (auto i = launches.find_first(); i != Launches::npos; i = launches.find_next(i)) {
    const Value value = found.emplace_back(column(key).of(entries_[i]));
    launches -= value ? where({std::string(key), api::Operator::in, {std::string(*value)}})
                      : where({std::string(key), api::Operator::does_not_exist});
  }
  return found;
}

std::vector<std::size_t> Menu::types(const Launches& launches) const {
  std::vector<std::size_t> found;
  for (auto i = launches.find_first(); i != Launches::npos;
       i = launches.find_next(entries_[i].last_of_type)) {
    found.push_back(entries_[i].type);
  }
  return found;
}

const std::vector<std::int64_t>& Menu::allocatable(const std::string& resource) {
  std::vector<std::int64_t>& amounts = allocatable_[resource];
  if (!amounts.empty()) return amounts;
  for (const auto& type : catalog_.types) amounts.push_back(type.allocatable.get(resource));
  return amounts;
}

Site::Site(const ExistingNode& node)
    : name(node.name), existing(&node), launches(1, 1), taints(node.taints), bound(node.pods) {}

// The space in the name keeps any selector from naming it.
Site::Site(const NewNode& node, std::size_t position, const api::NodePool& pool, Menu& pool_menu)
    : name(fmt::format("new node {} of {}", position, pool.meta.name)),
      planned(&node),
      new_node(position),
      menu(&pool_menu),
      launches(Launches(menu->entries().size()).set()),
      taints(pool.template_spec.taints) {
  for (const api::Expression& each : node.requirements) launches = where(each);
}

std::vector<Value> Site::values(std::string_view key, const Launches& among) const {
  if (among.none()) return {};
  if (menu != nullptr && menu->decides(key)) return menu->values(key, among);
  if (const Value value = api::lookup(existing ? *existing->labels : planned->labels, key)) {
    return {value};
  }
  if (key == api::label::hostname) return {name};
  if (existing != nullptr) return {std::nullopt};
  if (key == api::label::registered || key == api::label::initialized) return {"true"};

  const api::Requirement* const choice = menu->catalog().choices.find(key);
  if (choice == nullptr) return {std::nullopt};
  std::vector<Value> open(choice->values().begin(), choice->values().end());
  for (const api::Expression& each : planned->requirements) {
    if (each.key == key) std::erase_if(open, [&](Value value) { return !each.allows(value); });
  }
  return open;
}

Launches Site::where(const api::Expression& expression) const {
  if (menu != nullptr && menu->decides(expression.key)) return menu->where(expression) & launches;
  const std::vector<Value> open = values(expression.key, launches);
  const bool holds = !open.empty() && std::ranges::all_of(open, [&](Value value) {
    return expression.allows(value);
  });
  return holds ? launches : Launches(launches.size());
}

Launches Site::where(std::span<const api::NodeTerm> terms) const {
  if (terms.empty()) return launches;
  Launches any(launches.size());
  for (const api::NodeTerm& term : terms) {
    if (term.labels.expressions.empty() && term.fields.expressions.empty()) continue;
    // A node that has a claim goes by the claim's name here, and by its host's in Kubernetes.
    const auto names_it = [&](const api::Expression& field) {
      return field.allows(name) ||
             (existing &&
              field.allows(api::lookup(*existing->labels, api::label::hostname).value_or(name)));
    };
    if (!std::ranges::all_of(term.fields.expressions, names_it)) continue;
    Launches all = launches;
    for (const api::Expression& each : term.labels.expressions) all &= where(each);
    any |= all;
  }
  return any;
}

Launches Site::where(const api::PodShape& pod) const {
  Launches all = where(pod.node_affinity.required);
  for (const auto& [key, value] : pod.node_selector) {
    all &= where(api::Expression{key, api::Operator::in, {value}});
  }
  return all;
}

const api::Taint* Site::repels(std::span<const api::Toleration> tolerations) const {
  const auto found = std::ranges::find_if(taints, [&](const api::Taint& taint) {
    return taint.effect != api::Effect::prefer_no_schedule && !api::tolerates(tolerations, taint);
  });
  return found == taints.end() ? nullptr : &*found;
}

Fault Site::fault(std::string_view problem) const {
  return {new_node, fmt::format("{}: {}", name, problem)};
}

}  // namespace tenon::engine::verifier
