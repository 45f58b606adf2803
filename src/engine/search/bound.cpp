#include "engine/search/bound.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <ranges>
#include <utility>

#include "engine/packing/cover.hpp"

namespace tenon::engine {
namespace {

using packing::Cover;

constexpr std::size_t max_parties = 8;

// Pods whose requests must be met by the offers that suit them.
struct Party {
  std::vector<Bits> offers;  // By shop.
  Amounts total;
  Amounts smallest;
  Amounts divisor;  // Of every request, so room beyond its last multiple is of no use.
  // By group: the nodes that its pods need because only so many may share one.
  std::map<GroupId, double> nodes_needed;

  void add_pods(const Groups& groups, const PodClass& pods, int count) {
    total.resize(pods.request.size());
    divisor.resize(pods.request.size());
    add_capped(total, pods.request, count);
    if (smallest.empty()) smallest = pods.request;
    lower_to(smallest, pods.request);
    for (std::size_t at = 0; at < divisor.size(); ++at)
      divisor[at] = std::gcd(divisor[at], pods.request[at]);
    for (const GroupId id : pods.owned.required) {
      const Group& group = groups[id];
      if (!group.per_node || group.kind == Group::Kind::together ||
          !std::ranges::binary_search(pods.member_of, id))
        continue;
      nodes_needed[id] +=
          1.0 * count / (group.spread != nullptr ? std::max(1, group.spread->max_skew) : 1);
    }
  }

  [[nodiscard]] double least_nodes() const {
    double least = 1;
    for (const auto& [group, nodes] : nodes_needed)
      least = std::max(least, std::ceil(nodes - 1e-9));
    return least;
  }

  // The share of the party's requests that this room can take.
  [[nodiscard]] double share(const Amounts& room, std::size_t at) const {
    if (total[at] == 0) return 0;
    const std::int64_t usable =
        std::clamp<std::int64_t>(room[at] - room[at] % divisor[at], 0, total[at]);
    return static_cast<double>(usable) / static_cast<double>(total[at]);
  }
};

// One bit for each resource that it requests any of.
std::uint64_t resources_of(const PodClass& pods) {
  std::uint64_t bits = 0;
  for (const std::int64_t amount : pods.request | std::views::take(64))
    bits = bits << 1 | (amount > 0 ? 1 : 0);
  return bits;
}

// All the placed pods, and then the largest parties of them that ask for the same nodes and the
// same kinds of resource.
std::vector<Party> form_parties(const Fleet& fleet) {
  Model& model = *fleet.model;
  Party everyone;
  for (const Shop& shop : model.shops) everyone.offers.emplace_back(shop.compiled().offers.size());
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::pair<Party, ClassId>> by_needs;
  for (ClassId id = 0; id < fleet.waiting.size(); ++id) {
    const PodClass& pods = model.classes.all[id];
    const int placed = static_cast<int>(pods.pods.size()) - fleet.waiting[id];
    if (placed == 0) continue;
    everyone.add_pods(model.groups, pods, placed);
    by_needs.try_emplace({pods.needs, resources_of(pods)}, Party(), id)
        .first->second.first.add_pods(model.groups, pods, placed);
  }

  auto ranked =
      by_needs | std::views::values | std::views::as_rvalue | std::ranges::to<std::vector>();
  std::ranges::stable_sort(ranked, std::greater(),
                           [](const auto& each) { return each.first.total[0]; });
  std::vector<Party> parties{everyone};
  for (auto& [party, id] : ranked) {
    const bool has_rows = ranked.size() > 1 && parties.size() <= max_parties;
    if (has_rows) party.offers = everyone.offers;
    const api::PodShape& shape = *model.classes.all[id].shape;
    for (Shop& shop : model.shops) {
      if (untolerated(shape, shop.pool().template_spec.taints) != nullptr) continue;
      for (const Menu* menu : shop.selected_by(shop.everything(), shape)) {
        parties.front().offers[shop.position()] |= menu->offers;
        if (has_rows) party.offers[shop.position()] |= menu->offers;
      }
    }
    if (has_rows) parties.push_back(std::move(party));
  }
  return parties;
}

// Each party has a row for each dimension, and one for its number of nodes.
class Relaxation {
 public:
  explicit Relaxation(const Fleet& fleet)
      : model_(*fleet.model),
        parties_(form_parties(fleet)),
        width_(model_.classes.dimensions.size() + 1) {}

