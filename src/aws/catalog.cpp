#include "aws/catalog.hpp"

#include <algorithm>

#include "aws/keys.hpp"

namespace tenon::aws {
namespace {

using api::CapacityType;
using MarketPtr = std::shared_ptr<const api::Market>;

struct Stall {
  MarketPtr market;
  bool has_subnet = false;
  const Reservation* reservation = nullptr;
};

std::vector<Stall> stalls_of(const ClassStatus& status, const CatalogInputs& inputs) {
  std::vector<Stall> stalls;
  const auto open = [&](const std::string& zone, CapacityType type, const Reservation* reserved) {
    api::Market market{.zone = zone, .capacity_type = type};
    api::put(market.labels, label::zone, zone);
    api::put(market.labels, label::capacity_type, name_of(type));
    const auto subnet = std::ranges::find(status.subnets, zone, &Subnet::zone);
    const bool has_subnet = subnet != status.subnets.end();
    if (has_subnet && !subnet->zone_id.empty()) {
      api::put(market.labels, label::zone_id, subnet->zone_id);
    }
    if (reserved != nullptr) {
      market.reservation_id = reserved->id;
      api::put(market.labels, label::reservation_id, reserved->id);
      api::put(market.labels, label::reservation_type,
               reserved->block ? "capacity-block" : "default");
      api::put(market.labels, label::reservation_interruptible,
               fmt::to_string(reserved->interruptible));
    }
    const auto& group = inputs.placement_group;
    if (group) api::put(market.labels, label::placement_group, group->id);
    const std::int64_t partitions = group ? group->partitions : 0;
    for (std::int64_t number = 1; number <= std::max<std::int64_t>(partitions, 1); ++number) {
      if (partitions > 0) api::put(market.labels, label::partition, fmt::to_string(number));
      stalls.push_back({std::make_shared<const api::Market>(market), has_subnet, reserved});
    }
  };

  if (inputs.reserved_free) {
    for (const Reservation& each : status.reservations) {
      open(each.zone, CapacityType::reserved, &each);
    }
  }
  std::set<std::string> zones = inputs.zones_in_use;
  for (const Subnet& subnet : status.subnets) zones.insert(subnet.zone);
  for (const std::string& zone : zones) {
    open(zone, CapacityType::spot, nullptr);
    open(zone, CapacityType::on_demand, nullptr);
  }
  return stalls;
}

bool has_room_for(const Hardware& hardware, const std::vector<NetworkInterface>& interfaces) {
  if (interfaces.empty()) return true;
  return hardware.ena &&
         std::ranges::count_if(interfaces, &NetworkInterface::efa_only) <=
             hardware.efa_interfaces &&
         std::ranges::all_of(interfaces, [&](const NetworkInterface& each) {
           return each.card >= 0 && each.card < std::ssize(hardware.card_interfaces) &&
                  each.device < hardware.card_interfaces[each.card];
         });
}

bool suits(const Hardware& hardware, const ClassSpec& spec,
           const std::optional<PlacementGroup>& group) {
  if (spec.family == Family::al2023 && hardware.name.starts_with("a1.")) return false;
  if (traits_of(spec.family).windows() && hardware.arch != "amd64") return false;
  if (spec.connection_tracking && hardware.hypervisor == "xen") return false;
  if (spec.nested_virtualization == "enabled" && !hardware.nested_virtualization) return false;
  if (group && !std::ranges::contains(hardware.placement_strategies, group->strategy)) return false;
  return has_room_for(hardware, spec.interfaces);
}

std::shared_ptr<const api::Labels> labels_under(const RegionType& type, Family family) {
  if (!traits_of(family).windows()) return type.labels;
  auto labels = std::make_shared<api::Labels>(*type.labels);
  api::put(*labels, label::os, "windows");
  api::put(*labels, label::windows_build, traits_of(family).windows_build);
  return labels;
}

// Memory is believed either way. The rest follows from settings, so more than predicted means
// only that someone changed that one node.
void correct(NodeSize& size, const NodeSize& observed) {
  for (const auto& [name, amount] : observed.capacity) size.capacity.set(name, amount);
  for (const auto& [name, amount] : observed.allocatable) {
    if (name == api::resource::memory || amount < size.allocatable.get(name)) {
      size.allocatable.set(name, amount);
    }
  }
}

std::optional<api::Offering> offering_at(const Stall& stall, const RegionType& type,
                                         const CatalogInputs& inputs) {
  const api::Market& market = *stall.market;
  const Price list_price = type.on_demand.value_or(Price{.estimated = true});
  api::Offering offering{.market = stall.market,
                         .price_micros = list_price.micros,
                         .available = type.on_demand.has_value(),
                         .estimated = list_price.estimated};
  if (stall.reservation != nullptr) {
    if (stall.reservation->instance_type != type.hardware.name) return std::nullopt;
    // It is paid for whether it is used or not.
    offering.price_micros /= 10'000'000;
    offering.reserved_free = inputs.reserved_free(market.reservation_id);
    offering.available = offering.reserved_free > 0 && !stall.reservation->expiring;
    return offering;
  }
  const bool spot = market.capacity_type == CapacityType::spot;
  if (!(spot ? type.hardware.spot : type.hardware.on_demand) ||
      !std::ranges::contains(type.zones, market.zone)) {
    return std::nullopt;
  }
  if (spot) {
    const auto quote = type.spot.find(market.zone);
    offering.available = quote != type.spot.end();
    offering.estimated = !offering.available || quote->second.estimated;
    if (offering.available) offering.price_micros = quote->second.micros;
  }
  return offering;
}

}  // namespace

api::Catalog build_catalog(const RegionTypes& types, const NodeClass& node_class,
                           const CatalogInputs& inputs) {
  const ClassSpec& spec = node_class.spec;
  const std::vector<Stall> stalls = stalls_of(node_class.status, inputs);
  api::Catalog catalog;
  catalog.choices.add(
      api::Expression{std::string(label::tenancy), api::Operator::in, {"dedicated", "default"}});
  catalog.types.reserve(types.size());
  for (const RegionType& type : types) {
    const Hardware& hardware = type.hardware;
    NodeSize size = predict_size(hardware, spec, inputs.overheads);
    if (const auto seen = inputs.observed.find(hardware.name); seen != inputs.observed.end()) {
      correct(size, seen->second);
    }
    api::InstanceType& entry =
        catalog.types.emplace_back(hardware.name, labels_under(type, spec.family),
                                   std::move(size.capacity), std::move(size.allocatable));
    // A kubelet that is to reserve more than there is does not start.
    const bool has_room = entry.allocatable.get(api::resource::memory) > 0 &&
                          entry.allocatable.get(api::resource::cpu) > 0;
    const bool launchable = has_room && suits(hardware, spec, inputs.placement_group) &&
                            node_class.status.image_for(*entry.labels) != nullptr;
    entry.attach_limits.set("ebs.csi.aws.com", predict_volume_limit(hardware, spec));
    entry.offerings.reserve(stalls.size());
    for (const Stall& stall : stalls) {
      std::optional<api::Offering> offering = offering_at(stall, type, inputs);
      if (!offering) continue;
      const bool on_sale = launchable && stall.has_subnet &&
                           (!inputs.in_stock || inputs.in_stock(hardware.name, *stall.market));
      offering->lacks_only_price =
          on_sale && !offering->available && stall.reservation == nullptr && !type.on_demand;
      offering->available = offering->available && on_sale;
      entry.offerings.push_back(std::move(*offering));
    }
  }
  return catalog;
}

}  // namespace tenon::aws
