#include <functional>

#include "api/hash.hpp"
#include "aws/node_class.hpp"

namespace tenon::aws {
namespace {

namespace hash = api::hash;
using hash::Record;
using Hash = std::optional<std::uint64_t>;

// An explicit false, zero or empty string is present, except through `unless_zero`.
Hash text(Field field) { return field ? hash::text(field.scalar()) : Hash{}; }
Hash flag(Field field) { return field ? hash::integer(field.boolean() ? 1 : 0, 1) : Hash{}; }
Hash int32(Field field) { return field ? hash::integer(field.integer(), 4) : Hash{}; }
Hash int64(Field field) { return field ? hash::integer(field.integer()) : Hash{}; }
Hash unless_zero(std::int64_t value, int width) {
  return value == 0 ? Hash{} : hash::integer(value, width);
}
Hash unless_empty(Field field) { return field.view().empty() ? Hash{} : text(field); }
Hash text_map(Field field) {
  return hash::map(field, [](Field value) { return hash::text(value.scalar()); });
}
Hash if_present(Field field, const Record& record) { return field ? record.value() : Hash{}; }

// As Kubernetes prints a quantity: in the largest unit of its own kind that leaves it whole.
Hash volume_size(Field field) {
  if (!field) return std::nullopt;
  const std::string written = field.scalar();
  const bool binary = written.ends_with('i');
  const std::int64_t step = binary ? 1024 : 1000;
  std::int64_t amount = api::parse_amount(api::resource::storage, written).value_or(0);
  std::string unit;
  for (const char prefix : std::string_view(binary ? "KMGTPE" : "kMGTPE")) {
    if (amount == 0 || amount % step != 0) break;
    amount /= step;
    unit = fmt::format("{}{}", prefix, binary ? "i" : "");
  }
  return hash::text(fmt::format("{}{}", amount, unit));
}

std::uint64_t grace_period(Field field) {
  const Duration length = parse_duration(field.scalar()).value_or(0s);
  return Record("Duration").field("Duration", unless_zero(length.count(), 8)).value();
}

Hash kubelet(Field field) {
  return if_present(
      field,
      Record("KubeletConfiguration")
          .field("ClusterDNS", hash::list(field["clusterDNS"],
                                          [](Field each) { return hash::text(each.view()); }))
          .field("MaxPods", int32(field["maxPods"]))
          .field("PodsPerCore", int32(field["podsPerCore"]))
          .field("SystemReserved", text_map(field["systemReserved"]))
          .field("KubeReserved", text_map(field["kubeReserved"]))
          .field("EvictionHard", text_map(field["evictionHard"]))
          .field("EvictionSoft", text_map(field["evictionSoft"]))
          .field("EvictionSoftGracePeriod",
                 hash::map(field["evictionSoftGracePeriod"], grace_period))
          .field("EvictionMaxPodGracePeriod", int32(field["evictionMaxPodGracePeriod"]))
          .field("ImageGCHighThresholdPercent", int32(field["imageGCHighThresholdPercent"]))
          .field("ImageGCLowThresholdPercent", int32(field["imageGCLowThresholdPercent"]))
          .field("CPUCFSQuota", flag(field["cpuCFSQuota"])));
}

Hash volume(Field ebs) {
  return if_present(ebs,
                    Record("BlockDevice")
                        .field("DeleteOnTermination", flag(ebs["deleteOnTermination"]))
                        .field("Encrypted", flag(ebs["encrypted"]))
                        .field("IOPS", int64(ebs["iops"]))
                        .field("KMSKeyID", text(ebs["kmsKeyID"]))
                        .field("SnapshotID", text(ebs["snapshotID"]))
                        .field("Throughput", int64(ebs["throughput"]))
                        .field("VolumeInitializationRate", int32(ebs["volumeInitializationRate"]))
                        .field("VolumeSize", volume_size(ebs["volumeSize"]))
                        .field("VolumeType", text(ebs["volumeType"])));
}

std::uint64_t block_device(Field mapping) {
  return Record("BlockDeviceMapping")
      .field("DeviceName", text(mapping["deviceName"]))
      .field("EBS", volume(mapping["ebs"]))
      .field("RootVolume", unless_zero(mapping["rootVolume"].boolean() ? 1 : 0, 1))
      .value();
}

std::uint64_t network_interface(Field field) {
  return Record("NetworkInterface")
      .field("NetworkCardIndex", unless_zero(field["networkCardIndex"].integer(), 4))
      .field("DeviceIndex", unless_zero(field["deviceIndex"].integer(), 4))
      .field("InterfaceType", unless_empty(field["interfaceType"]))
      .value();
}

// The API server fills these in, so they are always present.
std::uint64_t metadata_options(Field field) {
  const MetadataOptions usual;
  return Record("MetadataOptions")
      .field("HTTPEndpoint", hash::text(field["httpEndpoint"].string(usual.http_endpoint)))
      .field("HTTPProtocolIPv6",
             hash::text(field["httpProtocolIPv6"].string(usual.http_protocol_ipv6)))
      .field("HTTPPutResponseHopLimit",
             hash::integer(field["httpPutResponseHopLimit"].integer(usual.hop_limit)))
      .field("HTTPTokens", hash::text(field["httpTokens"].string(usual.http_tokens)))
      .value();
}

Hash placement_group(Field field) {
  return if_present(field, Record("PlacementGroupSelector")
                               .field("Name", text(field["name"]))
                               .field("ID", text(field["id"])));
}

Hash connection_tracking(Field field) {
  return if_present(field,
                    Record("ConnectionTracking")
                        .field("TCPEstablishedTimeout", int32(field["tcpEstablishedTimeout"]))
                        .field("UDPStreamTimeout", int32(field["udpStreamTimeout"]))
                        .field("UDPTimeout", int32(field["udpTimeout"])));
}

Hash cpu_options(Field field) {
  return if_present(
      field,
      Record("CPUOptions").field("NestedVirtualization", text(field["nestedVirtualization"])));
}

}  // namespace

SpecHash hash_class_spec(Field spec, Family family, std::string_view config_hash) {
  SpecHash hashed;
  Record record("EC2NodeClassSpec");
  const auto note = [&](std::string_view key, std::uint64_t value) {
    api::put(hashed.by_field, key, fmt::format("{:x}", value >> 40));
  };
  const auto add = [&](std::string_view name, std::string_view key,
                       const std::function<Hash(Field)>& hash_of) {
    const Hash value = hash_of(spec[key]);
    record.field(name, value);
    if (value) note(key, *value);
  };
  add("PlacementGroupSelector", "placementGroupSelector", placement_group);
  add("AssociatePublicIPAddress", "associatePublicIPAddress", flag);
  add("UserData", "userData",
      [&](Field field) { return config_hash.empty() ? text(field) : hash::text(config_hash); });
  add("Role", "role", unless_empty);
  add("InstanceProfile", "instanceProfile", text);
  add("Tags", "tags", text_map);
  add("Kubelet", "kubelet", kubelet);
  add("BlockDeviceMappings", "blockDeviceMappings",
      [](Field field) { return hash::list(field, block_device); });
  add("InstanceStorePolicy", "instanceStorePolicy", text);
  add("NetworkInterfaces", "networkInterfaces",
      [](Field field) { return hash::list(field, network_interface); });
  add("DetailedMonitoring", "detailedMonitoring", flag);
  add("MetadataOptions", "metadataOptions", metadata_options);
  add("ConnectionTracking", "connectionTracking", connection_tracking);
  add("Context", "context", text);
  add("CPUOptions", "cpuOptions", cpu_options);

  const std::uint64_t family_hash = hash::text(traits_of(family).name);
  note("amiFamily", family_hash);
  hashed.whole = record.value() ^ family_hash;
  return hashed;
}

}  // namespace tenon::aws
