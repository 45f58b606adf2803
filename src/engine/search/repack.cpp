#include "engine/search/repack.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <unordered_set>

#include <boost/unordered/unordered_flat_map.hpp>

#include "engine/model/signature.hpp"
#include "engine/search/batch.hpp"

namespace tenon::engine {
namespace {

// The packer's work grows faster than its problem, so a large one is cut into batches of this size.
constexpr std::size_t max_pieces = 300;
constexpr std::size_t max_menu_lists = 24;

// The first few hundred pods get the most steps each: that is where one node is a large share of
// the bill.
std::int64_t steps_for(std::int64_t pods) {
  constexpr std::int64_t first_pods = 400;
  return 60'000 * std::min(pods, first_pods) + 2'500 * pods;
}

std::int64_t count_units(std::span<const Alike> pieces) {
  std::int64_t count = 0;
  for (const Unit* unit : pieces | std::views::join) count += unit->count();
  return count;
}

// A group keeps nothing apart if it has too few members to reach any limit, or if another marks the
// same pods in the same way, as each port of a range does.
void drop_idle_marks(const Groups& groups, std::span<const Vacated> hosts,
                     std::vector<Unit>& units) {
  struct Use {
    packing::Mark total;
    Signature marked = Signature();
    bool is_idle = false;
  };
  std::map<GroupId, Use> uses;
  std::size_t bearer = 0;
  const auto count = [&](const packing::Marks& marks, int times) {
    for (const packing::Mark& mark : marks) {
      Use& use = uses[mark.group];
      use.total.members += mark.members * times;
      use.total.limit = std::min(use.total.limit, mark.limit);
      use.marked.add(bearer, mark.members, mark.limit);
    }
    ++bearer;
  };
  for (const Unit& unit : units) count(unit.marks, unit.count());
  for (const Vacated& host : hosts) count(marks_of(groups, host.node.counts), 1);

  std::unordered_set<std::string> seen;
  for (auto& [group, use] : uses) {
    use.is_idle = use.total.members <= use.total.limit || !seen.insert(use.marked.take()).second;
  }
  for (Unit& unit : units) {
    const auto idle = std::ranges::remove_if(
        unit.marks, [&](const packing::Mark& mark) { return uses[mark.group].is_idle; });
    unit.marks.erase(idle.begin(), idle.end());
  }
}

std::pair<std::size_t, std::uint32_t> name_of(const Menu* menu) {
  return {menu->shop->position(), menu->serial};
}

// In the order of their menus, then of their marks, then of their sizes.
std::vector<Alike> sort_into_pieces(Model& model, std::span<const Unit> units,
                                    std::span<const Vacated> hosts) {
  std::vector<Alike> pieces;
  boost::unordered_flat_map<std::string, std::size_t> known;
  for (const Unit& unit : units) {
    Signature signature(unit.size, unit.needs_last_resort,
                        unit.menus | std::views::transform(name_of));
    for (const Vacated& host : hosts) signature.add(may_move_to(model, unit, host.id));
    for (const packing::Mark& mark : unit.marks)
      signature.add(mark.group, mark.members, mark.limit);
    const auto [entry, fresh] = known.try_emplace(signature.take(), pieces.size());
    if (fresh) pieces.emplace_back();
    pieces[entry->second].push_back(&unit);
  }
  std::ranges::stable_sort(pieces, [](const Alike& first, const Alike& second) {
    const Unit& left = *first.front();
    const Unit& right = *second.front();
    if (left.menus != right.menus)
      return std::ranges::lexicographical_compare(left.menus, right.menus, {}, name_of, name_of);
    return left.marks != right.marks ? left.marks < right.marks : left.size < right.size;
  });
  return pieces;
}

// Pieces with like menus stay together. Among those, dealing them out like cards gives each batch
// the same mix of shapes and a fair part of each group.
std::vector<std::vector<Alike>> deal(std::vector<Alike> pieces) {
  std::vector<std::vector<Alike>> batches;
  for (std::size_t begin = 0, end = 0; begin < pieces.size(); begin = end) {
    for (std::size_t lists = 0; end < pieces.size(); ++end) {
      const bool differs =
          end == begin || pieces[end].front()->menus != pieces[end - 1].front()->menus;
      if (differs && ++lists > max_menu_lists) break;
    }
    const std::size_t first = batches.size();
    const std::size_t hands = (end - begin + max_pieces - 1) / max_pieces;
    batches.resize(first + hands);
    for (std::size_t at = begin; at < end; ++at)
      batches[first + (at - begin) % hands].push_back(std::move(pieces[at]));
  }
  return batches;
}

class Repacker {
 public:
  Repacker(Fleet& fleet, const SearchControl& control)
      : fleet_(fleet), model_(*fleet.model), control_(control) {}

