#include "engine/search/fleet.hpp"

#include <algorithm>
#include <cassert>

namespace tenon::engine {

Amounts FleetNode::load_with(const PodClass& pods) const {
  Amounts more = load;
  add(more, pods.request);
  for (const SharedVolume& volume : pods.shared_volumes) {
    if (!volumes.contains(volume.id)) ++more[volume.dimension];
  }
  return more;
}

void FleetNode::put(const Item& item, int pods) {
  const Stage& stage = *item.stage;
  add(load, item.request(), pods);
  for (const SharedVolume& volume : stage.pods->shared_volumes) {
    assert(pods > 0);
    if (volumes.insert(volume.id).second) ++load[volume.dimension];
  }
  Tally::count_on_node(stage, pods, counts);
  if (item.needs_last_resort) needing_last_resort += pods;
  anchored = anchored || stage.anchored;

  const auto last = std::ranges::find_last(lots, &item, &Lot::item).begin();
  if (last == lots.end()) {
    lots.push_back({&item, pods});
  } else {
    last->count += pods;
    if (last->count == 0) lots.erase(last);
  }
}

Fleet::Fleet(Model& source) : model(&source), tally(source), stock(source.shops) {
  for (const PodClass& pods : source.classes.all)
    waiting.push_back(static_cast<int>(pods.pods.size()));
  nodes.reserve(source.hosts.size());
  for (NodeId host = 0; host < source.hosts.size(); ++host) {
    nodes.push_back({.load = Amounts(source.classes.dimensions.size()),
                     .counts = tally.count_bound(host),
                     .volumes = source.hosts[host].volumes});
    note_gatherings(host);
  }
}

void Fleet::note_gatherings(NodeId node) {
  for (const auto& [group, count] : nodes[node].counts) {
    if (count.members == 0 || model->groups[group].kind != Group::Kind::together) continue;
    std::vector<NodeId>& found = gathered_[group];
    const auto place = std::ranges::lower_bound(found, node);
    if (place == found.end() || *place != node) found.insert(place, node);
  }
}

bool Fleet::host_takes(NodeId host, Stage& stage) const {
  const FleetNode& node = nodes[host];
  return model->hosts[host].takes_pods &&
         fits(node.load_with(*stage.pods), model->hosts[host].room) &&
         model->suits(*stage.rule, host) && tally.objection(stage, node.counts) == nullptr;
}

std::optional<Launch> Fleet::launch_with(const FleetNode& node, const Item& item,
                                         const Menu& menu) {
  const Menu* const common = menu.shop->meet(node.launch.menu, &menu);
  if (common == nullptr || tally.objection(*item.stage, node.counts) != nullptr)
    return std::nullopt;
  const Amounts load = node.load_with(*item.stage->pods);
  if (common == node.launch.menu && common->min_values.empty() &&
      fits(load, menu.shop->type_room(node.launch.offer).room)) {
    return node.launch;
  }
  stock.give_back(node.launch);
  auto launch = cheapest_launch(*common, load,
                                node.needing_last_resort > 0 || item.needs_last_resort, &stock);
  stock.take(node.launch);
  return launch;
}

void Fleet::place(NodeId node, const Item& item) {
  nodes[node].put(item, 1);
  tally.count(item, 1);
  --waiting[item.stage->class_id];
  if (item.stage->anchored) note_gatherings(node);
}

void Fleet::place(NodeId node, const Item& item, Launch launch) {
  if (nodes[node].is_launched()) stock.give_back(nodes[node].launch);
  stock.take(launch);
  nodes[node].launch = std::move(launch);
  place(node, item);
}

NodeId Fleet::open(const Item& item, Launch launch) {
  nodes.push_back({.load = Amounts(item.request().size())});
  place(nodes.size() - 1, item, std::move(launch));
  return nodes.size() - 1;
}

NodeId Fleet::adopt(FleetNode node) {
  nodes.push_back(std::move(node));
  if (nodes.back().anchored) note_gatherings(nodes.size() - 1);
  return nodes.size() - 1;
}

api::PriceMicros Fleet::cost_micros() const {
  api::PriceMicros cost = 0;
  for (const FleetNode& node : nodes) {
    if (node.is_launched()) cost += node.launch.price_micros();
  }
  return cost;
}

}  // namespace tenon::engine
