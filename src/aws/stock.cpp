#include "aws/stock.hpp"

#include <algorithm>

#include "aws/keys.hpp"

namespace tenon::aws {
namespace {

bool covers(const Shortage& shortage, const api::Market& market) {
  const auto agrees = [&](const std::string& value, std::string_view key) {
    return value.empty() || value == api::value_of(market.labels, key);
  };
  return shortage.capacity_type.value_or(market.capacity_type) == market.capacity_type &&
         agrees(shortage.zone, label::zone) &&
         agrees(shortage.placement_group, label::placement_group) &&
         agrees(shortage.partition, label::partition);
}

}  // namespace

template <class Key>
void Stock::remember(std::map<Key, Loop::Timer>& marks, const Key& key) {
  const bool known = marks.contains(key);
  marks[key] = loop_.after(3min, [this, &marks, key] {
    marks.erase(key);
    changed_();
  });
  if (!known) changed_();
}

void Stock::report(const Shortage& shortage) { remember(shortages_, shortage); }

void Stock::report_full_subnet(const std::string& id) {
  count_addresses(id, 0);
  remember(full_subnets_, id);
}

bool Stock::in_stock(std::string_view type, const api::Market& market,
                     std::span<const Subnet> subnets) const {
  if (shifted(market.zone)) return false;
  for (const std::string_view name : {std::string_view(), type}) {
    for (auto each = shortages_.lower_bound({std::string(name)});
         each != shortages_.end() && each->first.instance_type == name; ++each) {
      if (covers(each->first, market)) return false;
    }
  }
  return std::ranges::any_of(subnets, [&](const Subnet& subnet) {
    return subnet.zone == market.zone && !full_subnets_.contains(subnet.id);
  });
}

void Stock::count_addresses(const std::string& subnet_id, std::int64_t free) {
  Addresses& addresses = addresses_[subnet_id];
  addresses = {free, addresses.count_number + 1};
}

std::optional<Stock::Hold> Stock::hold_addresses(std::span<const Subnet> subnets,
                                                 std::string_view zone, std::int64_t addresses) {
  const Subnet* best = nullptr;
  for (const Subnet& subnet : subnets) {
    if (subnet.zone != zone || full_subnets_.contains(subnet.id)) continue;
    if (best == nullptr || addresses_[subnet.id].free > addresses_[best->id].free) best = &subnet;
  }
  if (best == nullptr) return std::nullopt;
  Addresses& count = addresses_[best->id];
  count.free -= addresses;
  return Hold{*best, addresses, count.count_number};
}

void Stock::release(const Hold& hold) {
  Addresses& count = addresses_[hold.subnet.id];
  if (count.count_number == hold.count_number) count.free += hold.addresses;
}

void Stock::set_reserved_free(const std::string& id, std::int64_t free) {
  free = std::max<std::int64_t>(free, 0);
  if (std::exchange(reserved_free_[id], free) != free) changed_();
}

std::int64_t Stock::reserved_free(std::string_view id) const {
  const auto found = reserved_free_.find(id);
  return found == reserved_free_.end() ? 0 : found->second;
}

void Stock::set_shifted_zones(std::set<std::string, std::less<>> zones) {
  if (std::exchange(shifted_, zones) != zones) changed_();
}

}  // namespace tenon::aws