  [[nodiscard]] double solve() {
    for (const Party& party : parties_) {
      for (const std::int64_t total : party.total) demands_.push_back(total > 0 ? scale : 0);
      demands_.push_back(party.least_nodes());
    }
    for (const Host& host : model_.hosts) {
      if (host.takes_pods) use_up(entries(host.room, ~0U), 1);
    }
    const Stock stock(model_.shops);
    std::vector<Column> columns;
    for (const Shop& shop : model_.shops) list_columns(shop, stock, columns);

    Cover cover(demands_);
    for (const Column& column : columns)
      cover.add_column(api::dollars(column.price_micros), entries(column.room, column.parties));
    return cover.solve() ? cover.cost() : 0;
  }

 private:
  // Rows are shares of a total, scaled up so that one node's share of a million pods is no rounding
  // error.
  static constexpr double scale = 1000;

  struct Column {
    Amounts room;
    api::PriceMicros price_micros = 0;
    unsigned parties = 0;  // One bit for each that it suits.
  };

  [[nodiscard]] std::vector<Cover::Entry> entries(const Amounts& room, unsigned suited) const {
    std::vector<Cover::Entry> found;
    for (std::size_t party = 0; party < parties_.size(); ++party) {
      if ((suited >> party & 1) == 0) continue;
      for (std::size_t at = 0; at < width_; ++at) {
        const double amount = at < room.size() ? scale * parties_[party].share(room, at) : 1;
        if (amount > 0) found.push_back({static_cast<int>(party * width_ + at), amount});
      }
    }
    return found;
  }

  void use_up(std::span<const Cover::Entry> free, std::int64_t times) {
    for (const auto& [row, amount] : free) demands_[row] -= amount * static_cast<double>(times);
  }

  // Reserved slots count as free.
  void list_columns(const Shop& shop, const Stock& stock, std::vector<Column>& columns) {
    std::vector<unsigned> seen(shop.compiled().types.size());
    for_each_bit(parties_.front().offers[shop.position()], [&](OfferId id) {
      const Offer& offer = shop.offer(id);
      unsigned suited = 0;
      for (std::size_t at = 0; at < parties_.size(); ++at)
        if (parties_[at].offers[shop.position()][id] &&
            fits(parties_[at].smallest, shop.type_room(id).room_at_best)) {
          suited |= 1U << at;
        }
      if (offer.reserved())
        return use_up(entries(shop.type_room(id).room_at_best, suited), stock.free_slots(offer));
      if (std::exchange(seen[offer.type], suited) == suited) return;

      Column column{shop.type_room(id).room_at_best, offer.price_micros, suited};
      lower_to(column.room, parties_.front().total);
      const auto beats = [&](const Column& rival) {
        return rival.price_micros <= column.price_micros && (suited & ~rival.parties) == 0 &&
               fits(column.room, rival.room);
      };
      if (std::ranges::none_of(columns | std::views::reverse, beats))
        columns.push_back(std::move(column));
    });
  }

  Model& model_;
  std::vector<Party> parties_;
  std::size_t width_;
  std::vector<double> demands_;
};

}  // namespace

api::PriceMicros lower_bound_micros(const Fleet& fleet) {
  const api::PriceMicros cost = fleet.cost_micros();
  // Costs are whole numbers, so rounding a bound up keeps it one.
  return cost == 0 ? 0 : std::llround(Relaxation(fleet).solve() * 1e6);
}

}  // namespace tenon::engine
