#include "engine/model/launch.hpp"

#include <algorithm>

namespace tenon::engine {

Stock::Stock(const std::deque<Shop>& shops) {
  for (const Shop& shop : shops) {
    headroom_.push_back(shop.headroom());
    for (const Offer& offer : shop.compiled().offers) {
      if (!offer.reserved()) break;
      const std::int64_t free = offer.offering->reserved_free;
      auto& slots = slots_.try_emplace(offer.offering->market->reservation_id, free).first->second;
      slots = std::min(slots, free);
    }
  }
}

std::int64_t Stock::free_slots(const Offer& reservation) const {
  return slots_.at(reservation.offering->market->reservation_id);
}

bool Stock::allows(const Shop& shop, OfferId offer) const {
  return fits(shop.type_room(offer).charge, headroom(shop)) &&
         (!shop.offer(offer).reserved() || free_slots(shop.offer(offer)) > 0);
}

void Stock::adjust(const Launch& launch, int sign) {
  add(headroom_[launch.shop().position()], launch.charge, sign);
  const Offer& offer = launch.bought();
  if (offer.reserved()) slots_.at(offer.offering->market->reservation_id) += sign;
}

Variety variety_from(const Menu& menu, OfferId first, const Amounts& load,
                     const Amounts* charge_limit) {
  const Shop& shop = *menu.shop;
  Variety variety{.counts = std::vector<int>(menu.min_values.size())};
  std::vector<const LabelColumn*> columns;
  std::vector<std::vector<bool>> seen;
  for (const auto& each : shop.compiled().min_values) {
    columns.push_back(&shop.compiled().column(each.key));
    seen.emplace_back(columns.back()->values.size());
  }
  for (OfferId id = first; id != Bits::npos && variety.counts != menu.min_values;
       id = menu.offers.find_next(id)) {
    const Shop::TypeRoom& type = shop.type_room(id);
    if (shop.offer(id).capacity_type < shop.offer(first).capacity_type || !fits(load, type.room) ||
        (charge_limit != nullptr && !fits(type.charge, *charge_limit))) {
      continue;
    }
    bool adds = false;
    for (std::size_t key = 0; key < columns.size(); ++key) {
      const std::uint32_t value = columns[key]->of_offer[id];
      if (value == 0 || seen[key][value] || variety.counts[key] == menu.min_values[key]) continue;
      seen[key][value] = adds = true;
      ++variety.counts[key];
    }
    if (adds) variety.offers.push_back(id);
  }
  return variety;
}

std::optional<Launch> cheapest_launch(const Menu& menu, const Amounts& load, bool last_resort,
                                      const Stock* stock) {
  Shop& shop = *menu.shop;
  for (const OfferId id : shop.front(menu)) {
    const Shop::TypeRoom& type = shop.type_room(id);
    if (!fits(load, type.room) || (shop.offer(id).last_resort && !last_resort) ||
        (stock != nullptr && !stock->allows(shop, id))) {
      continue;
    }
    Launch launch{&menu, id, type.charge};
    if (menu.min_values.empty()) return launch;

    const Variety variety =
        variety_from(menu, id, load, stock != nullptr ? &stock->headroom(shop) : nullptr);
    if (variety.counts != menu.min_values) return std::nullopt;
    if (shop.offer(id).reserved()) return launch;
    for (const OfferId other : variety.offers)
      raise_to(launch.charge, shop.type_room(other).charge);
    return launch;
  }
  return std::nullopt;
}

}  // namespace tenon::engine
