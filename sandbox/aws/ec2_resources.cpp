// What a node class selects: subnets, security groups, images and placement groups.
#include <algorithm>

#include "sandbox/aws/listing.hpp"

namespace tenon::sandbox {
namespace {

Tags new_tags(const Call& call, const ResourceType& type) {
  return read_tag_specifications(call, call["TagSpecification"],
                                 {type.name})[std::string(type.name)];
}

void check_vpc(const Call& call) {
  if (call["VpcId"].string(vpc_id) != vpc_id) {
    refuse_missing(resource_type::vpc, call["VpcId"].view());
  }
}

json::Object describe_vpcs(Call& call) {
  const json::Object vpc{{"vpcId", vpc_id},
                         {"ownerId", account_id},
                         {"state", "available"},
                         {"cidrBlock", vpc_cidr},
                         {"isDefault", false}};
  return list(call,
              {.set = "vpcSet",
               .key = "vpcId",
               .filters = {{"vpc-id", "vpcId"}, {"state", "state"}},
               .ids = "VpcId",
               .type = &resource_type::vpc},
              {&vpc, 1});
}

json::Object describe(const Account& account, const Subnet& subnet) {
  return {{"subnetId", subnet.id},
          {"subnetArn", ec2_arn("subnet", subnet.id)},
          {"ownerId", account_id},
          {"state", "available"},
          {"vpcId", vpc_id},
          {"cidrBlock", subnet.cidr},
          {"availableIpAddressCount", subnet.free_addresses()},
          {"availabilityZone", subnet.zone->name},
          {"availabilityZoneId", subnet.zone->id},
          {"defaultForAz", false},
          {"mapPublicIpOnLaunch", subnet.is_public},
          {"ipv6Native", false},
          {"tagSet", tag_set(account, subnet.id)}};
}

json::Object describe_subnets(Call& call) {
  std::vector<json::Object> items;
  for (const auto& [id, subnet] : call.account.subnets)
    items.push_back(describe(call.account, subnet));
  return list(call,
              {.set = "subnetSet",
               .key = "subnetId",
               .filters = {{"availability-zone", "availabilityZone"},
                           {"availability-zone-id", "availabilityZoneId"},
                           {"cidr-block", "cidrBlock"},
                           {"owner-id", "ownerId"},
                           {"state", "state"},
                           {"subnet-id", "subnetId"},
                           {"vpc-id", "vpcId"}},
               .ids = "SubnetId",
               .type = &resource_type::subnet},
              items);
}

json::Object create_subnet(Call& call) {
  check_vpc(call);
  const Zone* zone = find_zone(call["AvailabilityZone"].view());
  if (zone == nullptr) {
    refuse("InvalidParameterValue", "Value ({}) for parameter availabilityZone is invalid.",
           call["AvailabilityZone"].view());
  }
  const std::string cidr = call["CidrBlock"].string();
  const auto range = AddressRange::parse(cidr);
  const auto overlaps = [&](const AddressRange& other) {
    return range->first - other.first < other.size || other.first - range->first < range->size;
  };
  if (!range || !overlaps(*AddressRange::parse(vpc_cidr))) {
    refuse("InvalidSubnet.Range", "The CIDR '{}' is not a /16 to /28 inside {}.", cidr, vpc_cidr);
  }
  for (const auto& [id, other] : call.account.subnets) {
    if (overlaps(other.range)) {
      refuse("InvalidSubnet.Conflict", "The CIDR '{}' conflicts with {}", cidr, other.cidr);
    }
  }
  const Subnet& subnet =
      call.account.add_subnet(*zone, cidr, new_tags(call, resource_type::subnet));
  return {{"subnet", describe(call.account, subnet)}};
}

json::Object describe_security_groups(Call& call) {
  std::vector<json::Object> items;
  for (const auto& [id, group] : call.account.security_groups) {
    items.push_back({{"groupId", id},
                     {"groupName", group.name},
                     {"groupDescription", group.description},
                     {"ownerId", account_id},
                     {"vpcId", vpc_id},
                     {"tagSet", tag_set(call.account, id)}});
  }
  return list(call,
              {.set = "securityGroupInfo",
               .key = "groupId",
               .filters = {{"group-id", "groupId"},
                           {"group-name", "groupName"},
                           {"owner-id", "ownerId"},
                           {"vpc-id", "vpcId"}},
               .ids = "GroupId",
               .type = &resource_type::security_group},
              items);
}

template <class T>
void check_name_is_free(const ById<T>& all, std::string_view name, std::string_view code) {
  for (const auto& [id, other] : all) {
    if (other.name == name) refuse(code, "The name '{}' is already in use by {}", name, id);
  }
}

json::Object create_security_group(Call& call) {
  check_vpc(call);
  check_name_is_free(call.account.security_groups, call["GroupName"].view(),
                     "InvalidGroup.Duplicate");
  const SecurityGroup& group =
      call.account.add_security_group(call["GroupName"].string(), call["GroupDescription"].string(),
                                      new_tags(call, resource_type::security_group));
  return {{"groupId", group.id}, {"tagSet", tag_set(call.account, group.id)}};
}

json::Object describe(const Account& account, const Image& image) {
  const bool own = image.owner == account_id;
  json::Array disks;
  for (const std::string& device : std::set{image.root_device, image.data_device}) {
    const json::Object volume{{"volumeSize", device == image.data_device ? image.data_gib : 2},
                              {"volumeType", "gp3"},
                              {"deleteOnTermination", true}};
    disks.push_back(json::Object{{"deviceName", device}, {"ebs", volume}});
  }
  return {{"imageId", image.id},
          {"name", image.name},
          {"imageState", "available"},
          {"imageOwnerId", image.owner},
          {"imageOwnerAlias", if_set(image.is_amazons() ? "amazon" : "")},
          {"isPublic", !own},
          {"architecture", image.architecture},
          {"imageType", "machine"},
          {"platform", if_set(image.system == Image::System::windows ? "windows" : "")},
          {"creationDate", timestamp(image.created_at)},
          {"deprecationTime", timestamp(image.deprecated_at)},
          {"rootDeviceType", "ebs"},
          {"rootDeviceName", image.root_device},
          {"blockDeviceMapping", std::move(disks)},
          {"virtualizationType", "hvm"},
          {"enaSupport", true},
          {"tagSet", tag_set(account, image.id)}};
}

json::Object describe_images(Call& call) {
  const std::vector<std::string> owners = call["Owner"].strings();
  const bool with_deprecated = call["IncludeDeprecated"].boolean() || call["ImageId"];
  std::vector<json::Object> items;
  for (const auto& [id, image] : call.account.images) {
    const bool own = image.owner == account_id;
    const bool deprecated = image.deprecated_at && *image.deprecated_at <= call.account.loop.now();
    const bool owner_fits = owners.empty() || std::ranges::contains(owners, image.owner) ||
                            (own && std::ranges::contains(owners, "self")) ||
                            (image.is_amazons() && std::ranges::contains(owners, "amazon"));
    if (owner_fits && (own || !deprecated || with_deprecated)) {
      items.push_back(describe(call.account, image));
    }
  }
  return list(call,
              {.set = "imagesSet",
               .key = "imageId",
               .filters = {{"architecture", "architecture"},
                           {"image-id", "imageId"},
                           {"is-public", "isPublic"},
                           {"name", "name"},
                           {"owner-alias", "imageOwnerAlias"},
                           {"owner-id", "imageOwnerId"},
                           {"platform", "platform"},
                           {"state", "imageState"},
                           {"virtualization-type", "virtualizationType"}},
               .ids = "ImageId",
               .type = &resource_type::image},
              items);
}

json::Object register_image(Call& call) {
  Account& account = call.account;
  check_name_is_free(account.images, call["Name"].view(), "InvalidAMIName.Duplicate");
  Tags tags = new_tags(call, resource_type::image);
  const std::string id = account.new_id("ami");
  const std::string device = call["RootDeviceName"].string("/dev/xvda");
  account.tags[id] = std::move(tags);
  account.images[id] = {.id = id,
                        .name = call["Name"].string(),
                        .architecture = call["Architecture"].string("x86_64"),
                        .root_device = device,
                        .data_device = device,
                        .created_at = account.loop.now()};
  return {{"imageId", id}};
}

json::Object enable_image_deprecation(Call& call) {
  existing(call.account.images, resource_type::image, call["ImageId"].view()).deprecated_at =
      call["DeprecateAt"].time();
  return {{"return", true}};
}

json::Object describe(const Account& account, const PlacementGroup& group) {
  json::Object item{{"groupId", group.id},
                    {"groupName", group.name},
                    {"groupArn", ec2_arn("placement-group", group.name)},
                    {"state", "available"},
                    {"strategy", group.strategy},
                    {"spreadLevel", if_set(group.strategy == "spread" ? "rack" : "")},
                    {"tagSet", tag_set(account, group.id)}};
  if (group.partitions > 0) item["partitionCount"] = group.partitions;
  return item;
}

json::Object describe_placement_groups(Call& call) {
  const std::vector<std::string> names = call["GroupName"].strings();
  std::vector<json::Object> items;
  for (const auto& [id, group] : call.account.placement_groups) {
    if (names.empty() || std::ranges::contains(names, group.name)) {
      items.push_back(describe(call.account, group));
    }
  }
  if (items.size() < names.size()) {
    refuse("InvalidPlacementGroup.Unknown", "The Placement Group '{}' is unknown.", names.back());
  }
  return list(call,
              {.set = "placementGroupSet",
               .key = "groupId",
               .filters = {{"group-arn", "groupArn"},
                           {"group-name", "groupName"},
                           {"spread-level", "spreadLevel"},
                           {"state", "state"},
                           {"strategy", "strategy"}},
               .ids = "GroupId",
               .type = &resource_type::placement_group},
              items);
}

json::Object create_placement_group(Call& call) {
  Account& account = call.account;
  check_name_is_free(account.placement_groups, call["GroupName"].view(),
                     "InvalidPlacementGroup.Duplicate");
  Tags tags = new_tags(call, resource_type::placement_group);
  const std::string id = account.new_id("pg");
  const std::string strategy = call["Strategy"].string();
  account.tags[id] = std::move(tags);
  const PlacementGroup& group = account.placement_groups[id] = {
      id, call["GroupName"].string(), strategy,
      strategy == "partition" ? call["PartitionCount"].integer(2) : 0};
  return {{"placementGroup", describe(account, group)}};
}

constexpr auto anywhere = Action::Rights::on_everything;
constexpr Action resources_table[] = {
    {"ec2:CreatePlacementGroup", create_placement_group, anywhere},
    {"ec2:CreateSecurityGroup", create_security_group, anywhere},
    {"ec2:CreateSubnet", create_subnet, anywhere},
    {"ec2:DescribeImages", describe_images, anywhere},
    {"ec2:DescribePlacementGroups", describe_placement_groups, anywhere},
    {"ec2:DescribeSecurityGroups", describe_security_groups, anywhere},
    {"ec2:DescribeSubnets", describe_subnets, anywhere},
    {"ec2:DescribeVpcs", describe_vpcs, anywhere},
    {"ec2:EnableImageDeprecation", enable_image_deprecation, anywhere},
    {"ec2:RegisterImage", register_image, anywhere},
};

}  // namespace

std::span<const Action> ec2_resource_actions() { return resources_table; }

}  // namespace tenon::sandbox
