#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "engine/model/menu.hpp"

namespace tenon::engine {

// What launching a node from a menu gives.
struct Launch {
  const Menu* menu = nullptr;
  OfferId offer = 0;
  // Against the pool's limits. With minValues, it covers the other types that the claim must list.
  Amounts charge;

  [[nodiscard]] Shop& shop() const { return *menu->shop; }
  [[nodiscard]] const Offer& bought() const { return shop().offer(offer); }
  [[nodiscard]] api::PriceMicros price_micros() const { return bought().price_micros; }
};

// What is left of the pools' limits and of the reservations, which pools share.
class Stock {
 public:
  explicit Stock(const std::deque<Shop>& shops);

  [[nodiscard]] const Amounts& headroom(const Shop& shop) const {
    return headroom_[shop.position()];
  }
  [[nodiscard]] std::int64_t free_slots(const Offer& reservation) const;
  [[nodiscard]] bool allows(const Shop& shop, OfferId offer) const;

  void take(const Launch& launch) { adjust(launch, -1); }
  void give_back(const Launch& launch) { adjust(launch, 1); }

 private:
  void adjust(const Launch& launch, int sign);

  std::vector<Amounts> headroom_;
  std::map<std::string_view, std::int64_t> slots_;
};

// The first offer, in launch order, that holds `load`, if enough others do to meet minValues.
// Metal and accelerated types are tried only with `last_resort`. A null `stock` is endless.
[[nodiscard]] std::optional<Launch> cheapest_launch(const Menu& menu, const Amounts& load,
                                                    bool last_resort, const Stock* stock);

// The cheapest offers, from `first` on, that hold `load` and show as many values as minValues asks.
struct Variety {
  std::vector<OfferId> offers;
  std::vector<int> counts;  // As `Menu::min_values`, and no higher.
};

[[nodiscard]] Variety variety_from(const Menu& menu, OfferId first, const Amounts& load,
                                   const Amounts* charge_limit);

}  // namespace tenon::engine
