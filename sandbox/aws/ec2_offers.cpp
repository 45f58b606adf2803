// What EC2 sells: zones, instance types, Spot prices and capacity reservations.
#include <algorithm>

#include "sandbox/aws/listing.hpp"

namespace tenon::sandbox {
namespace {

json::Object describe_availability_zones(Call& call) {
  std::vector<json::Object> items;
  items.reserve(zones.size());
  for (const Zone& zone : zones) {
    items.push_back({{"zoneName", zone.name},
                     {"zoneId", zone.id},
                     {"zoneState", "available"},
                     {"zoneType", "availability-zone"},
                     {"regionName", region},
                     {"optInStatus", "opt-in-not-required"}});
  }
  return list(call,
              {.set = "availabilityZoneInfo",
               .key = "zoneName",
               .filters = {{"zone-name", "zoneName"},
                           {"zone-id", "zoneId"},
                           {"zone-type", "zoneType"},
                           {"state", "zoneState"},
                           {"opt-in-status", "optInStatus"},
                           {"region-name", "regionName"}},
               .ids = "ZoneName"},
              items);
}

json::Object describe_instance_types(Call& call) {
  const Catalog& catalog = *call.account.options.catalog;
  for (const std::string& name : call["InstanceType"].strings()) {
    if (catalog.find(name) == nullptr) {
      refuse("InvalidInstanceType", "The following supplied instance types do not exist: [{}]",
             name);
    }
  }
  return list(call,
              {.set = "instanceTypeSet",
               .key = "instanceType",
               .filters = {{"bare-metal", "bareMetal"},
                           {"current-generation", "currentGeneration"},
                           {"hypervisor", "hypervisor"},
                           {"instance-type", "instanceType"},
                           {"memory-info.size-in-mib", "memoryInfo.sizeInMiB"},
                           {"processor-info.supported-architecture",
                            "processorInfo.supportedArchitectures"},
                           {"supported-usage-class", "supportedUsageClasses"},
                           {"supported-virtualization-type", "supportedVirtualizationTypes"},
                           {"vcpu-info.default-vcpus", "vCpuInfo.defaultVCpus"}},
               .ids = "InstanceType",
               .always_paged = true,
               .page_size = 100},
              catalog.descriptions);
}

json::Object describe_instance_type_offerings(Call& call) {
  const std::string kind = call["LocationType"].string("region");
  std::vector<json::Object> items;
  for (const auto& [name, type] : call.account.options.catalog->types) {
    for (const Zone& zone : zones) {
      if (!type.offered_in(zone)) continue;
      const std::string_view in_zone = kind == "availability-zone" ? zone.name : zone.id;
      items.push_back({{"instanceType", name},
                       {"locationType", kind},
                       {"location", kind == "region" ? region : in_zone}});
      if (kind == "region") break;
    }
  }
  return list(call,
              {.set = "instanceTypeOfferingSet",
               .filters = {{"instance-type", "instanceType"}, {"location", "location"}},
               .always_paged = true},
              items);
}

json::Object describe_spot_price_history(Call& call) {
  constexpr std::string_view product = "Linux/UNIX";
  const auto asked_for = [&](std::string_view parameter, std::string_view value) {
    return !call[parameter] || std::ranges::contains(call[parameter].strings(), value);
  };
  const json::Value since = timestamp(call.account.created_at - 1h);
  std::vector<json::Object> items;
  for (const auto& [name, type] : call.account.options.catalog->types) {
    if (!asked_for("InstanceType", name) || !asked_for("ProductDescription", product)) continue;
    for (const Zone& zone : zones) {
      const auto price = type.spot_price(zone);
      if (!price || call["AvailabilityZone"].string(zone.name) != zone.name) continue;
      items.push_back({{"instanceType", name},
                       {"productDescription", product},
                       {"spotPrice", fmt::format("{:.6f}", *price)},
                       {"timestamp", since},
                       {"availabilityZone", zone.name},
                       {"availabilityZoneId", zone.id}});
    }
  }
  json::Object reply = list(call,
                            {.set = "spotPriceHistorySet",
                             .filters = {{"availability-zone", "availabilityZone"},
                                         {"instance-type", "instanceType"},
                                         {"product-description", "productDescription"}},
                             .always_paged = true},
                            items);
  // This action alone ends its list with an empty token.
  reply.emplace("nextToken", "");
  return reply;
}

json::Object describe(const Account& account, const Reservation& reservation) {
  const bool active = reservation.state == "active";
  return {{"capacityReservationId", reservation.id},
          {"ownerId", account_id},
          {"capacityReservationArn", ec2_arn("capacity-reservation", reservation.id)},
          {"instanceType", reservation.instance_type},
          {"instancePlatform", "Linux/UNIX"},
          {"availabilityZone", reservation.zone->name},
          {"availabilityZoneId", reservation.zone->id},
          {"tenancy", "default"},
          {"totalInstanceCount", reservation.total},
          {"availableInstanceCount", active ? reservation.total - reservation.used : 0},
          {"state", reservation.state},
          {"startDate", timestamp(reservation.created_at)},
          {"createDate", timestamp(reservation.created_at)},
          {"endDate", timestamp(reservation.ends_at)},
          {"endDateType", reservation.ends_at ? "limited" : "unlimited"},
          {"instanceMatchCriteria", reservation.targeted ? "targeted" : "open"},
          {"reservationType",
           reservation.kind == Reservation::Kind::capacity_block ? "capacity-block" : "default"},
          {"interruptible", reservation.kind == Reservation::Kind::interruptible},
          {"tagSet", tag_set(account, reservation.id)}};
}

json::Object describe_capacity_reservations(Call& call) {
  std::vector<json::Object> items;
  for (const auto& [id, reservation] : call.account.reservations) {
    items.push_back(describe(call.account, reservation));
  }
  return list(call,
              {.set = "capacityReservationSet",
               .key = "capacityReservationId",
               .filters = {{"availability-zone", "availabilityZone"},
                           {"instance-match-criteria", "instanceMatchCriteria"},
                           {"instance-platform", "instancePlatform"},
                           {"instance-type", "instanceType"},
                           {"owner-id", "ownerId"},
                           {"state", "state"},
                           {"tenancy", "tenancy"}},
               .ids = "CapacityReservationId",
               .type = &resource_type::reservation},
              items);
}

json::Object create_capacity_reservation(Call& call) {
  const Hardware* type = call.account.options.catalog->find(call["InstanceType"].view());
  const Zone* zone = find_zone(call["AvailabilityZone"].view());
  if (type == nullptr || zone == nullptr || !type->offered_in(*zone)) {
    refuse("Unsupported", "The instance type {} is not offered in {}.", call["InstanceType"].view(),
           call["AvailabilityZone"].view());
  }
  auto tags = read_tag_specifications(call, call["TagSpecifications"], {"capacity-reservation"});
  const Reservation& reservation =
      call.account.add_reservation({.instance_type = type->name,
                                    .zone = zone,
                                    .total = call["InstanceCount"].integer(),
                                    .targeted = call["InstanceMatchCriteria"].view() == "targeted",
                                    .ends_at = call["EndDate"].time()},
                                   tags["capacity-reservation"]);
  return {{"capacityReservation", describe(call.account, reservation)}};
}

json::Object cancel_capacity_reservation(Call& call) {
  call.account.end_reservation(existing(call.account.reservations, resource_type::reservation,
                                        call["CapacityReservationId"].view()),
                               "cancelled");
  return {{"return", true}};
}

constexpr auto for_any_offer = Action::Rights::on_everything;
constexpr Action offers_table[] = {
    {"ec2:CancelCapacityReservation", cancel_capacity_reservation, for_any_offer},
    {"ec2:CreateCapacityReservation", create_capacity_reservation, for_any_offer},
    {"ec2:DescribeAvailabilityZones", describe_availability_zones, for_any_offer},
    {"ec2:DescribeCapacityReservations", describe_capacity_reservations, for_any_offer},
    {"ec2:DescribeInstanceTypeOfferings", describe_instance_type_offerings, for_any_offer},
    {"ec2:DescribeInstanceTypes", describe_instance_types, for_any_offer},
    {"ec2:DescribeSpotPriceHistory", describe_spot_price_history, for_any_offer},
};

}  // namespace

std::span<const Action> ec2_offer_actions() { return offers_table; }

}  // namespace tenon::sandbox
