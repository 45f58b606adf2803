#include "aws/template_content.hpp"

#include "base/text.hpp"

namespace tenon::aws {
namespace {

std::string in_template(std::string_view key) { return fmt::format("LaunchTemplateData.{}", key); }

void add_disks(Query& query, const ClassSpec& spec) {
  constexpr std::int64_t gib = std::int64_t{1} << 30;
  int number = 0;
  for (const BlockDevice& disk : spec.disks()) {
    if (!disk.ebs) continue;
    const Volume& ebs = *disk.ebs;
    const std::string at = in_template(fmt::format("BlockDeviceMapping.{}.", ++number));
    query.add(at + "DeviceName", disk.name)
        .add_if(at + "Ebs.DeleteOnTermination", ebs.delete_on_termination)
        .add_if(at + "Ebs.Encrypted", ebs.encrypted)
        .add_if(at + "Ebs.Iops", ebs.iops)
        .add_if(at + "Ebs.KmsKeyId", ebs.kms_key_id)
        .add_if(at + "Ebs.SnapshotId", ebs.snapshot_id)
        .add_if(at + "Ebs.Throughput", ebs.throughput)
        .add_if(at + "Ebs.VolumeInitializationRate", ebs.initialization_rate)
        .add_if(at + "Ebs.VolumeSize", (ebs.size_bytes.value_or(0) + gib - 1) / gib)
        .add_if(at + "Ebs.VolumeType", ebs.type);
  }
}

std::vector<NetworkInterface> interfaces_of(const ClassSpec& spec, std::int64_t efa_cards) {
  if (!spec.interfaces.empty()) return spec.interfaces;
  if (efa_cards == 0) return {NetworkInterface{}};
  std::vector<NetworkInterface> interfaces;
  interfaces.reserve(efa_cards);
  for (std::int64_t card = 0; card < efa_cards; ++card) {
    interfaces.push_back({.card = card, .device = card == 0 ? 0 : 1, .type = "efa"});
  }
  return interfaces;
}

// EC2 refuses security groups at the top level once there are interfaces.
void add_interfaces(Query& query, const NodeClass& node_class, const TemplateInputs& inputs) {
  const ClassSpec& spec = node_class.spec;
  const std::vector<std::string> groups = node_class.status.security_group_ids();
  int number = 0;
  for (const NetworkInterface& each : interfaces_of(spec, inputs.efa_cards)) {
    const std::string at = in_template(fmt::format("NetworkInterface.{}.", ++number));
    query.add(at + "DeviceIndex", each.device).add_list(at + "SecurityGroupId", groups);
    if (!each.type.empty()) {
      query.add(at + "NetworkCardIndex", each.card).add(at + "InterfaceType", each.type);
    }
    if (each.efa_only()) continue;
    query.add_if(at + "AssociatePublicIpAddress", spec.public_ip)
        .add_if(at + (inputs.ipv6 ? "Ipv6PrefixCount" : "Ipv4PrefixCount"), spec.ip_prefix_count);
    if (inputs.ipv6) query.add(at + "Ipv6AddressCount", 1).add(at + "PrimaryIpv6", true);
    if (const auto& tracking = spec.connection_tracking) {
      const std::string timeouts = at + "ConnectionTrackingSpecification.";
      query.add_if(timeouts + "TcpEstablishedTimeout", tracking->tcp_established_seconds)
          .add_if(timeouts + "UdpStreamTimeout", tracking->udp_stream_seconds)
          .add_if(timeouts + "UdpTimeout", tracking->udp_seconds);
    }
  }
}

// Without `none`, an ordinary launch would slip into any open reservation and spoil its count.
void add_reservation(Query& query, const Reservation* reservation) {
  const std::string at = in_template("CapacityReservationSpecification.");
  query.add(at + "CapacityReservationPreference",
            reservation == nullptr ? "none" : "capacity-reservations-only");
  if (reservation == nullptr) return;
  query.add(at + "CapacityReservationTarget.CapacityReservationId", reservation->id);
  if (reservation->block || reservation->interruptible) {
    query.add(in_template("InstanceMarketOptions.MarketType"),
              reservation->block ? "capacity-block" : "interruptible-capacity-reservation");
  }
}

}  // namespace

Query template_content(const NodeClass& node_class, const TemplateInputs& inputs) {
  const ClassSpec& spec = node_class.spec;
  Query query("CreateLaunchTemplate");
  query.add(in_template("ImageId"), inputs.image_id)
      .add_if(in_template("IamInstanceProfile.Name"), node_class.status.instance_profile)
      .add_if(in_template("UserData"), base64_encode(inputs.user_data))
      .add(in_template("Monitoring.Enabled"), spec.detailed_monitoring)
      .add_if(in_template("CpuOptions.NestedVirtualization"), spec.nested_virtualization)
      .add_if(in_template("EnclaveOptions.Enabled"), inputs.enclaves)
      .add(in_template("Placement.Tenancy"), inputs.tenancy)
      .add_if(in_template("Placement.GroupId"), inputs.placement_group)
      .add_if(in_template("Placement.PartitionNumber"), inputs.partition)
      .add(in_template("MetadataOptions.HttpEndpoint"), spec.metadata.http_endpoint)
      .add(in_template("MetadataOptions.HttpPutResponseHopLimit"), spec.metadata.hop_limit)
      .add(in_template("MetadataOptions.HttpTokens"), spec.metadata.http_tokens)
      // Tag keys with a slash, as ours have, are refused where tags show in the metadata.
      .add(in_template("MetadataOptions.InstanceMetadataTags"), "disabled");
  if (!inputs.region.starts_with("us-iso")) {
    query.add(in_template("MetadataOptions.HttpProtocolIpv6"), spec.metadata.http_protocol_ipv6);
  }
  add_disks(query, spec);
  add_interfaces(query, node_class, inputs);
  if (inputs.reserved_capacity) add_reservation(query, inputs.reservation);
  query.tag_resource(in_template("TagSpecification.1"), "network-interface", inputs.tags);
  if (inputs.spot) {
    query.tag_resource(in_template("TagSpecification.2"), "spot-instances-request", inputs.tags);
  }
  return query.tag_resource("TagSpecification.1", "launch-template", inputs.tags);
}

}  // namespace tenon::aws
