#include "engine/search/solve.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <set>

#include "engine/search/construct.hpp"
#include "engine/search/keep.hpp"
#include "engine/search/order.hpp"
#include "engine/search/repack.hpp"
#include "engine/search/ride.hpp"

namespace tenon::engine {
namespace {

// Packing better frees some of a limit for the pods that it turned away.
constexpr int tries_at_limit = 3;

int count_waiting(const Fleet& fleet) {
  return std::ranges::fold_left(fleet.waiting, 0, std::plus());
}

// Adds the spread groups in whose dormant domains the fleet may launch. Returns whether any is new.
bool find_woken(const Fleet& fleet, std::vector<GroupId>& woken) {
  std::set<const Menu*> menus;
  for (const FleetNode& node : fleet.nodes) {
    for (const Lot& lot : node.lots) {
      if (lot.item->wakes_domain) menus.insert(lot.item->menus.begin(), lot.item->menus.end());
    }
  }
  const std::size_t before = woken.size();
  for (GroupId group = 0; !menus.empty() && group < fleet.model->groups.size(); ++group) {
    const Scope* const scope = fleet.model->topology.scope(group);
    const auto wakes = [&](const Menu* menu) {
      const Bits& waking = scope->waking[menu->shop->position()];
      return !waking.empty() && waking.intersects(menu->offers);
    };
    if (scope != nullptr && fleet.model->groups[group].required &&
        std::ranges::any_of(menus, wakes) && !std::ranges::contains(woken, group)) {
      woken.push_back(group);
    }
  }
  return woken.size() > before;
}

struct Attempt {
  Fleet fleet;
  bool met_limit = false;
};

Attempt attempt(Model& model, SizeOrder sizes, const SearchControl& control) {
  const std::vector<ClassId> order = placing_order(model, sizes);
  std::vector<GroupId> woken;
  while (true) {
    Fleet fleet = keep_planned(model, order, woken);
    const bool met_limit = construct(fleet, order, AtLimit::wait);
    repack(fleet, control);
    bool is_short = met_limit;
    for (int tries = 1; is_short && tries <= tries_at_limit; ++tries) {
      const int before = count_waiting(fleet);
      is_short =
          construct(fleet, order, tries < tries_at_limit ? AtLimit::wait : AtLimit::fall_back);
      if (count_waiting(fleet) < before) repack(fleet, control);
    }
    if (find_woken(fleet, woken)) continue;
    share_spare_room(fleet);
    return {std::move(fleet), met_limit};
  }
}

// Lower is better: fewer pods left over, from the highest priority down, and then the cost.
auto badness(const Fleet& fleet) {
  std::map<std::int32_t, int, std::greater<>> by_priority;
  for (ClassId id = 0; id < fleet.waiting.size(); ++id) {
    by_priority[fleet.model->classes.all[id].shape->priority] += fleet.waiting[id];
  }
  return std::pair(by_priority | std::views::values | std::ranges::to<std::vector>(),
                   fleet.cost_micros());
}

}  // namespace

Fleet solve(Model& model, const SearchControl& control) {
  Attempt first = attempt(model, SizeOrder::largest_first, control);
  if (!first.met_limit || count_waiting(first.fleet) == 0 || model.classes.all.size() == 1) {
    return std::move(first.fleet);
  }
  Attempt second = attempt(model, SizeOrder::smallest_first, control);
  return std::move(badness(second.fleet) < badness(first.fleet) ? second.fleet : first.fleet);
}

}  // namespace tenon::engine
