#include "api/instance_type.hpp"

#include <algorithm>
#include <array>

#include "api/keys.hpp"

namespace tenon::api {
namespace {

constexpr auto capacity_type_names =
    std::to_array<std::string_view>({"reserved", "spot", "on-demand"});

}  // namespace

std::string_view name_of(CapacityType type) {
  return capacity_type_names[std::to_underlying(type)];
}

std::optional<CapacityType> parse_capacity_type(std::string_view name) {
  const auto* const found = std::ranges::find(capacity_type_names, name);
  if (found == capacity_type_names.end()) return std::nullopt;
  return static_cast<CapacityType>(found - capacity_type_names.begin());
}

const InstanceType* Catalog::find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(types, name, std::less<>(), &InstanceType::name);
  return found != types.end() && found->name == name ? &*found : nullptr;
}

const Offering* offering_of(const Catalog& catalog, const Labels& labels) {
  const InstanceType* const type = catalog.find(value_of(labels, label::instance_type));
  if (type == nullptr) return nullptr;
  const auto found = std::ranges::find_if(type->offerings, [&](const Offering& offering) {
    const Market& market = *offering.market;
    return market.zone == value_of(labels, label::zone) &&
           name_of(market.capacity_type) == value_of(labels, label::capacity_type) &&
           market.reservation_id == value_of(labels, label::reservation_id);
  });
  return found == type->offerings.end() ? nullptr : &*found;
}

}  // namespace tenon::api
