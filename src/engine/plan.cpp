#include "engine/plan.hpp"

#include <algorithm>
#include <ranges>

#include "engine/search/bound.hpp"
#include "engine/search/claim.hpp"
#include "engine/search/construct.hpp"
#include "engine/search/order.hpp"
#include "engine/search/reasons.hpp"
#include "engine/search/solve.hpp"

namespace tenon::engine {
namespace {

// The search counts the pods of a class. This names them, oldest first.
class Roster {
 public:
  explicit Roster(const Fleet& fleet)
      : classes_(fleet.model->classes.all),
        next_(classes_.size()),
        kept_(fleet.model->snapshot.waiting.size()) {
    for (const Placement& placement : fleet.kept) kept_[placement.pod] = true;
  }

  void take(ClassId id, int count, std::vector<PodIndex>& pods) {
    while (count > 0) {
      const PodIndex pod = classes_[id].pods[next_[id]++];
      if (kept_[pod]) continue;
      pods.push_back(pod);
      --count;
    }
  }

  std::vector<PodIndex> take(const FleetNode& node) {
    std::vector<PodIndex> pods;
    for (const Lot& lot : node.lots) take(lot.item->stage->class_id, lot.count, pods);
    return pods;
  }

 private:
  const std::vector<PodClass>& classes_;
  std::vector<std::size_t> next_;
  std::vector<bool> kept_;
};

// What the plan leaves of a pool's limits is shared out among its claims, for their fallback types.
void write_claims(const Fleet& fleet, Roster& roster, Plan& plan) {
  auto launched = fleet.nodes | std::views::filter(&FleetNode::is_launched);
  std::vector<std::int64_t> claims_left(fleet.model->shops.size());
  for (const FleetNode& node : launched) ++claims_left[node.launch.shop().position()];

  Stock stock = fleet.stock;
  for (const FleetNode& node : launched) {
    const Shop& shop = node.launch.shop();
    const std::int64_t shares = claims_left[shop.position()]--;
    Launch widest = node.launch;
    for (std::size_t at = 0; at < widest.charge.size(); ++at)
      widest.charge[at] += stock.headroom(shop)[at] / shares;
    plan.new_nodes.push_back(make_claim(*fleet.model, node, roster.take(node), widest.charge));
    stock.give_back(node.launch);
    stock.take(widest);
  }
}

void write_left_over(Fleet& fleet, Roster& roster, Plan& plan) {
  plan.left_over = fleet.model->classes.refused;
  Reasons reasons(fleet);
  for (ClassId id = 0; id < fleet.waiting.size(); ++id) {
    if (fleet.waiting[id] == 0) continue;
    LeftOver& left = plan.left_over.emplace_back();
    roster.take(id, fleet.waiting[id], left.pods);
    left.reason = reasons.why(id);
  }
}

}  // namespace

Plan make_plan(const Snapshot& snapshot, const SearchControl& control) {
  OfferCache own_cache;
  Model model(snapshot, control.cache != nullptr ? *control.cache : own_cache);
  Fleet fleet = solve(model, control);

  Plan plan{.placements = fleet.kept, .cost_micros = fleet.cost_micros()};
  Roster roster(fleet);
  for (NodeId host = 0; host < model.hosts.size(); ++host) {
    for (const PodIndex pod : roster.take(fleet.nodes[host]))
      plan.placements.push_back({pod, model.hosts[host].index});
  }
  write_claims(fleet, roster, plan);
  write_left_over(fleet, roster, plan);
  for (const Shop& shop : model.shops) {
    if (shop.compiled().available.none()) plan.pools_without_types.push_back(shop.pool_index());
  }
  if (control.effort > 0) plan.lower_bound_micros = lower_bound_micros(fleet);
  if (control.progress) control.progress(1);
  return plan;
}

api::PriceMicros lower_bound(const Snapshot& snapshot, OfferCache* cache) {
  OfferCache own_cache;
  Model model(snapshot, cache != nullptr ? *cache : own_cache);
  Fleet fleet(model);
  construct(fleet, placing_order(model, SizeOrder::largest_first), AtLimit::fall_back);
  return lower_bound_micros(fleet);
}

}  // namespace tenon::engine
