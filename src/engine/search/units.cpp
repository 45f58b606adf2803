#include "engine/search/units.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <ranges>

#include <boost/unordered/unordered_flat_map.hpp>

namespace tenon::engine {
namespace {

constexpr std::size_t max_hosts = 256;

using UnitIndex = boost::unordered_flat_map<const Item*, std::size_t>;

Unit make_unit(const Groups& groups, std::span<const Lot> lots, Menus menus) {
  Unit unit{.lots = {lots.begin(), lots.end()}, .menus = std::move(menus)};
  FleetNode alone{.load = Amounts(lots.front().item->request().size())};
  NodeCounts heeded;
  for (const auto& [item, count] : lots) {
    alone.put(*item, count);
    for (const Tie& tie : item->stage->node_ties) {
      if (tie.heeded) heeded[tie.group] = alone.counts[tie.group];
    }
  }
  unit.size = alone.load;
  unit.marks = marks_of(groups, heeded);
  unit.needs_last_resort = alone.needing_last_resort > 0;
  return unit;
}

void add_single(const Groups& groups, const Item& item, std::pair<NodeId, int> home,
                UnitIndex& index, std::vector<Unit>& units) {
  const auto [entry, fresh] = index.try_emplace(&item, units.size());
  if (fresh) units.push_back(make_unit(groups, std::array{Lot{&item, 1}}, item.menus));
  units[entry->second].homes.push_back(home);
}

}  // namespace

int Unit::count() const {
  return std::ranges::fold_left(homes | std::views::values, 0, std::plus());
}

const Menu* covering(const Menus& menus, const Menu& menu) {
  const auto found = std::ranges::find_if(
      menus, [&](const Menu* each) { return menu.shop->meet(each, &menu) == &menu; });
  return found == menus.end() ? nullptr : *found;
}

packing::Marks marks_of(const Groups& groups, const NodeCounts& counts) {
  packing::Marks marks;
  for (const auto& [id, count] : counts) {
    const Group& group = groups[id];
    if (group.kind == Group::Kind::together || (count.members == 0 && count.owners == 0)) continue;
    const int limit =
        group.spread != nullptr ? std::max(group.spread->max_skew, count.members) : count.members;
    marks.push_back({id, count.members, count.owners > 0 ? limit : packing::no_limit});
  }
  return marks;
}

std::vector<Unit> units_on(const Fleet& fleet, std::span<const NodeId> nodes) {
  const Groups& groups = fleet.model->groups;
  std::vector<Unit> units;
  UnitIndex index;
  for (const NodeId id : nodes) {
    const Menu& menu = *fleet.nodes[id].launch.menu;
    std::vector<Lot> anchored;
    const Menu* common = nullptr;
    for (const Lot& lot : fleet.nodes[id].lots) {
      if (!lot.item->stage->anchored) {
        add_single(groups, *lot.item, {id, lot.count}, index, units);
        continue;
      }
      const Menu* const own = covering(lot.item->menus, menu);
      common = anchored.empty() ? own : menu.shop->meet(common, own);
      anchored.push_back(lot);
    }
    if (anchored.empty()) continue;
    units.push_back(make_unit(groups, anchored, {common}));
    units.back().homes = {{id, 1}};
  }
  return units;
}

const Item* launchable_twin(Model& model, const Item& hosted, int weight) {
  Stage& stage = *hosted.stage;
  if (stage.anchored || !stage.pods->shared_volumes.empty()) return nullptr;
  const std::vector<const Item*>& items = model.launchable(stage);
  const auto twin = std::ranges::find(items, hosted.domains, &Item::domains);
  return twin != items.end() && (*twin)->weight == weight && !(*twin)->wakes_domain ? *twin
                                                                                    : nullptr;
}

std::vector<NodeId> add_hosted_units(const Fleet& fleet, int weight, std::size_t max_units,
                                     std::vector<Unit>& units) {
  UnitIndex index;
  for (std::size_t at = 0; at < units.size(); ++at) {
    const Item* const item = units[at].lots.front().item;
    if (!item->stage->anchored) index.emplace(item, at);
  }
  std::vector<NodeId> hosts;
  for (NodeId host = 0; fleet.is_host(host) && hosts.size() < max_hosts; ++host) {
    const std::vector<Lot>& lots = fleet.nodes[host].lots;
    if (units.size() + lots.size() > max_units) continue;
    for (const Lot& lot : lots) {
      const Item* const twin = launchable_twin(*fleet.model, *lot.item, weight);
      if (twin == nullptr) continue;
      add_single(fleet.model->groups, *twin, {host, lot.count}, index, units);
      if (hosts.empty() || hosts.back() != host) hosts.push_back(host);
    }
  }
  return hosts;
}

}  // namespace tenon::engine
