#include "engine/verify.hpp"

#include <algorithm>
#include <map>

#include "engine/verify/rules.hpp"

namespace tenon::engine {
namespace verifier {
namespace {

// Until this holds, the plan's positions cannot be followed.
std::vector<Fault> check_accounts(const Snapshot& snapshot, const Plan& plan) {
  std::vector<Fault> faults;
  std::vector<int> listed(snapshot.waiting.size());
  const auto count = [&](PodIndex pod) {
    if (pod < listed.size()) {
      ++listed[pod];
    } else {
      faults.push_back({{}, fmt::format("there is no waiting pod {}", pod)});
    }
  };
  for (std::size_t i = 0; i < plan.new_nodes.size(); ++i) {
    const NewNode& node = plan.new_nodes[i];
    std::ranges::for_each(node.pods, count);
    if (node.pool >= snapshot.pools.size() || node.type == nullptr || node.offering == nullptr) {
      faults.push_back({i, fmt::format("new node {} lacks a pool, a type or an offering", i)});
    }
  }
  for (const auto& [pod, node] : plan.placements) {
    count(pod);
    if (node >= snapshot.nodes.size())
      faults.push_back({{}, fmt::format("there is no node {}", node)});
  }
  for (const LeftOver& left : plan.left_over) std::ranges::for_each(left.pods, count);
  for (PodIndex pod = 0; pod < listed.size(); ++pod) {
    if (listed[pod] == 1) continue;
    faults.push_back({{},
                      fmt::format("pod {} is listed {} times",
                                  snapshot.waiting[pod].pod->meta.key().text(), listed[pod])});
  }
  return faults;
}

// As in Karpenter, a type offers all its values, even those that the node's pods rule out.
std::size_t count_values(const Site& site, std::string_view key) {
  Menu& menu = *site.menu;
  Launches wider(site.launches.size());
  std::vector<bool> kept(menu.catalog().types.size());
  for (const std::size_t type : menu.types(site.launches)) kept[type] = true;
  for (std::size_t i = 0; i < wider.size(); ++i) wider[i] = kept[menu.entries()[i].type];
  return std::ranges::count_if(menu.values(key, wider), &Value::has_value);
}

std::optional<std::string> claim_problem(const Snapshot& snapshot, const Site& site) {
  const NewNode& node = *site.planned;
  const api::NodePool& pool = *snapshot.pools[node.pool].pool;
  const std::vector<Menu::Entry>& entries = site.menu->entries();
  const auto entry = std::ranges::lower_bound(
      entries, node.type->name, {},
      [&](const Menu::Entry& each) -> auto& { return site.menu->catalog().types[each.type].name; });
  const auto planned =
      std::ranges::find(entry, entries.end(), node.offering, &Menu::Entry::offering);
  if (planned == entries.end() || planned->type != entry->type ||
      !site.launches[planned - entries.begin()]) {
    return fmt::format("{} in {} is not on offer under its requirements", node.type->name,
                       node.offering->market->zone);
  }

  std::vector<api::Expression> rules = pool.template_spec.requirements;
  for (const auto& [key, value] : pool.node_labels())
    rules.push_back({key, api::Operator::in, {value}});
  // A reservation is for one type, and needs no fallback.
  const bool may_fall_short = (node.min_values_relaxed && !snapshot.policy.strict_min_values) ||
                              node.offering->market->capacity_type == api::CapacityType::reserved;
  for (const api::Expression& rule : rules) {
    if (site.where(rule) != site.launches) {
      return fmt::format("it may not meet its pool's {}", describe(rule));
    }
    if (rule.min_values > 1 && !may_fall_short && site.menu->decides(rule.key) &&
        std::cmp_less(count_values(site, rule.key), rule.min_values)) {
      return fmt::format("it has fewer than {} values of {}", rule.min_values, rule.key);
    }
  }
  return std::nullopt;
}

// Limits and reservations go to the nodes in order, so that dropping those at fault is enough.
class Allowance {
 public:
  explicit Allowance(const Snapshot& snapshot) : snapshot_(snapshot) {
    for (const Pool& pool : snapshot.pools) usage_.push_back(pool.usage);
  }

  std::optional<std::string> take(const Site& site) {
    const NewNode& node = *site.planned;
    const api::Resources& limits = snapshot_.pools[node.pool].pool->limits;
    api::Resources usage = usage_[node.pool];
    for (const auto& [name, limit] : limits) {
      std::int64_t most = name == api::resource::nodes ? 1 : 0;
      for (const std::size_t type : site.menu->types(site.launches)) {
        most = std::max(most, site.menu->catalog().types[type].capacity.get(name));
      }
      usage.add(name, most);
      if (most > 0 && usage.get(name) > limit) {
        return fmt::format("it may take its pool over the limit on {}", name);
      }
    }
    const api::Market& market = *node.offering->market;
    if (market.capacity_type == api::CapacityType::reserved &&
        ++reserved_[market.reservation_id] > node.offering->reserved_free) {
      return fmt::format("reservation {} has no free slot", market.reservation_id);
    }
    usage_[node.pool] = std::move(usage);
    return std::nullopt;
  }

 private:
  const Snapshot& snapshot_;
  std::vector<api::Resources> usage_;
  std::map<std::string, std::int32_t> reserved_;
};

std::vector<Fault> check_plan(const Snapshot& snapshot, const Plan& plan) {
  std::vector<Fault> faults = check_accounts(snapshot, plan);
  if (!faults.empty()) return faults;

  std::vector<Site> sites(snapshot.nodes.begin(), snapshot.nodes.end());
  for (const auto& [pod, node] : plan.placements) {
    sites[node].placed.push_back(snapshot.waiting[pod].pod.get());
  }
  std::map<const api::Catalog*, Menu> menus;
  Allowance allowance(snapshot);
  for (std::size_t i = 0; i < plan.new_nodes.size(); ++i) {
    const NewNode& node = plan.new_nodes[i];
    const Pool& pool = snapshot.pools[node.pool];
    Menu& menu = menus.try_emplace(pool.catalog.get(), *pool.catalog).first->second;
    Site site(node, i, *pool.pool, menu);
    for (const PodIndex pod : node.pods) site.placed.push_back(snapshot.waiting[pod].pod.get());
    const auto problem =
        claim_problem(snapshot, site).or_else([&] { return allowance.take(site); });
    if (problem) faults.push_back(site.fault(*problem));
    sites.push_back(std::move(site));
  }
  for (const Site& site : sites) check_fit(snapshot, site, faults);
  check_topology(snapshot, sites, faults);
  return faults;
}

}  // namespace
}  // namespace verifier

std::vector<Fault> verify(const Snapshot& snapshot, const Plan& plan) {
  return verifier::check_plan(snapshot, plan);
}

}  // namespace tenon::engine
