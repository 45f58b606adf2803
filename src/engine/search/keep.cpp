#include "engine/search/keep.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

namespace tenon::engine {
namespace {

struct Wish {
  PodIndex pod = 0;
  NodeId host = 0;
  const Item* item = nullptr;
};

std::vector<Wish> wishes_of(Model& model, std::span<const ClassId> order) {
  std::unordered_map<std::string_view, NodeId> by_name;
  std::vector<Wish> wishes;
  for (const ClassId id : order) {
    for (const PodIndex pod : model.classes.all[id].pods) {
      const std::string& name = model.snapshot.waiting[pod].planned_node;
      if (name.empty()) continue;
      for (NodeId host = by_name.empty() ? 0 : model.hosts.size(); host < model.hosts.size();
           ++host) {
        by_name.emplace(model.hosts[host].node->name, host);
      }
      const auto found = by_name.find(name);
      if (found == by_name.end()) continue;
      // The earlier plan has weighed the preferences.
      wishes.push_back({pod, found->second, &model.hosted(model.bare_stage(id), found->second)});
    }
  }
  return wishes;
}

// Spread over domains is left out, as it holds only once all the pods are there.
std::vector<Wish> grant(Fleet& fleet, std::vector<Wish> wishes) {
  std::vector<Wish> granted;
  const auto try_grant = [&](const Wish& wish) {
    if (!fleet.host_takes(wish.host, *wish.item->stage) ||
        fleet.tally.objection(*wish.item, false) != nullptr) {
      return false;
    }
    fleet.place(wish.host, *wish.item);
    granted.push_back(wish);
    return true;
  };
  // A pod with affinity may have to follow one that comes later.
  while (std::erase_if(wishes, try_grant) > 0) {
  }
  return granted;
}

// Leaves the tally out of step with the nodes, so the fleet is spoilt if it returns true.
bool drop_skewed(Tally& tally, std::vector<Wish>& granted) {
  const std::size_t before = granted.size();
  for (bool changed = true; changed;) {
    changed = false;
    for (Wish& wish : granted | std::views::reverse) {
      if (wish.item == nullptr || !tally.is_skewed(*wish.item)) continue;
      tally.count(*std::exchange(wish.item, nullptr), -1);
      changed = true;
    }
  }
  std::erase_if(granted, [](const Wish& wish) { return wish.item == nullptr; });
  return granted.size() < before;
}

}  // namespace

Fleet keep_planned(Model& model, std::span<const ClassId> order, std::span<const GroupId> woken) {
  std::vector<Wish> wishes = wishes_of(model, order);
  while (true) {
    Fleet fleet(model);
    for (const GroupId group : woken) fleet.tally.wake(group);
    wishes = grant(fleet, std::move(wishes));
    if (drop_skewed(fleet.tally, wishes)) continue;

    for (const Wish& wish : wishes) {
      fleet.kept.push_back({wish.pod, model.hosts[wish.host].index});
      fleet.nodes[wish.host].lots.clear();
    }
    return fleet;
  }
}

}  // namespace tenon::engine
