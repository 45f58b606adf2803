#include "sandbox/aws/launch.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "sandbox/aws/listing.hpp"

namespace tenon::sandbox {
namespace {

constexpr std::size_t most_user_data = 16384;
constexpr std::int64_t spread_group_limit = 7;  // In one zone.

void assign(std::string& target, Field field) {
  if (field) target = field.string();
}

void read_disks(Field mappings, LaunchSpec& spec) {
  std::set<std::string> devices;
  for (const Field& mapping : mappings.items()) {
    const std::string device = mapping["DeviceName"].string();
    const Field ebs = mapping["Ebs"];
    const std::string_view type = ebs["VolumeType"].view();
    if (!devices.insert(device).second) {
      refuse("InvalidBlockDeviceMapping", "The device '{}' is used in more than one mapping",
             device);
    }
    if (ebs["KmsKeyId"] && !ebs["Encrypted"].boolean()) {
      refuse("InvalidParameterDependency", "The parameter KmsKeyId requires Encrypted to be set.");
    }
    const bool takes_iops = type.empty() || type == "gp3" || type.starts_with("io");
    if ((ebs["Iops"] && !takes_iops) || (ebs["Throughput"] && !type.empty() && type != "gp3")) {
      refuse("InvalidParameterCombination",
             "The parameter iops or throughput is not supported for {} volumes.", type);
    }
    if (ebs["KmsKeyId"]) spec.kms_keys.push_back(ebs["KmsKeyId"].string());
    if (ebs["VolumeSize"]) spec.disk_gib[device] = ebs["VolumeSize"].integer();
  }
}

void read_interfaces(Field data, LaunchSpec& spec) {
  if (data["SecurityGroupId"]) spec.group_ids = data["SecurityGroupId"].strings();
  if (!data["NetworkInterface"]) return;
  if (data["SecurityGroupId"] || data["SubnetId"]) {
    refuse("InvalidParameterCombination",
           "Network interfaces and instance-level security groups or subnet may not be specified "
           "on the same request");
  }
  spec.interface_types.clear();
  std::set<std::pair<std::int64_t, std::int64_t>> slots;
  for (const Field& interface : data["NetworkInterface"].items()) {
    const std::pair slot{interface["NetworkCardIndex"].integer(),
                         interface["DeviceIndex"].integer()};
    if (!interface["DeviceIndex"] || !slots.insert(slot).second) {
      refuse("InvalidParameterValue", "Each network interface requires a unique device index.");
    }
    spec.network_cards = std::max(spec.network_cards, slot.first + 1);
    spec.interface_types.push_back(interface["InterfaceType"].string("interface"));
    if (slot.first == 0 && slot.second == 0) {
      spec.group_ids = interface["SecurityGroupId"].strings();
      assign(spec.subnet_id, interface["SubnetId"]);
    }
  }
  if (!slots.contains({0, 0})) {
    refuse("InvalidParameterValue", "A network interface with device index 0 is required.");
  }
}

const Subnet& choose_subnet(Account& account, const LaunchSpec& spec) {
  if (spec.subnet_id.empty()) refuse("VPCIdNotSpecified", "No default VPC for this user");
  const Subnet& subnet = existing(account.subnets, resource_type::subnet, spec.subnet_id);
  if (!spec.zone.empty() && find_zone(spec.zone) != subnet.zone) {
    refuse("InvalidParameterValue",
           "Value ({}) for parameter availabilityZone is invalid. Subnet '{}' is in {}", spec.zone,
           subnet.id, subnet.zone->name);
  }
  return subnet;
}

void check_hardware(const LaunchSpec& spec, const Hardware& type, const Image& image) {
  if (image.architecture != type.architecture) {
    refuse("InvalidParameterValue",
           "The architecture '{}' of the specified instance type does not match the architecture "
           "'{}' of the specified AMI.",
           type.architecture, image.architecture);
  }
  const auto efas = std::ranges::count_if(
      spec.interface_types, [](const std::string& kind) { return kind.starts_with("efa"); });
  if (efas > type.efa_interfaces || spec.network_cards > type.network_cards) {
    refuse("InvalidParameterCombination",
           "The instance type {} does not support these network interfaces.", type.name);
  }
  const std::int64_t* size = find_in(spec.disk_gib, image.data_device);
  if (size != nullptr && *size < image.data_gib && image.system != Image::System::custom) {
    refuse("InvalidBlockDeviceMapping",
           "Volume of size {}GB is smaller than snapshot, expect size >= {}GB", *size,
           image.data_gib);
  }
}

void check_profile(const Call& call, const LaunchSpec& spec) {
  if (spec.profile.empty()) return;
  const InstanceProfile* profile = find_in(call.account.profiles, spec.profile);
  if (profile == nullptr || !call.sees(profile->visible_at)) {
    refuse("InvalidParameterValue",
           "Value ({}) for parameter iamInstanceProfile.name is invalid. Invalid IAM Instance "
           "Profile name",
           spec.profile);
  }
}

void join_placement_group(const Account& account, Instance& instance) {
  const LaunchSpec& spec = instance.spec;
  if (spec.placement_group.empty()) return;
  for (const auto& [id, group] : account.placement_groups) {
    if (id != spec.placement_group && group.name != spec.placement_group) continue;
    if (!std::ranges::contains(instance.type->placement_strategies, group.strategy) ||
        spec.partition > group.partitions) {
      refuse("InvalidParameterCombination", "The placement group '{}' cannot hold this {}.",
             group.name, instance.type->name);
    }
    instance.placement_group_id = id;
    return;
  }
  refuse("InvalidPlacementGroup.Unknown", "The Placement Group '{}' is unknown.",
         spec.placement_group);
}

void take_placement_slot(const Account& account, Instance& instance) {
  const PlacementGroup* group = find_in(account.placement_groups, instance.placement_group_id);
  if (group == nullptr) return;
  std::int64_t in_zone = 0;
  std::int64_t elsewhere = 0;
  for (const auto& [id, other] : account.instances) {
    if (other.placement_group_id != group->id || !other.alive()) continue;
    ++(other.zone == instance.zone ? in_zone : elsewhere);
  }
  if (group->strategy == "spread" && in_zone >= spread_group_limit) {
    refuse("InsufficientInstanceCapacity",
           "You've reached the limit of instances in this spread placement group. A spread "
           "placement group can have up to seven instances per Availability Zone.");
  }
  if (group->strategy == "cluster" && elsewhere > 0) {
    refuse("InvalidParameterValue", "The cluster placement group '{}' is in another zone.",
           group->name);
  }
  if (group->partitions > 0) {
    instance.partition =
        instance.spec.partition > 0 ? instance.spec.partition : 1 + in_zone % group->partitions;
  }
}

void check_reservation(Account& account, const Instance& instance) {
  const LaunchSpec& spec = instance.spec;
  if (spec.reservation_id.empty()) return;
  const Reservation& target =
      existing(account.reservations, resource_type::reservation, spec.reservation_id);
  constexpr std::array markets{"", "capacity-block", "interruptible-capacity-reservation"};
  if (target.instance_type != instance.type->name || target.zone != instance.zone ||
      spec.market != markets.at(std::to_underlying(target.kind))) {
    refuse("InvalidParameterCombination",
           "The instance type, zone or market type does not match the Capacity Reservation {}.",
           target.id);
  }
}

void take_reservation_slot(const Account& account, Instance& instance) {
  const LaunchSpec& spec = instance.spec;
  if (instance.spot || (spec.reservation_preference == "none" && spec.reservation_id.empty()))
    return;
  for (const auto& [id, reservation] : account.reservations) {
    const bool meant =
        spec.reservation_id.empty() ? !reservation.targeted : id == spec.reservation_id;
    if (meant && reservation.state == "active" && reservation.used < reservation.total &&
        reservation.instance_type == instance.type->name && reservation.zone == instance.zone) {
      instance.reservation_id = id;
      return;
    }
  }
  if (!spec.reservation_id.empty() || spec.reservation_preference == "capacity-reservations-only") {
    refuse("ReservationCapacityExceeded",
           "The requested reservation does not have sufficient compatible and available capacity "
           "for this request.");
  }
}

void check_capacity(Account& account, const Instance& instance) {
  const Hardware& type = *instance.type;
  const Zone& zone = *instance.zone;
  if (!type.offered_in(zone) || (instance.spot && !type.spot_price(zone))) {
    refuse("Unsupported",
           "Your requested instance type ({}) is not supported in your requested Availability Zone "
           "({}).",
           type.name, zone.name);
  }
  const auto fault = account.faults.strike(
      Fault::Kind::sold_out,
      {.capacity_type = instance.capacity_type(), .instance_type = type.name, .zone = zone.name});
  // Reserved capacity outlasts a shortage, unless the fault is aimed at it.
  if (fault && (instance.reservation_id.empty() || fault->capacity_type != "*")) {
    throw Refusal(fault->code.empty() ? "InsufficientInstanceCapacity" : fault->code,
                  fault->message.empty()
                      ? fmt::format("We currently do not have sufficient {} capacity in the "
                                    "Availability Zone you requested ({}).",
                                    type.name, zone.name)
                      : fault->message);
  }
  if (account.subnets.at(instance.spec.subnet_id).free_addresses() == 0) {
    refuse("InsufficientFreeAddressesInSubnet",
           "There are not enough free addresses in subnet '{}' to satisfy the requested number of "
           "instances.",
           instance.spec.subnet_id);
  }
}

// EC2 tries the key only after it has accepted the launch.
bool may_use_key(const Call& call, const std::string& key) {
  const Tags* const tags = find_in(call.account.kms_keys, key);
  const std::optional<Policy>& policy = call.account.options.policy;
  if (tags == nullptr || !policy || call.caller.admin) return true;
  PolicyContext context = resource_tag_keys(*tags);
  context.emplace("kms:ViaService", fmt::format("ec2.{}.amazonaws.com", region));
  return policy->allows("kms:GenerateDataKeyWithoutPlaintext", key, context);
}

}  // namespace

void read_placement(Field placement, LaunchSpec& spec) {
  if (placement["GroupId"] && placement["GroupName"]) {
    refuse("InvalidParameterCombination", "Specify a placement group's id or its name, not both.");
  }
  assign(spec.zone, placement["AvailabilityZone"]);
  assign(spec.tenancy, placement["Tenancy"]);
  assign(spec.placement_group, placement["GroupId"]);
  assign(spec.placement_group, placement["GroupName"]);
  spec.partition = placement["PartitionNumber"].integer(spec.partition);
}

void read_launch_spec(const Call& call, Field data, LaunchSpec& spec) {
  assign(spec.image_id, data["ImageId"]);
  assign(spec.instance_type, data["InstanceType"]);
  assign(spec.subnet_id, data["SubnetId"]);
  assign(spec.market, data["InstanceMarketOptions"]["MarketType"]);
  assign(spec.profile, data["IamInstanceProfile"]["Name"]);
  if (const Field arn = data["IamInstanceProfile"]["Arn"]) {
    spec.profile = arn.view().substr(arn.view().rfind('/') + 1);
  }
  const Field reservation = data["CapacityReservationSpecification"];
  assign(spec.reservation_preference, reservation["CapacityReservationPreference"]);
  assign(spec.reservation_id, reservation["CapacityReservationTarget"]["CapacityReservationId"]);
  if (const Field tokens = data["MetadataOptions"]["HttpTokens"]) {
    spec.requires_imds_tokens = tokens.view() == "required";
  }
  if (data["UserData"]) {
    auto decoded = base64_decode(data["UserData"].view());
    if (!decoded) refuse("InvalidUserData.Malformed", "Invalid BASE64 encoding of user data.");
    if (decoded->size() > most_user_data) {
      refuse("InvalidUserData.Malformed", "User data is limited to {} bytes.", most_user_data);
    }
    spec.user_data = std::move(*decoded);
  }
  read_placement(data["Placement"], spec);
  read_disks(data["BlockDeviceMapping"], spec);
  read_interfaces(data, spec);
  for (const auto& [type, tags] : read_tag_specifications(
           call, data["TagSpecification"],
           {"instance", "volume", "network-interface", "spot-instances-request"})) {
    api::overlay(spec.tags[type], tags);
  }
}

Instance prepare_instance(const Call& call, LaunchSpec spec) {
  Account& account = call.account;
  if (spec.image_id.empty()) {
    refuse("MissingParameter", "The request must contain the parameter ImageId");
  }
  const Image& image = existing(account.images, resource_type::image, spec.image_id);
  const Hardware* type = account.options.catalog->find(spec.instance_type);
  if (type == nullptr) {
    refuse("InvalidParameterValue", "Invalid value '{}' for InstanceType.", spec.instance_type);
  }
  const Zone& zone = *choose_subnet(account, spec).zone;
  for (const std::string& id : spec.group_ids) {
    existing(account.security_groups, resource_type::security_group, id);
  }
  check_hardware(spec, *type, image);
  check_profile(call, spec);
  const bool spot = spec.market == "spot";
  if (!spot && spec.tags.contains("spot-instances-request")) {
    refuse("InvalidParameterValue",
           "'spot-instances-request' is not a valid taggable resource type for this operation.");
  }

  Instance instance{.spec = std::move(spec), .type = type, .zone = &zone, .spot = spot};
  instance.price = (spot ? type->spot_price(zone) : type->on_demand_price).value_or(0);
  instance.key_refused = !std::ranges::all_of(
      instance.spec.kms_keys, [&](const std::string& key) { return may_use_key(call, key); });
  join_placement_group(account, instance);
  check_reservation(account, instance);
  return instance;
}

void authorize_image(const Call& call, std::string_view permission, std::string_view image_id) {
  const Image* image = find_in(call.account.images, image_id);
  if (image == nullptr) return;
  const bool own = image->owner == account_id;
  call.authorize_on(permission, "image", image_id,
                    {{"ec2:Owner", image->is_amazons() ? "amazon" : image->owner},
                     {"ec2:Public", own ? "false" : "true"}});
}

void authorize_launch(const Call& call, const Instance& instance) {
  if (!call.account.options.policy) return;
  constexpr std::string_view run = "ec2:RunInstances";
  const LaunchSpec& spec = instance.spec;
  authorize_image(call, run, spec.image_id);
  call.authorize_on(run, "subnet", spec.subnet_id);
  for (const std::string& id : spec.group_ids) call.authorize_on(run, "security-group", id);
  if (!spec.reservation_id.empty())
    call.authorize_on(run, "capacity-reservation", spec.reservation_id);
  if (!instance.placement_group_id.empty()) {
    call.authorize_on(run, "placement-group", instance.placement_group_id);
  }

  const auto create = [&](std::string_view type, PolicyContext context) {
    const Tags* tags = find_in(spec.tags, type);
    context.emplace("ec2:AvailabilityZone", instance.zone->name);
    call.authorize_new(run, type, tags != nullptr ? *tags : Tags{}, std::move(context));
  };
  create("instance",
         {{"ec2:InstanceType", instance.type->name},
          {"ec2:InstanceMarketType", instance.spot ? "spot" : "on-demand"},
          {"ec2:Tenancy", spec.tenancy},
          {"ec2:MetadataHttpTokens", spec.requires_imds_tokens ? "required" : "optional"}});
  create("volume", {});
  create("network-interface", {});
  if (spec.tags.contains("spot-instances-request")) create("spot-instances-request", {});

  const InstanceProfile* profile = find_in(call.account.profiles, spec.profile);
  if (profile != nullptr && !profile->role.empty()) {
    call.authorize("iam:PassRole", call.account.roles.at(profile->role).arn(),
                   {{"iam:PassedToService", "ec2.amazonaws.com"}});
  }
}

Instance& launch(Account& account, Instance instance, Tags system_tags) {
  take_reservation_slot(account, instance);
  take_placement_slot(account, instance);
  check_capacity(account, instance);
  api::overlay(system_tags, instance.spec.tags["instance"]);
  return account.start(std::move(instance), std::move(system_tags));
}

}  // namespace tenon::sandbox
