#include "aws/offline_catalog.hpp"

#include <cmath>

namespace tenon::aws {
namespace {

// Zone names are shuffled between accounts, so only a class's status can tell a zone's id.
std::vector<Subnet> subnets_for(const OfflineOptions& options, const std::vector<Subnet>& known) {
  if (options.zones.empty() && !known.empty()) return known;
  std::vector<std::string> zones = options.zones;
  if (zones.empty()) zones = {options.region + 'a', options.region + 'b', options.region + 'c'};
  std::vector<Subnet> subnets;
  for (const std::string& zone : zones) {
    const auto found = std::ranges::find(known, zone, &Subnet::zone);
    subnets.push_back(found != known.end() ? *found : Subnet{.zone = zone});
  }
  return subnets;
}

std::vector<Image> images_for(const ClassSpec& spec) {
  const Result<Alias> alias = parse_alias(spec.alias());
  if (!alias) return {Image{}};  // Nothing is known, so every type is taken to have an image.
  // Which variants a family has does not depend on the Kubernetes version.
  const auto variants = alias_images(*alias, alias->family == Family::al2 ? 32 : 35);
  std::vector<Image> images;
  for (const AliasImage& each : *variants) images.push_back({.requirements{each.requirements}});
  return images;
}

std::optional<Price> spot_price(const RegionType& type, const std::optional<api::PriceList>& list) {
  if (list && list->has_spot_column) {
    return list->types.at(type.hardware.name).spot_micros.transform([](api::PriceMicros micros) {
      return Price{micros};
    });
  }
  return type.on_demand.transform([](const Price& price) {
    return Price{std::llround(price.micros * estimated_spot_share), true};
  });
}

}  // namespace

OfflineCatalog::OfflineCatalog(OfflineOptions options)
    : options_(std::move(options)), types_(built_in_types(options_.region)) {
  const std::optional<api::PriceList>& list = options_.prices;
  std::erase_if(types_, [&](const RegionType& type) {
    return list && !list->types.contains(type.hardware.name);
  });
  for (RegionType& type : types_) {
    type.labels = std::make_shared<const api::Labels>(labels_of(type.hardware, options_.region));
    if (list) type.on_demand = Price{list->types.at(type.hardware.name).on_demand_micros};
  }
}

api::Catalog OfflineCatalog::for_class(NodeClass node_class, ObservedSizes observed) const {
  ClassStatus& status = node_class.status;
  status.subnets = subnets_for(options_, status.subnets);
  if (status.images.empty()) status.images = images_for(node_class.spec);

  RegionTypes types = types_;
  for (RegionType& type : types) {
    const std::optional<Price> spot = spot_price(type, options_.prices);
    type.hardware.spot = type.hardware.spot && spot;
    for (const Subnet& subnet : status.subnets) {
      type.zones.push_back(subnet.zone);
      if (spot) type.spot.emplace(subnet.zone, *spot);
    }
  }
  return build_catalog(types, node_class,
                       {.overheads = options_.overheads, .observed = std::move(observed)});
}

std::vector<std::string> OfflineCatalog::unknown_types() const {
  std::vector<std::string> unknown;
  if (!options_.prices) return unknown;
  for (const auto& [name, price] : options_.prices->types) {
    if (find_type(types_, name) == nullptr) unknown.push_back(name);
  }
  return unknown;
}

}  // namespace tenon::aws
