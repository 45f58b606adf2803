#include "api/storage.hpp"

#include "api/keys.hpp"

namespace tenon::api {
namespace {

constexpr std::string_view ebs_driver = "ebs.csi.aws.com";

NodeTerm read_allowed_topology(Field field) {
  return {.labels = {field["matchLabelExpressions"].each([](Field item) {
            return Expression{std::string(normalize_key(item["key"].required().view())),
                              Operator::in, item["values"].strings()};
          })}};
}

// Storage objects are as many as pods, and nothing reads what else describes them.
Metadata bare(Metadata meta) {
  meta.annotations = Labels();
  meta.finalizers = std::vector<std::string>();
  return meta;
}

}  // namespace

PersistentVolumeClaim read_volume_claim(Field object) {
  PersistentVolumeClaim claim{.meta = read_metadata(object),
                              .volume_name = object["spec"]["volumeName"].string(),
                              .lost = object["status"]["phase"].view() == "Lost"};
  if (const Field name = object["spec"]["storageClassName"]) claim.storage_class = name.string();
  // The annotation is older than the field, and still wins over it.
  if (const auto name = lookup(claim.meta.annotations, "volume.beta.kubernetes.io/storage-class")) {
    claim.storage_class = *name;
  }
  claim.bind_completed = claim.meta.annotations.contains("pv.kubernetes.io/bind-completed");
  claim.meta = bare(std::move(claim.meta));
  return claim;
}

PersistentVolume read_volume(Field object) {
  const Field spec = object["spec"];
  return {.meta = bare(read_metadata(object)),
          .driver = spec["csi"]["driver"].string(spec["awsElasticBlockStore"] ? ebs_driver : ""),
          .node_terms = read_node_terms(spec["nodeAffinity"]["required"]["nodeSelectorTerms"]),
          .local = spec["local"] || spec["hostPath"]};
}

StorageClass read_storage_class(Field object) {
  const std::string_view provisioner = object["provisioner"].view();
  return {.meta = read_metadata(object),
          .driver = std::string(provisioner == "kubernetes.io/aws-ebs" ? ebs_driver : provisioner),
          .waits_for_consumer = object["volumeBindingMode"].view() == "WaitForFirstConsumer",
          .allowed_topologies = object["allowedTopologies"].each(read_allowed_topology)};
}

CsiNode read_csi_node(Field object) {
  CsiNode node{.meta = read_metadata(object)};
  for (const Field& driver : object["spec"]["drivers"].items()) {
    if (const auto count = driver["allocatable"]["count"].optional_integer()) {
      node.attach_limits.set(driver["name"].view(), *count);
    }
  }
  return node;
}

VolumeAttachment read_volume_attachment(Field object) {
  return {.meta = bare(read_metadata(object)),
          .node_name = object["spec"]["nodeName"].string(),
          .volume_name = object["spec"]["source"]["persistentVolumeName"].string()};
}

}  // namespace tenon::api
