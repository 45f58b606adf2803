#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "api/instance_type.hpp"
#include "base/result.hpp"

namespace tenon::api {

struct ListedPrice {
  PriceMicros on_demand_micros = 0;
  std::optional<PriceMicros> spot_micros;

  bool operator==(const ListedPrice&) const = default;
};

struct PriceList {
  std::map<std::string, ListedPrice, std::less<>> types;  // By instance type.
  // With a `spot` column, a type whose cell is empty is not sold as Spot. Without one, the list
  // says nothing about Spot.
  bool has_spot_column = false;

  bool operator==(const PriceList&) const = default;
};

// Reads `instance_type,on_demand[,spot]` in dollars an hour, however an editor or a spreadsheet
// saved it. An error about one row starts with "line N: ".
[[nodiscard]] Result<PriceList> parse_price_list(std::string_view bytes);

}  // namespace tenon::api
