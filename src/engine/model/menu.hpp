#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/model/dimensions.hpp"
#include "engine/model/pool_offers.hpp"
#include "engine/plan.hpp"

namespace tenon::engine {

class Shop;

// A set of ways to launch a node from one pool. A pod has the menus that suit it; a node has what
// its pods' menus have in common. Equal menus are one object, and the empty menu is nullptr.
struct Menu {
  Shop* shop = nullptr;
  Bits offers;
  api::Requirements open;       // What is left of `PoolOffers::open`.
  std::vector<int> min_values;  // As `PoolOffers::min_values`, unless relaxed.
  std::uint32_t serial = 0;     // Orders a shop's menus, as addresses would not be repeatable.
};

using Menus = boost::container::small_vector<const Menu*, 2>;

// A part of a menu whose nodes all have the same value of one label.
struct Slice {
  std::optional<std::string> value;
  const Menu* menu = nullptr;
};

// One pool for the length of one plan: its offers with the room that DaemonSets leave, and the
// algebra of its menus. Results are remembered, so that pods with the same rules share the work.
class Shop {
 public:
  // What is left of one instance type for pods.
  struct TypeRoom {
    Amounts room;
    Amounts room_at_best;  // If no daemon lands that only might.
    Amounts charge;        // Against each of the pool's limits.
    const api::Resources* daemons = nullptr;
    bool holds_daemons = true;
  };

  Shop(std::size_t position, PoolIndex pool, std::shared_ptr<PoolOffers> offers,
       const Snapshot& snapshot, const Dimensions& dimensions);

  // Shops stand heaviest first, then by name descending.
  [[nodiscard]] std::size_t position() const { return position_; }
  [[nodiscard]] PoolIndex pool_index() const { return pool_; }
  [[nodiscard]] const api::NodePool& pool() const { return *offers_->pool; }
  [[nodiscard]] PoolOffers& compiled() const { return *offers_; }
  [[nodiscard]] const Offer& offer(OfferId id) const { return offers_->offers[id]; }
  [[nodiscard]] const TypeRoom& type_room(OfferId id) const { return rooms_[offer(id).type]; }
  // The pool's limits less its usage, in the order of its limits.
  [[nodiscard]] const Amounts& headroom() const { return headroom_; }

  // Every offer that can be launched now and holds its DaemonSets.
  [[nodiscard]] const Menu* everything() const { return everything_; }
  [[nodiscard]] const Menu* narrow(const Menu* menu, const Bits& offers);
  [[nodiscard]] const Menu* narrow(const Menu* menu, std::span<const api::Expression> expressions);
  // The parts of `menu` that meet any one term; with no terms, all of it.
  [[nodiscard]] Menus any_of(const Menu* menu, std::span<const api::NodeTerm> terms);
  // The parts of `menu` that meet a pod's node selector and required node affinity.
  [[nodiscard]] Menus selected_by(const Menu* menu, const api::PodShape& shape);
  [[nodiscard]] const Menu* with_min_values(const Menu& menu, std::vector<int> min_values);
  [[nodiscard]] const Menu* meet(const Menu* first, const Menu* second);
  // `known` lists values worth having where a claim may pick any.
  [[nodiscard]] const std::vector<Slice>& split(const Menu& menu, const std::string& key,
                                                std::span<const std::string> known);
  // The offers of a menu that no other beats in price, room and use of limits, in launch order.
  [[nodiscard]] const std::vector<OfferId>& front(const Menu& menu);

  // The offers on whose nodes no DaemonSet takes one of these ports.
  [[nodiscard]] Bits free_of(std::span<const api::HostPort> ports) const;

 private:
  struct Resident {
    const Daemon* daemon = nullptr;
    std::vector<bool> may_land;  // By type.
    std::vector<bool> will_land;
  };

  [[nodiscard]] const Menu* intern(Menu menu);
  [[nodiscard]] Resident locate(const Daemon& daemon, const Menu* menu);
  void size_types(const Dimensions& dimensions);

  std::size_t position_;
  PoolIndex pool_;
  std::shared_ptr<PoolOffers> offers_;
  std::vector<Resident> residents_;
  std::map<std::vector<bool>, api::Resources> overheads_;  // By which residents land.
  std::vector<TypeRoom> rooms_;
  Amounts headroom_;
  const Menu* everything_ = nullptr;

  std::deque<Menu> menus_;
  std::unordered_multimap<std::size_t, const Menu*> by_hash_;
  std::unordered_map<std::uint64_t, const Menu*> meetings_;
  std::map<std::pair<std::uint32_t, std::string>, std::vector<Slice>> slices_;
  std::deque<std::vector<OfferId>> fronts_;
};

// The first taint that keeps a pod away. PreferNoSchedule counts only if `heed_preferred`.
[[nodiscard]] const api::Taint* untolerated(const api::PodShape& shape,
                                            std::span<const api::Taint> taints,
                                            bool heed_preferred = false);

[[nodiscard]] std::vector<api::Expression> expressions_of(const api::Labels& node_selector);

[[nodiscard]] bool ports_clash(std::span<const api::HostPort> some,
                               std::span<const api::HostPort> others);

}  // namespace tenon::engine
