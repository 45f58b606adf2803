#include "openshift/classes/node_class.hpp"

#include <ranges>

#include "base/text.hpp"
#include "openshift/objects.hpp"

namespace tenon::openshift {
namespace {

constexpr std::size_t most_findings = 100;

void copy_fields(json::Object& to, Field from, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (from[key]) to[key] = from[key].value();
  }
}

void copy_lower_case(json::Object& to, Field from, std::string_view key) {
  if (from[key]) to[key] = lower_case(from[key].view());
}

// One of two words becomes a boolean.
void copy_switch(json::Object& to, std::string_view key, Field word, std::string_view on) {
  if (word) to[key] = word.view() == on;
}

json::Object translate_reservation_term(Field term) {
  json::Object to;
  copy_fields(to, term, {"id", "tags", "ownerID"});
  copy_lower_case(to, term, "instanceMatchCriteria");
  return to;
}

json::Object translate_disk(Field mapping) {
  json::Object to;
  copy_fields(to, mapping, {"deviceName"});
  copy_switch(to, "rootVolume", mapping["rootVolume"], "RootVolume");
  const Field ebs = mapping["ebs"];
  if (!ebs) return to;
  json::Object& volume = to["ebs"].emplace_object();
  copy_fields(volume, ebs, {"iops", "throughput", "kmsKeyID", "snapshotID"});
  copy_lower_case(volume, ebs, "volumeType");
  copy_switch(volume, "encrypted", ebs["encrypted"], "Encrypted");
  copy_switch(volume, "deleteOnTermination", ebs["deleteOnTermination"], "Delete");
  if (const Field size = ebs["volumeSizeGiB"]) {
    volume["volumeSize"] = fmt::format("{}Gi", size.integer());
  }
  return to;
}

// With the defaults written out, so that the stored object compares equal.
json::Object translate_metadata_options(Field options) {
  const aws::MetadataOptions usual;
  return {{"httpEndpoint", options["access"].view() == "None" ? "disabled" : "enabled"},
          {"httpProtocolIPv6", options["httpIPProtocol"].view() == "IPv6" ? "enabled" : "disabled"},
          {"httpPutResponseHopLimit", options["httpPutResponseHopLimit"].integer(usual.hop_limit)},
          {"httpTokens", lower_case(options["httpTokens"].string(usual.http_tokens))}};
}

json::Object translate_kubelet(Field kubelet, std::vector<api::Warning>& warnings) {
  json::Object to;
  copy_fields(to, kubelet,
              {"maxPods", "podsPerCore", "systemReserved", "kubeReserved", "evictionHard",
               "evictionMaxPodGracePeriod", "imageGCHighThresholdPercent",
               "imageGCLowThresholdPercent", "cpuCFSQuota"});
  // An EC2NodeClass takes a soft threshold and its grace period only as a pair.
  json::Object thresholds;
  json::Object periods;
  for (const auto& [signal, period] : kubelet["evictionSoftGracePeriod"].members()) {
    if (parse_duration(period.view())) {
      copy_fields(thresholds, kubelet["evictionSoft"], {signal});
      periods[signal] = period.view();
      continue;
    }
    warnings.push_back({"InvalidGracePeriod",
                        fmt::format("spec.kubelet.evictionSoftGracePeriod.{}: {:?} is not a "
                                    "duration, and a kubelet will refuse it; write one such as 90s",
                                    signal, period.view())});
  }
  if (!periods.empty()) {
    to["evictionSoft"] = std::move(thresholds);
    to["evictionSoftGracePeriod"] = std::move(periods);
  }
  return to;
}

json::Array array_of(Field list, json::Object (*translate)(Field)) {
  json::Array all;
  for (const Field& item : list.items()) all.push_back(translate(item));
  return all;
}

void translate_spec(Field spec, NodeClass& node_class) {
  json::Object& to = node_class.fields;
  copy_fields(to, spec,
              {"subnetSelectorTerms", "securityGroupSelectorTerms", "instanceStorePolicy"});
  copy_switch(to, "associatePublicIPAddress", spec["ipAddressAssociation"], "Public");
  copy_switch(to, "detailedMonitoring", spec["monitoring"], "Detailed");
  to["metadataOptions"] = translate_metadata_options(spec["metadataOptions"]);
  if (const Field terms = spec["capacityReservationSelectorTerms"]) {
    to["capacityReservationSelectorTerms"] = array_of(terms, translate_reservation_term);
  }
  if (json::Object kubelet = translate_kubelet(spec["kubelet"], node_class.warnings);
      !kubelet.empty()) {
    to["kubelet"] = std::move(kubelet);
  }

  const Field disks = spec["blockDeviceMappings"];
  if (disks) to["blockDeviceMappings"] = array_of(disks, translate_disk);
  for (const auto& [index, disk] : std::views::enumerate(disks.items())) {
    if (!disk["ebs"] || disk["ebs"]["volumeType"]) continue;
    node_class.warnings.push_back(
        {"VolumeTypeNotSet",
         fmt::format("spec.blockDeviceMappings[{}].ebs has no volumeType, and a list of disks "
                     "inherits nothing of the default one, so EC2 chooses; add volumeType: GP3",
                     index)});
  }
}

json::Object report_subnet(Field subnet) {
  json::Object to;
  copy_fields(to, subnet, {"id", "zone", "zoneID"});
  return to;
}

json::Object report_group(Field group) {
  json::Object to;
  copy_fields(to, group, {"id", "name"});
  return to;
}

json::Object report_reservation(Field reservation) {
  json::Object to{
      {"instanceMatchCriteria",
       reservation["instanceMatchCriteria"].view() == "open" ? "Open" : "Targeted"},
      {"reservationType",
       reservation["reservationType"].view() == "capacity-block" ? "CapacityBlock" : "Default"},
      {"state", reservation["state"].view() == "expiring" ? "Expiring" : "Active"}};
  copy_fields(to, reservation, {"id", "availabilityZone", "instanceType", "ownerID", "endTime"});
  return to;
}

}  // namespace

NodeClass read_node_class(Field object) {
  const Field spec = object["spec"];
  const Field status = object["status"];
  NodeClass node_class{
      .meta = api::read_metadata(object),
      .spec = object_of(spec),
      .tags = api::read_labels(spec["tags"]),
      .version = spec["version"].string(),
      .kubelet = object_of(spec["kubelet"]),
      .status = object_of(status),
      .conditions = api::read_conditions(status["conditions"]),
      .resolved_version = status["version"].string(),
      .release_image = status["releaseImage"].string(),
      .subnet_ids = status["subnets"].each([](Field subnet) { return subnet["id"].string(); })};
  translate_spec(spec, node_class);
  return node_class;
}

GeneratedClass read_generated_class(Field object) {
  const Field status = object["status"];
  GeneratedClass generated{.meta = api::read_metadata(object),
                           .spec = object_of(object["spec"]),
                           .conditions = api::read_conditions(status["conditions"])};
  const auto report = [&](std::string_view key, json::Object (*translate)(Field)) {
    json::Array all = array_of(status[key], translate);
    if (all.size() > most_findings) all.resize(most_findings);
    if (!all.empty()) generated.findings[key] = std::move(all);
  };
  report("subnets", report_subnet);
  report("securityGroups", report_group);
  report("capacityReservations", report_reservation);
  return generated;
}

}  // namespace tenon::openshift
