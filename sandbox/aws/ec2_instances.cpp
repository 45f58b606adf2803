// Instances once they exist: listing, status, tags and termination.
#include <algorithm>

#include <fmt/ranges.h>

#include "sandbox/aws/launch.hpp"
#include "sandbox/aws/listing.hpp"

namespace tenon::sandbox {
namespace {

using State = Instance::State;

constexpr std::size_t most_ids = 1000;

json::Object state_of(const Instance& instance) {
  return {{"code", std::to_underlying(instance.state)}, {"name", instance.state_name()}};
}

std::vector<std::string> read_ids(const Call& call, std::string_view parameter) {
  std::vector<std::string> ids = call[parameter].strings();
  if (ids.size() > most_ids) {
    refuse("InvalidParameterValue", "At most {} ids may be given in one call.", most_ids);
  }
  return ids;
}

// One unknown id fails the whole call, and the message names them all.
std::vector<Instance*> named_instances(const Call& call, const std::vector<std::string>& ids) {
  std::vector<Instance*> found;
  std::vector<std::string> missing;
  for (const std::string& id : std::set(ids.begin(), ids.end())) {
    Instance* instance = find_in(call.account.instances, id);
    if (instance != nullptr && call.sees(instance->visible_at)) {
      found.push_back(instance);
    } else {
      missing.push_back(id);
    }
  }
  if (missing.size() == 1) refuse_missing(resource_type::instance, missing.front());
  if (!missing.empty()) {
    refuse("InvalidInstanceID.NotFound", "The instance IDs '{}' do not exist",
           fmt::join(missing, ", "));
  }
  return found;
}

std::vector<Instance*> listed_instances(const Call& call) {
  if (call["InstanceId"]) return named_instances(call, read_ids(call, "InstanceId"));
  std::vector<Instance*> all;
  for (auto& [id, instance] : call.account.instances) {
    if (call.sees(instance.visible_at)) all.push_back(&instance);
  }
  return all;
}

json::Object describe_instances(Call& call) {
  std::vector<json::Object> items;
  for (const Instance* instance : listed_instances(call)) {
    items.push_back(describe(call.account, *instance));
  }
  json::Object reply = list(call,
                            {.set = "reservationSet",
                             .key = "instanceId",
                             .filters = {{"availability-zone", "placement.availabilityZone"},
                                         {"capacity-reservation-id", "capacityReservationId"},
                                         {"client-token", "clientToken"},
                                         {"image-id", "imageId"},
                                         {"instance-id", "instanceId"},
                                         {"instance-lifecycle", "instanceLifecycle"},
                                         {"instance-state-code", "instanceState.code"},
                                         {"instance-state-name", "instanceState.name"},
                                         {"instance-type", "instanceType"},
                                         {"instance.group-id", "groupSet.groupId"},
                                         {"placement-group-name", "placement.groupName"},
                                         {"private-dns-name", "privateDnsName"},
                                         {"private-ip-address", "privateIpAddress"},
                                         {"subnet-id", "subnetId"},
                                         {"vpc-id", "vpcId"}},
                             .ids = "InstanceId",
                             .type = &resource_type::instance},
                            items);
  for (json::Value& item : reply["reservationSet"].as_array()) {
    const std::string id = "r" + std::string(item.at("instanceId").as_string()).substr(1);
    json::Array instances;
    instances.push_back(std::move(item));
    item = json::Object{
        {"reservationId", id}, {"ownerId", account_id}, {"instancesSet", std::move(instances)}};
  }
  return reply;
}

json::Object status_check(const Instance& instance, std::optional<Time> impaired_since) {
  if (instance.state != State::running) return {{"status", "not-applicable"}};
  const json::Object detail{{"name", "reachability"},
                            {"status", impaired_since ? "failed" : "passed"},
                            {"impairedSince", timestamp(impaired_since)}};
  return {{"status", impaired_since ? "impaired" : "ok"}, {"details", json::Array{detail}}};
}

json::Object describe_instance_status(Call& call) {
  std::vector<json::Object> items;
  for (const Instance* instance : listed_instances(call)) {
    if (instance->state != State::running && !call["IncludeAllInstances"].boolean()) continue;
    json::Object item{{"instanceId", instance->id},
                      {"availabilityZone", instance->zone->name},
                      {"instanceState", state_of(*instance)},
                      {"instanceStatus", status_check(*instance, instance->impaired_since)},
                      {"systemStatus", status_check(*instance, instance->system_impaired_since)}};
    if (instance->retires_at) {
      item["eventsSet"].emplace_array().push_back(
          json::Object{{"instanceEventId", "instance-event" + instance->id.substr(1)},
                       {"code", "instance-retirement"},
                       {"description", "The instance is running on degraded hardware"},
                       {"notBefore", timestamp(instance->retires_at)}});
    }
    items.push_back(std::move(item));
  }
  return list(call,
              {.set = "instanceStatusSet",
               .key = "instanceId",
               .filters = {{"availability-zone", "availabilityZone"},
                           {"event.code", "eventsSet.code"},
                           {"instance-state-name", "instanceState.name"},
                           {"instance-status.reachability", "instanceStatus.details.status"},
                           {"instance-status.status", "instanceStatus.status"},
                           {"system-status.reachability", "systemStatus.details.status"},
                           {"system-status.status", "systemStatus.status"}}},
              items);
}

json::Object terminate_instances(Call& call) {
  const std::vector<Instance*> instances = named_instances(call, read_ids(call, "InstanceId"));
  for (const Instance* instance : instances) {
    call.authorize_on(call.action, "instance", instance->id);
  }
  call.stop_if_dry_run();
  json::Array changes;
  for (Instance* instance : instances) {
    const json::Object before = state_of(*instance);
    call.account.terminate(*instance);
    changes.push_back(json::Object{{"instanceId", instance->id},
                                   {"currentState", state_of(*instance)},
                                   {"previousState", before}});
  }
  return {{"instancesSet", std::move(changes)}};
}

// The tags of each resource that the call names, once it is known to be allowed to change them.
std::vector<Tags*> tags_to_change(const Call& call, const Tags& named) {
  constexpr std::array types{resource_type::image,           resource_type::instance,
                             resource_type::launch_template, resource_type::placement_group,
                             resource_type::reservation,     resource_type::security_group,
                             resource_type::subnet};
  std::vector<Tags*> all;
  for (const std::string& id : read_ids(call, "ResourceId")) {
    const auto* const type = std::ranges::find_if(
        types, [&](const ResourceType& each) { return id.starts_with(each.prefix); });
    if (type == types.end()) refuse("InvalidID", "The ID '{}' is not valid", id);
    if (type->name == "instance") named_instances(call, {id});
    all.push_back(&existing(call.account.tags, *type, id));
    call.authorize_on(call.action, type->name, id, request_tag_keys(named));
  }
  call.stop_if_dry_run();
  return all;
}

json::Object create_tags(Call& call) {
  const Tags added = read_tags(call, call["Tag"]);
  for (Tags* tags : tags_to_change(call, added)) api::overlay(*tags, added);
  return {{"return", true}};
}

json::Object delete_tags(Call& call) {
  for (Tags* tags : tags_to_change(call, read_tags(call, call["Tag"]))) {
    if (!call["Tag"]) {
      erase_if(*tags, [](const auto& tag) { return !tag.first.starts_with("aws:"); });
    }
    for (const Field& tag : call["Tag"].items()) {
      const std::string key = tag["Key"].string();
      if (!tag["Value"] || api::lookup(*tags, key) == tag["Value"].view()) tags->erase(key);
    }
  }
  return {{"return", true}};
}

constexpr Action instances_table[] = {
    {"ec2:CreateTags", create_tags},
    {"ec2:DeleteTags", delete_tags},
    {"ec2:DescribeInstances", describe_instances, Action::Rights::on_everything},
    {"ec2:DescribeInstanceStatus", describe_instance_status, Action::Rights::on_everything},
    {"ec2:TerminateInstances", terminate_instances},
};

json::Object placement_of(const Account& account, const Instance& instance) {
  json::Object placement{{"availabilityZone", instance.zone->name},
                         {"availabilityZoneId", instance.zone->id},
                         {"tenancy", instance.spec.tenancy}};
  if (const auto* group = find_in(account.placement_groups, instance.placement_group_id)) {
    placement["groupId"] = group->id;
    placement["groupName"] = group->name;
  }
  if (instance.partition > 0) placement["partitionNumber"] = instance.partition;
  return placement;
}

// A terminated instance has lost all of this.
void add_network(const Account& account, const Instance& instance, json::Object& item) {
  json::Array groups;
  for (const std::string& id : instance.spec.group_ids) {
    groups.push_back(
        json::Object{{"groupId", id}, {"groupName", account.security_groups.at(id).name}});
  }
  const json::Object shared{{"privateDnsName", instance.host_name()},
                            {"privateIpAddress", instance.ip()},
                            {"subnetId", instance.spec.subnet_id},
                            {"vpcId", vpc_id},
                            {"groupSet", std::move(groups)}};
  for (const auto& member : shared) item[member.key()] = member.value();

  json::Array& interfaces = item["networkInterfaceSet"].emplace_array();
  for (std::size_t i = 0; i < instance.spec.interface_types.size(); ++i) {
    json::Object interface = i == 0 ? shared : json::Object{};
    interface["networkInterfaceId"] = fmt::format("eni-{:02x}{}", i, instance.id.substr(4));
    interface["interfaceType"] = instance.spec.interface_types[i];
    interfaces.push_back(std::move(interface));
  }
  if (const InstanceProfile* profile = find_in(account.profiles, instance.spec.profile)) {
    item["iamInstanceProfile"] = json::Object{{"arn", profile->arn()}};
  }
}

}  // namespace

json::Object describe(const Account& account, const Instance& instance) {
  const LaunchSpec& spec = instance.spec;
  const Image& image = account.images.at(spec.image_id);
  json::Object reservation{{"capacityReservationPreference", spec.reservation_preference}};
  if (!spec.reservation_id.empty()) {
    reservation["capacityReservationTarget"] =
        json::Object{{"capacityReservationId", spec.reservation_id}};
  }
  json::Object item{
      {"instanceId", instance.id},
      {"imageId", image.id},
      {"instanceState", state_of(instance)},
      {"instanceType", instance.type->name},
      {"architecture", image.architecture},
      {"platform", if_set(image.system == Image::System::windows ? "windows" : "")},
      {"launchTime", timestamp(instance.launched_at)},
      {"placement", placement_of(account, instance)},
      {"clientToken", instance.client_token},
      {"instanceLifecycle", if_set(instance.spot ? "spot" : spec.market)},
      {"spotInstanceRequestId", if_set(instance.spot ? "sir-" + instance.id.substr(11) : "")},
      {"capacityReservationId", if_set(instance.reservation_id)},
      {"capacityReservationSpecification", std::move(reservation)},
      {"rootDeviceType", "ebs"},
      {"rootDeviceName", image.root_device},
      {"privateDnsName", ""},
      {"tagSet", tag_set(account, instance.id)}};
  if (instance.key_refused && !instance.alive()) {
    item["stateReason"] = json::Object{
        {"code", "Client.InvalidKMSKey.InvalidState"},
        {"message",
         "Client.InvalidKMSKey.InvalidState: The KMS key provided is in an incorrect state"}};
  }
  if (instance.state != State::terminated) add_network(account, instance, item);
  return item;
}

std::span<const Action> ec2_instance_actions() { return instances_table; }

}  // namespace tenon::sandbox
