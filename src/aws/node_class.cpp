#include "aws/node_class.hpp"

#include <algorithm>
#include <ranges>

#include "api/hash.hpp"
#include "api/schema.hpp"

namespace tenon::embedded {
std::string_view node_class_crd();
}  // namespace tenon::embedded

namespace tenon::aws {
namespace {

constexpr std::int64_t one_gib = std::int64_t{1} << 30;

std::optional<bool> optional_boolean(Field field) {
  return field ? std::optional(field.boolean()) : std::nullopt;
}

// Quantities may be written as numbers.
api::Labels read_scalars(Field field) {
  api::Labels all;
  for (const auto& [key, value] : field.members()) api::put(all, key, value.scalar());
  return all;
}

Term read_term(Field term) {
  return {.tags = term["tags"] ? std::optional(api::read_labels(term["tags"])) : std::nullopt,
          .id = term["id"].string(),
          .name = term["name"].string(),
          .owner = term["owner"].string(term["ownerID"].view()),
          .alias = term["alias"].string(),
          .ssm_parameter = term["ssmParameter"].string(),
          .match_criteria = term["instanceMatchCriteria"].string()};
}

Volume read_volume(Field ebs) {
  Volume volume{.delete_on_termination = optional_boolean(ebs["deleteOnTermination"]),
                .encrypted = optional_boolean(ebs["encrypted"]),
                .iops = ebs["iops"].integer(),
                .throughput = ebs["throughput"].integer(),
                .initialization_rate = ebs["volumeInitializationRate"].integer(),
                .kms_key_id = ebs["kmsKeyID"].string(),
                .snapshot_id = ebs["snapshotID"].string(),
                .type = ebs["volumeType"].string()};
  if (const Field size = ebs["volumeSize"]) {
    volume.size_bytes = api::parse_amount(api::resource::storage, size.scalar());
    if (volume.size_bytes.value_or(0) < 1'000'000'000) {
      size.reject("is not the size of a disk; write one such as 100Gi");
    }
  }
  return volume;
}

BlockDevice read_block_device(Field mapping) {
  return {.name = mapping["deviceName"].string(),
          .ebs = mapping["ebs"] ? std::optional(read_volume(mapping["ebs"])) : std::nullopt,
          .root = mapping["rootVolume"].boolean()};
}

NetworkInterface read_interface(Field field) {
  return {field["networkCardIndex"].integer(), field["deviceIndex"].integer(),
          field["interfaceType"].string()};
}

Kubelet read_kubelet(Field field) {
  return {.cluster_dns = field["clusterDNS"].strings(),
          .max_pods = field["maxPods"].optional_integer(),
          .pods_per_core = field["podsPerCore"].optional_integer(),
          .system_reserved = read_scalars(field["systemReserved"]),
          .kube_reserved = read_scalars(field["kubeReserved"]),
          .eviction_hard = read_scalars(field["evictionHard"]),
          .eviction_soft = read_scalars(field["evictionSoft"]),
          .eviction_soft_grace_period = read_scalars(field["evictionSoftGracePeriod"]),
          .eviction_max_pod_grace_period = field["evictionMaxPodGracePeriod"].optional_integer(),
          .image_gc_high_percent = field["imageGCHighThresholdPercent"].optional_integer(),
          .image_gc_low_percent = field["imageGCLowThresholdPercent"].optional_integer(),
          .cpu_cfs_quota = optional_boolean(field["cpuCFSQuota"])};
}

MetadataOptions read_metadata_options(Field field) {
  const MetadataOptions usual;
  return {field["httpEndpoint"].string(usual.http_endpoint),
          field["httpProtocolIPv6"].string(usual.http_protocol_ipv6),
          field["httpPutResponseHopLimit"].integer(usual.hop_limit),
          field["httpTokens"].string(usual.http_tokens)};
}

Family read_family(Field name, std::string_view alias) {
  if (!name)
    return parse_alias(alias)
        .transform([](const Alias& each) { return each.family; })
        .value_or(Family::custom);
  const std::optional<Family> family = parse_family(name.view());
  if (!family) {
    name.reject(
        "must be AL2023, AL2, Bottlerocket, Windows2019, Windows2022, Windows2025 or Custom");
  }
  return *family;
}

ClassSpec read_spec(Field field) {
  ClassSpec spec{
      .subnet_terms = field["subnetSelectorTerms"].each(read_term),
      .security_group_terms = field["securityGroupSelectorTerms"].each(read_term),
      .image_terms = field["amiSelectorTerms"].each(read_term),
      .reservation_terms = field["capacityReservationSelectorTerms"].each(read_term),
      .role = field["role"].string(),
      .instance_profile = field["instanceProfile"].string(),
      .user_data = field["userData"].string(),
      .tags = api::read_labels(field["tags"]),
      .kubelet = read_kubelet(field["kubelet"]),
      .block_devices = field["blockDeviceMappings"].each(read_block_device),
      .raid0 = field["instanceStorePolicy"].view() == "RAID0",
      .interfaces = field["networkInterfaces"].each(read_interface),
      .public_ip = optional_boolean(field["associatePublicIPAddress"]),
      .ip_prefix_count = field["ipPrefixCount"].optional_integer(),
      .detailed_monitoring = field["detailedMonitoring"].boolean(),
      .metadata = read_metadata_options(field["metadataOptions"]),
      .context = field["context"].string(),
      .nested_virtualization = field["cpuOptions"]["nestedVirtualization"].string(),
  };
  spec.family = read_family(field["amiFamily"], spec.alias());
  if (spec.family == Family::custom) spec.ignition = read_ignition(spec.user_data);
  if (const Field group = field["placementGroupSelector"]) spec.placement_group = read_term(group);
  if (const Field tracking = field["connectionTracking"]) {
    spec.connection_tracking = {tracking["tcpEstablishedTimeout"].optional_integer(),
                                tracking["udpStreamTimeout"].optional_integer(),
                                tracking["udpTimeout"].optional_integer()};
  }
  return spec;
}

Reservation read_reservation(Field field) {
  return {.id = field["id"].string(),
          .zone = field["availabilityZone"].string(),
          .instance_type = field["instanceType"].string(),
          .owner = field["ownerID"].string(),
          .match_criteria = field["instanceMatchCriteria"].string(),
          .ends_at = field["endTime"].time(),
          .block = field["reservationType"].view() == "capacity-block",
          .interruptible = field["interruptible"].boolean(),
          .expiring = field["state"].view() == "expiring"};
}

ClassStatus read_status(Field field) {
  return {.subnets = field["subnets"].each([](Field each) {
            return Subnet{each["id"].string(), each["zone"].string(), each["zoneID"].string()};
          }),
          .security_groups = field["securityGroups"].each(
              [](Field each) { return SecurityGroup{each["id"].string(), each["name"].string()}; }),
          .images = field["amis"].each([](Field each) {
            return Image{each["id"].string(),
                         each["name"].string(),
                         each["deprecated"].boolean(),
                         {each["requirements"].each(api::read_node_expression)}};
          }),
          .reservations = field["capacityReservations"].each(read_reservation),
          .instance_profile = field["instanceProfile"].string(),
          .conditions = api::read_conditions(field["conditions"])};
}

json::Object entry(const Subnet& subnet) {
  return {{"id", subnet.id}, {"zone", subnet.zone}, {"zoneID", subnet.zone_id}};
}

json::Object entry(const SecurityGroup& group) { return {{"id", group.id}, {"name", group.name}}; }

json::Object entry(const Image& image) {
  json::Array requirements;
  for (const auto& each : image.requirements.expressions) requirements.push_back(to_json(each));
  json::Object object{{"id", image.id}, {"name", image.name}, {"requirements", requirements}};
  if (image.deprecated) object["deprecated"] = true;
  return object;
}

json::Object entry(const Reservation& reservation) {
  json::Object object{{"id", reservation.id},
                      {"availabilityZone", reservation.zone},
                      {"instanceType", reservation.instance_type},
                      {"ownerID", reservation.owner},
                      {"instanceMatchCriteria", reservation.match_criteria},
                      {"reservationType", reservation.block ? "capacity-block" : "default"},
                      {"interruptible", reservation.interruptible},
                      {"state", reservation.expiring ? "expiring" : "active"}};
  if (reservation.ends_at) object["endTime"] = format_time(*reservation.ends_at);
  return object;
}

template <class T>
json::Value entries(const std::vector<T>& all) {
  if (all.empty()) return nullptr;
  json::Array array;
  for (const T& each : all) array.push_back(entry(each));
  return array;
}

}  // namespace

std::string_view ClassSpec::alias() const {
  for (const Term& term : image_terms) {
    if (!term.alias.empty()) return term.alias;
  }
  return {};
}

std::vector<BlockDevice> ClassSpec::disks() const {
  if (!block_devices.empty() || family == Family::custom) return block_devices;
  const auto disk = [](std::string_view name, std::int64_t size_gib) {
    return BlockDevice{std::string(name),
                       Volume{.encrypted = true, .size_bytes = size_gib * one_gib, .type = "gp3"}};
  };
  std::vector<BlockDevice> all;
  if (family == Family::bottlerocket) all.push_back(disk("/dev/xvda", 4));
  all.push_back(disk(traits_of(family).data_device, traits_of(family).data_gib));
  return all;
}

const Image* ClassStatus::image_for(const api::Labels& type_labels) const {
  const auto found = std::ranges::find_if(
      images, [&](const Image& image) { return image.requirements.matches(type_labels); });
  return found == images.end() ? nullptr : &*found;
}

const Reservation* ClassStatus::reservation(std::string_view id) const {
  const auto found = std::ranges::find(reservations, id, &Reservation::id);
  return found == reservations.end() ? nullptr : &*found;
}

std::vector<std::string> ClassStatus::security_group_ids() const {
  return std::views::transform(security_groups, &SecurityGroup::id) |
         std::ranges::to<std::vector>();
}

std::string NodeClass::hash(std::string_view ca_bundle) const {
  return fmt::to_string(spec_hash ^ api::hash::text(ca_bundle));
}

bool is_ec2_class(const api::NodeClassRef& ref) {
  return ref.group == "karpenter.k8s.aws" && ref.kind == NodeClass::kind.name;
}

NodeClass read_node_class(Field object) {
  static const api::Schema schema(embedded::node_class_crd());
  NodeClass node_class{api::read_metadata(object), read_spec(object["spec"]),
                       read_status(object["status"]),
                       api::unknown_fields(object["spec"], schema.spec())};
  // The token in a generated class's user data is replaced every few hours, which is no drift.
  const std::optional<IgnitionPointer>& ignition = node_class.spec.ignition;
  SpecHash hash = hash_class_spec(object["spec"], node_class.spec.family,
                                  ignition && node_class.generated() ? ignition->config_hash : "");
  node_class.spec_hash = hash.whole;
  node_class.field_hashes = std::move(hash.by_field);
  return node_class;
}

json::Object to_json(const ClassStatus& status) {
  return {{"subnets", entries(status.subnets)},
          {"securityGroups", entries(status.security_groups)},
          {"amis", entries(status.images)},
          {"capacityReservations", entries(status.reservations)},
          {"instanceProfile",
           status.instance_profile.empty() ? json::Value() : json::Value(status.instance_profile)},
          {"conditions", api::to_json(status.conditions)}};
}

}  // namespace tenon::aws
