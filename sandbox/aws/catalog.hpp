#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/price_list.hpp"
#include "api/resources.hpp"

namespace tenon::sandbox {

inline constexpr std::string_view region = "us-east-1";

struct Zone {
  std::string_view name;
  std::string_view id;
};

inline constexpr std::array<Zone, 6> zones{{
    {"us-east-1a", "use1-az1"},
    {"us-east-1b", "use1-az2"},
    {"us-east-1c", "use1-az4"},
    {"us-east-1d", "use1-az6"},
    {"us-east-1e", "use1-az3"},
    {"us-east-1f", "use1-az5"},
}};

[[nodiscard]] const Zone* find_zone(std::string_view name_or_id);

// An instance type as the hardware is, and what it sells for in dollars an hour.
struct Hardware {
  std::string name;
  std::string architecture;  // `x86_64` or `arm64`, or one that no image here runs on.
  bool bare_metal = false;
  std::int64_t vcpus = 0;
  std::int64_t memory_mib = 0;
  std::int64_t instance_store_gb = 0;
  std::int64_t network_cards = 1;
  std::int64_t interfaces = 0;  // On the default card.
  std::int64_t addresses_per_interface = 0;
  std::int64_t branch_interfaces = 0;
  std::int64_t efa_interfaces = 0;
  api::Resources accelerators;  // By the names that their device plug-ins use.
  std::vector<std::string> placement_strategies;

  std::string zone_letters;
  std::optional<double> on_demand_price;
  std::array<std::optional<double>, zones.size()> spot_prices;

  [[nodiscard]] bool offered_in(const Zone& zone) const {
    return zone_letters.contains(zone.name.back());
  }
  [[nodiscard]] std::optional<double> spot_price(const Zone& zone) const {
    return spot_prices.at(&zone - zones.data());
  }
};

struct Catalog {
  std::map<std::string, Hardware, std::less<>> types;
  std::vector<json::Object> descriptions;  // As DescribeInstanceTypes gives them, in name order.

  [[nodiscard]] const Hardware* find(std::string_view name) const;
};

[[nodiscard]] std::shared_ptr<const Catalog> built_in_catalog();

// Only the listed types, each on offer in every zone.
[[nodiscard]] Result<std::shared_ptr<const Catalog>> priced_catalog(const api::PriceList& prices);

}  // namespace tenon::sandbox
