#include "engine/search/ride.hpp"

#include <algorithm>
#include <map>

namespace tenon::engine {
namespace {

class Sharer {
 public:
  explicit Sharer(Fleet& fleet)
      : fleet_(fleet),
        by_shop_(fleet.model->shops.size()),
        looks_(200'000 + 16 * std::ssize(fleet.model->snapshot.waiting)) {}

  void run() {
    std::vector<NodeId> order;
    for (NodeId id = 0; id < fleet_.nodes.size(); ++id) {
      if (!fleet_.nodes[id].is_launched()) continue;
      order.push_back(id);
      by_shop_[fleet_.nodes[id].launch.shop().position()].push_back(id);
    }
    if (std::ranges::count_if(by_shop_, [](auto& ids) { return !ids.empty(); }) < 2) return;
    std::ranges::stable_sort(order, {},
                             [&](NodeId id) { return fleet_.nodes[id].launch.price_micros(); });
    for (const NodeId id : order) {
      if (looks_ > 0) lighten(id);
    }
  }

 private:
  void lighten(NodeId id) {
    FleetNode& node = fleet_.nodes[id];
    std::map<NodeId, FleetNode> before{{id, node}};
    const Stock stock = fleet_.stock;
    for (const auto& [item, count] : before[id].lots) {
      if (item->stage->anchored || !item->stage->pods->shared_volumes.empty()) continue;
      const int moved = move_out(*item, count, node.launch.shop(), before);
      if (moved > 0) node.put(*item, -moved);
    }
    if (before.size() == 1) return;

    fleet_.stock.give_back(node.launch);
    if (node.lots.empty()) {
      node = {};
      return;
    }
    const auto smaller =
        cheapest_launch(*node.launch.menu, node.load, node.needing_last_resort > 0, &fleet_.stock);
    if (smaller && smaller->price_micros() < node.launch.price_micros()) {
      node.launch = *smaller;
      return fleet_.stock.take(node.launch);
    }
    fleet_.stock = stock;
    for (auto& [changed, was] : before) fleet_.nodes[changed] = std::move(was);
  }

  // Returns how many found room. `before` gets each node as it was before its first change.
  int move_out(const Item& item, int count, const Shop& from, std::map<NodeId, FleetNode>& before) {
    int moved = 0;
    for (const Item* twin : fleet_.model->launchable(*item.stage)) {
      if (twin->domains != item.domains || twin->wakes_domain) continue;
      for (const Menu* menu : twin->menus) {
        if (menu->shop == &from) continue;
        for (const NodeId id : by_shop_[menu->shop->position()]) {
          while (moved < count && --looks_ > 0 && ride(id, *twin, *menu, before)) ++moved;
          if (moved == count || looks_ <= 0) return moved;
        }
      }
    }
    return moved;
  }

  bool ride(NodeId id, const Item& item, const Menu& menu, std::map<NodeId, FleetNode>& before) {
    FleetNode& node = fleet_.nodes[id];
    auto launch = fleet_.launch_with(node, item, menu);
    if (!launch || launch->price_micros() > node.launch.price_micros()) return false;
    before.try_emplace(id, node);
    fleet_.stock.give_back(node.launch);
    fleet_.stock.take(node.launch = std::move(*launch));
    node.put(item, 1);
    return true;
  }

  Fleet& fleet_;
  std::vector<std::vector<NodeId>> by_shop_;
  std::int64_t looks_;
};

}  // namespace

void share_spare_room(Fleet& fleet) { Sharer(fleet).run(); }

}  // namespace tenon::engine