  void run() {
    std::map<int, std::vector<NodeId>, std::greater<>> by_weight;
    for (NodeId id = 0; id < fleet_.nodes.size(); ++id) {
      const FleetNode& node = fleet_.nodes[id];
      if (!node.is_launched()) continue;
      by_weight[node.launch.shop().pool().weight].push_back(id);
      for (const Lot& lot : node.lots) pods_ += lot.count;
    }
    for (const auto& [weight, nodes] : by_weight) repack(nodes, weight, true);
  }

 private:
  [[nodiscard]] std::vector<Vacated> vacate(std::span<const NodeId> ids, int weight) const {
    std::vector<Vacated> hosts;
    for (const NodeId id : ids) {
      Vacated& host = hosts.emplace_back(id, fleet_.nodes[id]);
      for (const Lot& lot : fleet_.nodes[id].lots) {
        if (launchable_twin(model_, *lot.item, weight) != nullptr)
          host.node.put(*lot.item, -lot.count);
      }
    }
    return hosts;
  }

  void repack(std::span<const NodeId> nodes, int weight, bool with_hosts) {
    std::vector<Unit> units = units_on(fleet_, nodes);
    std::vector<Vacated> hosts;
    if (with_hosts) hosts = vacate(add_hosted_units(fleet_, weight, max_pieces, units), weight);
    drop_idle_marks(model_.groups, hosts, units);
    const auto batches = deal(sort_into_pieces(model_, units, hosts));
    if (batches.size() > 1 && !hosts.empty()) return repack(nodes, weight, false);

    Stock stock = fleet_.stock;
    for (const NodeId id : nodes) stock.give_back(fleet_.nodes[id].launch);
    std::vector<FleetNode> launched;
    const bool packed = std::ranges::all_of(batches, [&](const std::vector<Alike>& pieces) {
      const Batch batch(model_, pieces, hosts, stock);
      const auto packing = solve(batch, count_units(pieces), batches.size() == 1);
      if (packing) batch.unpack(*packing, launched, hosts, stock);
      return packing.has_value();
    });
    if (packed) return commit_if_better(nodes, std::move(launched), hosts, stock);

    // A limit can be too tight for batches that start from nothing, but fewer nodes are one batch.
    if (batches.size() == 1 || nodes.size() == 1) return;
    repack(nodes.first(nodes.size() / 2), weight, false);
    repack(nodes.subspan(nodes.size() / 2), weight, false);
  }

  std::optional<packing::Packing> solve(const Batch& batch, std::int64_t units, bool is_whole) {
    if (!batch.problem()) return std::nullopt;
    const double share = std::min(1.0, static_cast<double>(units) / static_cast<double>(pods_));
    packing::Budget budget(
        static_cast<std::int64_t>(control_.effort * share * static_cast<double>(steps_for(pods_))),
        control_.stop);
    auto packing = packing::pack(*batch.problem(), batch.start(is_whole), budget);
    done_ = std::min(1.0, done_ + share);
    if (control_.progress) control_.progress(done_);
    return packing;
  }

  void commit_if_better(std::span<const NodeId> old, std::vector<FleetNode> launched,
                        std::span<Vacated> hosts, const Stock& stock) {
    api::PriceMicros before = 0;
    api::PriceMicros after = 0;
    for (const NodeId id : old) before += fleet_.nodes[id].launch.price_micros();
    for (const FleetNode& node : launched) after += node.launch.price_micros();
    if (after > before) return;

    fleet_.stock = stock;
    for (const NodeId id : old) fleet_.nodes[id] = {};
    for (Vacated& host : hosts) fleet_.nodes[host.id] = std::move(host.node);
    for (FleetNode& node : launched) fleet_.adopt(std::move(node));
  }

  Fleet& fleet_;
  Model& model_;
  const SearchControl& control_;
  std::int64_t pods_ = 0;
  double done_ = 0;
};

}  // namespace

void repack(Fleet& fleet, const SearchControl& control) { Repacker(fleet, control).run(); }

}  // namespace tenon::engine
