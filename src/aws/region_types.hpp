#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/instance_type.hpp"
#include "aws/hardware.hpp"

namespace tenon::aws {

struct Price {
  api::PriceMicros micros = 0;
  bool estimated = false;

  bool operator==(const Price&) const = default;
};

// An instance type as a region sells it, whatever the node class.
struct RegionType {
  Hardware hardware;
  std::shared_ptr<const api::Labels> labels;
  std::vector<std::string> zones;
  std::optional<Price> on_demand;
  boost::container::flat_map<std::string, Price, std::less<>> spot;  // By zone.
};

// In name order.
using RegionTypes = std::vector<RegionType>;

template <class Types>
[[nodiscard]] auto* find_type(Types& types, std::string_view name) {
  const auto name_of = [](const RegionType& type) -> auto& { return type.hardware.name; };
  const auto found = std::ranges::lower_bound(types, name, std::less<>(), name_of);
  return found != types.end() && name_of(*found) == name ? &*found : nullptr;
}

// The types that are compiled in, with their list prices but no labels, zones or Spot prices.
// Outside the region that the prices are from, they are marked as estimates.
[[nodiscard]] RegionTypes built_in_types(std::string_view region);

// The month of the built-in prices: `2026-07`.
[[nodiscard]] std::string built_in_prices_date();

}  // namespace tenon::aws
