#include "engine/model/menu.hpp"

#include <algorithm>
#include <ranges>

#include <boost/container_hash/hash.hpp>

namespace tenon::engine {

const api::Taint* untolerated(const api::PodShape& shape, std::span<const api::Taint> taints,
                              bool heed_preferred) {
  for (const api::Taint& taint : taints) {
    if (taint.effect == api::Effect::prefer_no_schedule && !heed_preferred) continue;
    if (!api::tolerates(shape.tolerations, taint)) return &taint;
  }
  return nullptr;
}

bool ports_clash(std::span<const api::HostPort> some, std::span<const api::HostPort> others) {
  return std::ranges::any_of(some, [&](const api::HostPort& port) {
    return std::ranges::any_of(others, [&](const auto& other) { return port.clashes_with(other); });
  });
}

Shop::Shop(std::size_t position, PoolIndex pool, std::shared_ptr<PoolOffers> offers,
           const Snapshot& snapshot, const Dimensions& dimensions)
    : position_(position), pool_(pool), offers_(std::move(offers)) {
  for (const auto& [name, limit] : offers_->pool->limits) {
    headroom_.push_back(limit - snapshot.pools[pool].usage.get(name));
  }
  Menu listed{.offers = ~Bits(offers_->offers.size()), .open = offers_->open};
  for (const auto& each : offers_->min_values) listed.min_values.push_back(each.count);
  const Menu* const all = intern(std::move(listed));
  if (all == nullptr) return;

  for (const Daemon& daemon : snapshot.daemons) {
    if (daemon.shape->uses_resource_claims) continue;
    if (untolerated(*daemon.shape, offers_->pool->template_spec.taints) != nullptr) continue;
    residents_.push_back(locate(daemon, all));
  }
  size_types(dimensions);

  Bits usable = offers_->available;
  for (OfferId id = 0; id < usable.size(); ++id) {
    if (!type_room(id).holds_daemons) usable.reset(id);
  }
  everything_ = narrow(all, usable);
}

Shop::Resident Shop::locate(const Daemon& daemon, const Menu* menu) {
  const std::size_t types = offers_->types.size();
  Resident resident{&daemon, std::vector<bool>(types, true), std::vector<bool>(types, true)};
  const Menus parts = selected_by(menu, *daemon.shape);
  if (std::ranges::contains(parts, menu)) return resident;

  Bits maybe(menu->offers.size());
  Bits surely(menu->offers.size());
  for (const Menu* part : parts) {
    maybe |= part->offers;
    if (part->open == menu->open) surely |= part->offers;
  }
  resident.may_land.flip();
  for (OfferId id = 0; id < maybe.size(); ++id) {
    if (maybe[id] && offers_->available[id]) resident.may_land[offer(id).type] = true;
    if (!surely[id]) resident.will_land[offer(id).type] = false;
  }
  return resident;
}

void Shop::size_types(const Dimensions& dimensions) {
  std::vector<bool> landing(residents_.size());
  const auto overhead = [&](std::size_t type, auto lands) -> const api::Resources& {
    for (std::size_t at = 0; at < landing.size(); ++at) landing[at] = (residents_[at].*lands)[type];
    const auto [entry, fresh] = overheads_.try_emplace(landing);
    for (std::size_t at = 0; fresh && at < landing.size(); ++at) {
      if (landing[at]) entry->second += residents_[at].daemon->shape->requests;
    }
    return entry->second;
  };

  rooms_.resize(offers_->types.size());
  for (std::size_t at = 0; at < rooms_.size(); ++at) {
    const api::InstanceType& type = *offers_->types[at];
    TypeRoom& sized = rooms_[at];
    sized.daemons = &overhead(at, &Resident::may_land);
    sized.holds_daemons = sized.daemons->fits_in(type.allocatable);
    sized.room = sized.room_at_best = dimensions.room(type.allocatable, type.attach_limits);
    add(sized.room, dimensions.request(*sized.daemons), -1);
    add(sized.room_at_best, dimensions.request(overhead(at, &Resident::will_land)), -1);
    for (const auto& [name, limit] : pool().limits) {
      sized.charge.push_back(name == api::resource::nodes ? 1 : type.capacity.get(name));
    }
  }
}

Bits Shop::free_of(std::span<const api::HostPort> ports) const {
  Bits free = ~Bits(offers_->offers.size());
  for (const Resident& resident : residents_) {
    if (!ports_clash(ports, resident.daemon->shape->host_ports)) continue;
    for (OfferId id = 0; id < free.size(); ++id) {
      if (resident.may_land[offer(id).type]) free.reset(id);
    }
  }
  return free;
}

const Menu* Shop::intern(Menu menu) {
  if (menu.offers.none() || !menu.open.satisfiable()) return nullptr;
  std::size_t hash = boost::hash<Bits>()(menu.offers);
  for (const api::Requirement& each : menu.open) boost::hash_combine(hash, each.values());
  for (auto [entry, last] = by_hash_.equal_range(hash); entry != last; ++entry) {
    const Menu& known = *entry->second;
    if (known.offers == menu.offers && known.open == menu.open &&
        known.min_values == menu.min_values) {
      return &known;
    }
  }
  menu.shop = this;
  menu.serial = static_cast<std::uint32_t>(menus_.size());
  fronts_.emplace_back();
  return by_hash_.emplace(hash, &menus_.emplace_back(std::move(menu)))->second;
}

const Menu* Shop::narrow(const Menu* menu, const Bits& offers) {
  if (menu == nullptr || menu->offers.is_subset_of(offers)) return menu;
  Menu narrowed = *menu;
  narrowed.offers &= offers;
  return intern(std::move(narrowed));
}

const Menu* Shop::narrow(const Menu* menu, std::span<const api::Expression> expressions) {
  if (menu == nullptr || expressions.empty()) return menu;
  Menu narrowed = *menu;
  for (const api::Expression& expression : expressions) {
    const api::Requirement requirement(expression);
    if (narrowed.open.find(expression.key) != nullptr) {
      narrowed.open.add(requirement);
    } else {
      narrowed.offers &= offers_->matching(requirement);
      if (narrowed.offers.none()) return nullptr;
    }
  }
  return intern(std::move(narrowed));
}

Menus Shop::any_of(const Menu* menu, std::span<const api::NodeTerm> terms) {
  if (menu == nullptr) return {};
  if (terms.empty()) return {menu};
  Menus parts;
  for (const api::NodeTerm& term : terms) {
    const bool is_blank = term.labels.expressions.empty() && term.fields.expressions.empty();
    const bool names_others = std::ranges::any_of(
        term.fields.expressions, [](const auto& each) { return !each.allows(new_node_name); });
    const Menu* part = is_blank || names_others ? nullptr : narrow(menu, term.labels.expressions);
    if (part == nullptr) continue;
    const auto alike = std::ranges::find(parts, part->open, &Menu::open);
    if (alike == parts.end()) {
      parts.push_back(part);
    } else {
      Menu both = *part;
      both.offers |= (*alike)->offers;
      *alike = intern(std::move(both));
    }
  }
  return parts;
}

Menus Shop::selected_by(const Menu* menu, const api::PodShape& shape) {
  return any_of(narrow(menu, expressions_of(shape.node_selector)), shape.node_affinity.required);
}

const Menu* Shop::with_min_values(const Menu& menu, std::vector<int> min_values) {
  Menu relaxed = menu;
  relaxed.min_values = std::move(min_values);
  return intern(std::move(relaxed));
}

const Menu* Shop::meet(const Menu* first, const Menu* second) {
  if (first == second) return first;
  if (first == nullptr || second == nullptr || first->shop != second->shop) return nullptr;
  const auto [low, high] = std::minmax(first->serial, second->serial);
  const auto [entry, fresh] = meetings_.try_emplace(std::uint64_t{low} << 32 | high);
  if (fresh) {
    Menu common = *first;
    common.offers &= second->offers;
    common.open.add(second->open);
    for (std::size_t at = 0; at < common.min_values.size(); ++at) {
      common.min_values[at] = std::min(common.min_values[at], second->min_values[at]);
    }
    entry->second = intern(std::move(common));
  }
  return entry->second;
}

const std::vector<Slice>& Shop::split(const Menu& menu, const std::string& key,
                                      std::span<const std::string> known) {
  const auto [entry, fresh] = slices_.try_emplace({menu.serial, key});
  std::vector<Slice>& slices = entry->second;
  if (!fresh) return slices;

  if (const api::Requirement* const choice = menu.open.find(key)) {
    Names values;
    if (const auto value = choice->some_value()) values.insert(*value);
    for (const std::string& value : choice->finite() ? std::span(choice->values()) : known) {
      if (choice->allows(value)) values.insert(value);
    }
    for (const std::string& value : values) {
      const api::Expression pin{key, api::Operator::in, {value}};
      slices.push_back({value, narrow(&menu, std::span(&pin, 1))});
    }
    if (slices.empty()) slices.push_back({std::nullopt, &menu});
    return slices;
  }

  const LabelColumn& column = offers_->column(key);
  std::vector<Bits> parts(column.values.size());
  for_each_bit(menu.offers, [&](OfferId id) {
    Bits& part = parts[column.of_offer[id]];
    part.resize(menu.offers.size());
    part.set(id);
  });
  for (std::size_t at = 0; at < parts.size(); ++at) {
    if (parts[at].empty()) continue;
    slices.push_back({std::optional<std::string>(column.values[at]), narrow(&menu, parts[at])});
  }
  std::ranges::sort(slices, {}, &Slice::value);
  return slices;
}

const std::vector<OfferId>& Shop::front(const Menu& menu) {
  std::vector<OfferId>& front = fronts_[menu.serial];
  if (!front.empty()) return front;
  std::vector<bool> seen(rooms_.size());
  for_each_bit(menu.offers, [&](OfferId id) {
    const Offer& candidate = offer(id);
    if (!candidate.reserved()) {
      if (seen[candidate.type]) return;
      seen[candidate.type] = true;
    }
    // A reservation can run out and a last resort is not for every pod, so neither beats others.
    const bool beaten = std::ranges::any_of(front | std::views::reverse, [&](OfferId rival) {
      return fits(type_room(id).room, type_room(rival).room) &&
             fits(type_room(rival).charge, type_room(id).charge) && !offer(rival).reserved() &&
             (candidate.last_resort || !offer(rival).last_resort);
    });
    if (!beaten) front.push_back(id);
  });
  return front;
}

std::vector<api::Expression> expressions_of(const api::Labels& node_selector) {
  std::vector<api::Expression> expressions;
  for (const auto& [key, value] : node_selector) {
    expressions.push_back({key, api::Operator::in, {value}});
  }
  return expressions;
}

}  // namespace tenon::engine
