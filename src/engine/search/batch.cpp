#include "engine/search/batch.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <ranges>
#include <tuple>

namespace tenon::engine {
namespace {

constexpr std::size_t max_kinds = std::numeric_limits<packing::Kinds>::digits;
constexpr std::size_t max_menus_per_shop = 48;

// Near-ties go to fewer nodes, and to Spot nodes that have more types to choose from.
constexpr double dollars_per_node = 2e-5;
constexpr double narrow_spot_markup = 0.002;
constexpr int broad_spot_types = 15;

double price_to_packer(const Launch& launch, const Amounts& room) {
  const double price = api::dollars(launch.price_micros());
  if (launch.bought().capacity_type != api::CapacityType::spot) return price + dollars_per_node;
  const Shop& shop = launch.shop();
  boost::container::flat_set<std::uint32_t> types;
  for (OfferId id = launch.offer; id != Bits::npos && types.size() < broad_spot_types;
       id = launch.menu->offers.find_next(id)) {
    const Offer& offer = shop.offer(id);
    if (offer.capacity_type == api::CapacityType::spot && fits(room, shop.type_room(id).room))
      types.insert(offer.type);
  }
  const double narrowness = 1 - static_cast<double>(types.size()) / broad_spot_types;
  return price * (1 + narrow_spot_markup * narrowness) + dollars_per_node;
}

// A relaxed minValues is only for the pods that need it.
bool may_use(const Unit& unit, const Menu& menu) {
  const Menu* const own = covering(unit.menus, menu);
  return own != nullptr && own->min_values == menu.min_values;
}

}  // namespace

bool may_move_to(Model& model, const Unit& unit, NodeId host) {
  const Item& item = *unit.lots.front().item;
  Stage& stage = *item.stage;
  return !stage.anchored && stage.pods->shared_volumes.empty() && model.suits(*stage.rule, host) &&
         model.hosted(stage, host).domains == item.domains;
}

Batch::Batch(Model& model, std::span<const Alike> pieces, std::span<const Vacated> hosts,
             const Stock& stock)
    : model_(model),
      pieces_(pieces),
      hosts_(hosts),
      total_(model.classes.dimensions.size()),
      problem_(std::in_place) {
  for (const Alike& alike : pieces) {
    for (const Unit* unit : alike) add_capped(total_, unit->size, unit->count());
    problem_->pieces.push_back({.unlocks = alike.front()->needs_last_resort});
  }
  std::vector<Candidate> candidates = list_candidates(stock);
  if (!choose_lanes(candidates)) {
    problem_.reset();
    return;
  }
  for (std::size_t at = 0; at < pieces.size(); ++at)
    problem_->pieces[at].size = scaled(pieces[at].front()->size, true);
  add_types(std::move(candidates), stock);
  add_hosts_and_marks();
}

// The units' menus, and what any of them have in common.
std::vector<const Menu*> Batch::common_menus() const {
  std::map<std::size_t, std::vector<const Menu*>> by_shop;
  const auto note = [&](const Menu* menu) {
    std::vector<const Menu*>& known = by_shop[menu->shop->position()];
    if (!std::ranges::contains(known, menu)) known.push_back(menu);
  };
  for (const Alike& alike : pieces_) std::ranges::for_each(alike.front()->menus, note);

  std::vector<const Menu*> all;
  for (const auto& [shop, menus] : by_shop) all.append_range(menus);
  for (auto& [shop, menus] : by_shop) {
    const std::size_t own = menus.size();
    for (std::size_t later = 1; later < menus.size() && menus.size() < max_menus_per_shop;
         ++later) {
      for (std::size_t earlier = 0; earlier < std::min(later, own); ++earlier) {
        if (const Menu* both = menus[later]->shop->meet(menus[earlier], menus[later])) note(both);
      }
    }
    all.append_range(menus | std::views::drop(own));
  }
  return all;
}

void Batch::add_candidates(const Menu& menu, packing::Kinds kind, const Stock& stock,
                           std::vector<Candidate>& found) const {
  Shop& shop = *menu.shop;
  const auto offer = [&](Launch launch, Amounts room) {
    found.push_back({std::move(launch), std::move(room), kind});
  };
  for (const OfferId id : shop.front(menu)) {
    if (!stock.allows(shop, id)) continue;
    Amounts room = shop.type_room(id).room;
    lower_to(room, total_);
    if (menu.min_values.empty()) {
      offer({&menu, id, shop.type_room(id).charge}, room);
      continue;
    }
    // With minValues a type is only as large as enough others are too.
    constexpr int shrinks = 8;
    for (int tries = 0; tries < shrinks; ++tries) {
      if (auto launch = cheapest_launch(menu, room, false, &stock)) {
        offer(std::move(*launch), room);
        break;
      }
      for (std::int64_t& amount : room) amount -= amount / 10;
    }
  }
  for (const Alike& alike : menu.min_values.empty() ? std::span<const Alike>() : pieces_) {
    const Amounts& size = alike.front()->size;
    const auto holds = [&](const Candidate& each) {
      return each.kind == kind && fits(size, each.room);
    };
    if (!may_use(*alike.front(), menu) || std::ranges::any_of(found, holds)) continue;
    if (auto launch = cheapest_launch(menu, size, false, &stock)) offer(std::move(*launch), size);
  }
}

// Menus that the same pieces may use are one kind. Types that another beats are left out.
std::vector<Batch::Candidate> Batch::list_candidates(const Stock& stock) {
  std::vector<Bits> kinds;
  std::vector<Candidate> all;
  for (const Menu* menu : common_menus()) {
    Bits users(pieces_.size());
    for (std::size_t at = 0; at < pieces_.size(); ++at)
      users[at] = may_use(*pieces_[at].front(), *menu);
    const std::size_t kind = std::ranges::find(kinds, users) - kinds.begin();
    if (kind == max_kinds) continue;
    for_each_bit(users,
                 [&](std::size_t at) { problem_->pieces[at].kinds |= packing::Kinds{1} << kind; });
    if (kind == kinds.size()) kinds.push_back(std::move(users));
    add_candidates(*menu, packing::Kinds{1} << kind, stock, all);
  }

  std::vector<packing::Kinds> wider(kinds.size());
  for (std::size_t kind = 0; kind < kinds.size(); ++kind) {
    for (std::size_t other = 0; other < kinds.size(); ++other) {
      if (kinds[kind].is_subset_of(kinds[other])) wider[kind] |= packing::Kinds{1} << other;
    }
  }
  std::ranges::stable_sort(all, {}, [&](const Candidate& each) {
    return std::tuple(each.launch.price_micros(), each.launch.bought().capacity_type,
                      std::popcount(wider[std::countr_zero(each.kind)]));
  });

  const bool has_key = std::ranges::any_of(problem_->pieces, &packing::Piece::unlocks);
  std::vector<Candidate> kept;
  for (Candidate& candidate : all) {
    const Launch& launch = candidate.launch;
    const auto beats = [&](const Candidate& rival) {
      const Launch& other = rival.launch;
      return (rival.kind & wider[std::countr_zero(candidate.kind)]) != 0 &&
             fits(candidate.room, rival.room) && !other.bought().reserved() &&
             (launch.bought().last_resort || !other.bought().last_resort) &&
             (other.charge.empty() ||
              (&other.shop() == &launch.shop() && fits(other.charge, launch.charge)));
    };
    const auto is_used = [&](std::size_t at) {
      const packing::Piece& piece = problem_->pieces[at];
      return (piece.kinds & candidate.kind) != 0 &&
             (piece.unlocks || !launch.bought().last_resort) &&
             fits(pieces_[at].front()->size, candidate.room);
    };
    if ((launch.bought().last_resort && !has_key) ||
        std::ranges::any_of(kept | std::views::reverse, beats) ||
        std::ranges::none_of(std::views::iota(std::size_t{0}, pieces_.size()), is_used)) {
      continue;
    }
    candidate.price = price_to_packer(launch, candidate.room);
    kept.push_back(std::move(candidate));
  }
  std::ranges::stable_sort(kept, {}, &Candidate::price);
  return kept;
}

// Dividing by the sizes' common divisor loses nothing. Only if that is not enough are they rounded.
bool Batch::choose_lanes(std::span<const Candidate> candidates) {
  for (std::size_t dimension = 0; dimension < total_.size(); ++dimension) {
    if (total_[dimension] == 0) continue;
    std::int64_t unit = 0;
    std::int64_t largest = 0;
    for (const Alike& alike : pieces_) {
      unit = std::gcd(unit, alike.front()->size[dimension]);
      largest = std::max(largest, alike.front()->size[dimension]);
    }
    for (const Candidate& each : candidates) largest = std::max(largest, each.room[dimension]);
    while (largest / unit >= packing::max_lane) unit *= 2;
    lanes_.push_back({dimension, unit});
  }
  problem_->used_lanes = lanes_.size();
  return lanes_.size() <= packing::lanes;
}

packing::Size Batch::scaled(const Amounts& amounts, bool round_up) const {
  packing::Size size;
  for (std::size_t at = 0; at < lanes_.size(); ++at) {
    const auto [dimension, unit] = lanes_[at];
    const std::int64_t units = (amounts[dimension] + (round_up ? unit - 1 : 0)) / unit;
    size.lane[at] =
        static_cast<std::int32_t>(std::clamp<std::int64_t>(units, 0, packing::max_lane));
  }
  return size;
}

void Batch::add_types(std::vector<Candidate> candidates, const Stock& stock) {
  // A limit is named by its shop and its position there; a reservation by its id.
  std::map<std::tuple<std::size_t, std::size_t, std::string_view>, std::uint32_t> stocks;
  for (Candidate& candidate : candidates) {
    const Launch& launch = candidate.launch;
    packing::BinType type{.room = scaled(candidate.room, false),
                          .price = candidate.price,
                          .kind = candidate.kind,
                          .locked = launch.bought().last_resort};
    const auto draw = [&](decltype(stocks)::key_type name, std::int64_t amount, std::int64_t left) {
      const auto [entry, fresh] = stocks.try_emplace(name, problem_->stocks.size());
      if (fresh) problem_->stocks.push_back(left);
      type.draws.push_back({entry->second, amount});
    };
    for (std::size_t at = 0; at < launch.charge.size(); ++at) {
      if (launch.charge[at] > 0)
        draw({launch.shop().position(), at, {}}, launch.charge[at],
             stock.headroom(launch.shop())[at]);
    }
    if (const Offer& offer = launch.bought(); offer.reserved()) {
      draw({SIZE_MAX, 0, offer.offering->market->reservation_id}, 1, stock.free_slots(offer));
    }
    problem_->types.push_back(std::move(type));
    launches_.push_back(std::move(candidate.launch));
  }
  problem_->for_sale = static_cast<packing::TypeId>(launches_.size());
}

void Batch::add_hosts_and_marks() {
  std::map<GroupId, std::uint32_t> numbers;
  for (std::size_t at = 0; at < pieces_.size(); ++at) {
    for (packing::Mark mark : pieces_[at].front()->marks) {
      mark.group = numbers.try_emplace(mark.group, numbers.size()).first->second;
      problem_->pieces[at].marks.push_back(mark);
    }
  }
  problem_->groups = numbers.size();

  for (const auto& [id, node] : hosts_) {
    Amounts room = model_.hosts[id].room;
    add(room, node.load, -1);
    packing::BinType type{.room = scaled(room, false)};
    for (const Alike& alike : pieces_)
      type.admits.push_back(may_move_to(model_, *alike.front(), id));
    for (const packing::Mark& mark : marks_of(model_.groups, node.counts)) {
      const auto number = numbers.find(mark.group);
      if (number != numbers.end()) type.marks.push_back({number->second, mark.members, mark.limit});
    }
    problem_->types.push_back(std::move(type));
  }
}

packing::Start Batch::start(bool is_whole) const {
  packing::Start start;
  std::map<NodeId, packing::Parts> by_node;
  for (packing::PieceId piece = 0; piece < pieces_.size(); ++piece) {
    int on_new_nodes = 0;
    for (const Unit* unit : pieces_[piece]) {
      for (const auto& [node, count] : unit->homes) {
        if (node >= model_.hosts.size()) on_new_nodes += count;
        if (!is_whole) continue;
        packing::Parts& parts = by_node[node];
        if (parts.empty() || parts.back().piece != piece) parts.push_back({piece});
        parts.back().count += count;
      }
    }
    if (on_new_nodes > 0) start.demand.push_back({piece, on_new_nodes});
  }
  if (!is_whole) return start;

  for (packing::TypeId at = 0; at < hosts_.size(); ++at) {
    start.existing.push_back(
        {problem_->for_sale + at, std::move(by_node.extract(hosts_[at].id).mapped())});
  }
  packing::Packing bought;
  packing::Stocks left = problem_->stocks;
  for (auto& [node, parts] : by_node) {
    const auto type = problem_->cheapest_type(parts, left);
    if (!type) return start;
    problem_->draw(*type, 1, left);
    bought.push_back({*type, std::move(parts)});
  }
  start.bought = std::move(bought);
  return start;
}

void Batch::unpack(const packing::Packing& packing, std::vector<FleetNode>& launched,
                   std::span<Vacated> hosts, Stock& stock) const {
  // Each piece's units that have no node yet, the next one last.
  std::vector<std::vector<std::pair<const Unit*, int>>> queues;
  for (const Alike& alike : pieces_) {
    auto& queue = queues.emplace_back();
    for (const Unit* unit : alike | std::views::reverse) queue.emplace_back(unit, unit->count());
  }
  const auto for_each_unit = [&](const packing::Bin& bin, auto visit) {
    for (auto [piece, wanted] : bin.parts) {
      while (wanted > 0) {
        auto& [unit, left] = queues[piece].back();
        const int count = std::min(wanted, left);
        visit(*unit, count);
        wanted -= count;
        left -= count;
        if (left == 0) queues[piece].pop_back();
      }
    }
  };

  // All the stock is taken first, so that no node's cheaper launch takes what another needs.
  for (const packing::Bin& bin : packing) {
    if (!problem_->exists(bin.type)) stock.take(launches_[bin.type]);
  }
  for (const packing::Bin& bin : packing) {
    if (problem_->exists(bin.type)) {
      Vacated& host = hosts[bin.type - problem_->for_sale];
      for_each_unit(bin, [&](const Unit& unit, int count) {
        host.node.put(model_.hosted(*unit.lots.front().item->stage, host.id), count);
      });
      continue;
    }
    FleetNode node{.load = Amounts(total_.size()), .launch = launches_[bin.type]};
    const Menu* common = nullptr;
    for_each_unit(bin, [&](const Unit& unit, int count) {
      const Menu* const own = covering(unit.menus, *node.launch.menu);
      common = common == nullptr ? own : own->shop->meet(common, own);
      for (const Lot& lot : unit.lots) node.put(*lot.item, lot.count * count);
    });
    stock.give_back(node.launch);
    if (auto launch = cheapest_launch(*common, node.load, node.needing_last_resort > 0, &stock))
      node.launch = std::move(*launch);
    stock.take(node.launch);
    launched.push_back(std::move(node));
  }
}

}  // namespace tenon::engine
