#include "bench/objects.hpp"

#include <fmt/format.h>

#include "base/field.hpp"

namespace tenon::bench {
namespace {

using json::Array;
using json::Object;

constexpr std::string_view long_ago = "2026-01-01T00:00:00Z";
constexpr std::string_view ebs = "ebs.csi.aws.com";

std::string uid_of(int number) { return fmt::format("5f0c2a7e-91b3-4d68-a4c1-{:012x}", number); }
std::string zone_of(int node) { return fmt::format("us-east-1{:c}", 'a' + (node % 3)); }
std::string node_name(int node) {
  return fmt::format("ip-127-16-{}-{}.ec2.internal", node / 250, node % 250);
}
std::string provider_id(int node) {
  return fmt::format("aws:///{}/i-{:017x}", zone_of(node), node);
}
std::string volume_name(int volume) { return "pvc-" + uid_of(volume); }
std::string database_name(int volume) {
  return fmt::format("postgres-{}-{}", volume / 3, volume % 3);
}
std::string database_namespace(int volume) { return fmt::format("team-{}", volume / 3 % 200); }

Object metadata(std::string_view ns, std::string_view name, int index) {
  return {{"name", name},
          {"namespace", ns},
          {"uid", uid_of(index)},
          {"resourceVersion", "1"},
          {"creationTimestamp", long_ago}};
}

Array owned_by(std::string_view api_version, std::string_view kind, std::string_view name) {
  return {Object{{"apiVersion", api_version},
                 {"kind", kind},
                 {"name", name},
                 {"uid", uid_of(0)},
                 {"controller", true}}};
}

Array conditions(std::initializer_list<std::string_view> types) {
  Array all;
  for (const std::string_view type : types) {
    all.emplace_back(Object{
        {"type", type}, {"status", "True"}, {"reason", type}, {"lastTransitionTime", long_ago}});
  }
  return all;
}

Object machine_metadata(std::string_view name, int node) {
  Object labels{{"kubernetes.io/hostname", node_name(node)},
                {"topology.kubernetes.io/zone", zone_of(node)},
                {"failure-domain.beta.kubernetes.io/zone", zone_of(node)},
                {"topology.ebs.csi.aws.com/zone", zone_of(node)},
                {"topology.k8s.aws/zone-id", "use1-az1"},
                {"topology.kubernetes.io/region", "us-east-1"},
                {"failure-domain.beta.kubernetes.io/region", "us-east-1"},
                {"k8s.io/cloud-provider-aws", "0123456789abcdef0123456789abcdef"},
                {"karpenter.k8s.aws/ec2nodeclass", "default"},
                {"karpenter.sh/capacity-type", "on-demand"},
                {"karpenter.sh/initialized", "true"},
                {"karpenter.sh/registered", "true"},
                {"karpenter.sh/nodepool", "general-purpose"},
                {"node.kubernetes.io/instance-type", "m6i.4xlarge"},
                {"beta.kubernetes.io/instance-type", "m6i.4xlarge"},
                {"kubernetes.io/arch", "amd64"},
                {"beta.kubernetes.io/arch", "amd64"},
                {"kubernetes.io/os", "linux"},
                {"beta.kubernetes.io/os", "linux"}};
  for (const char* const fact :
       {"category", "cpu", "cpu-manufacturer", "cpu-sustained-clock-speed-mhz", "ebs-bandwidth",
        "encryption-in-transit-supported", "family", "generation", "hypervisor", "memory",
        "network-bandwidth", "size"}) {
    labels[fmt::format("karpenter.k8s.aws/instance-{}", fact)] = "16";
  }
  Object meta = metadata("", name, node);
  meta["labels"] = std::move(labels);
  meta["annotations"] = {{"karpenter.sh/nodepool-hash", "6821555240594823858"},
                         {"karpenter.sh/nodepool-hash-version", "v3"},
                         {"karpenter.k8s.aws/ec2nodeclass-hash", "15535182697325354914"},
                         {"karpenter.k8s.aws/ec2nodeclass-hash-version", "v4"}};
  meta["finalizers"] = Array{"karpenter.sh/termination"};
  return meta;
}

Object machine_status(Array conditions) {
  const Object size{{"cpu", "15890m"},
                    {"memory", "57691Mi"},
                    {"pods", "234"},
                    {"ephemeral-storage", "89Gi"},
                    {"vpc.amazonaws.com/pod-eni", "54"}};
  return {{"capacity", size}, {"allocatable", size}, {"conditions", std::move(conditions)}};
}

Object container(std::string_view name, int millicores, int mebibytes) {
  const std::string memory = fmt::format("{}Mi", mebibytes);
  Array variables;
  for (int at = 0; at < 12; ++at) {
    variables.emplace_back(Object{{"name", fmt::format("SETTING_{}", at)}, {"value", uid_of(at)}});
  }
  return {{"name", name},
          {"image", fmt::format("registry.example.com/platform/{}:1.24.3", name)},
          {"env", std::move(variables)},
          {"ports", Array{Object{{"containerPort", 8080}, {"protocol", "TCP"}}}},
          {"resources",
           Object{{"requests", Object{{"cpu", fmt::format("{}m", millicores)}, {"memory", memory}}},
                  {"limits", Object{{"memory", memory}}}}}};
}

void make_database(Object& meta, Object& labels, Object& spec, int volume) {
  const std::string name = database_name(volume);
  meta["name"] = name;
  meta["namespace"] = database_namespace(volume);
  meta["ownerReferences"] = owned_by("apps/v1", "StatefulSet", name.substr(0, name.size() - 2));
  labels["statefulset.kubernetes.io/pod-name"] = name;
  spec["volumes"] = Array{Object{{"persistentVolumeClaim", Object{{"claimName", "data-" + name}}}}};
}

}  // namespace

std::string node_json(int index) {
  Object meta = machine_metadata(node_name(index), index);
  meta["ownerReferences"] = owned_by("karpenter.sh/v1", "NodeClaim", "general-purpose-x7k2p");
  return json::text(Object{{"metadata", std::move(meta)},
                           {"spec", Object{{"providerID", provider_id(index)}}},
                           {"status", machine_status(conditions({"MemoryPressure", "DiskPressure",
                                                                 "PIDPressure", "Ready"}))}});
}

std::string node_claim_json(int index) {
  Object meta = machine_metadata(fmt::format("general-purpose-{:05x}", index), index);
  meta["ownerReferences"] = owned_by("karpenter.sh/v1", "NodePool", "general-purpose");
  Array types;
  for (int at = 0; at < 400; ++at) types.emplace_back(fmt::format("m{}i.{}xlarge", at / 9, at % 9));
  Array requirements{Object{{"key", "node.kubernetes.io/instance-type"},
                            {"operator", "In"},
                            {"values", std::move(types)}}};
  for (const char* const key : {"kubernetes.io/arch", "kubernetes.io/os", "karpenter.sh/nodepool",
                                "karpenter.sh/capacity-type", "topology.kubernetes.io/zone"}) {
    requirements.emplace_back(Object{{"key", key}, {"operator", "In"}, {"values", Array{"one"}}});
  }
  Object status = machine_status(conditions({"Launched", "Registered", "Initialized",
                                             "ConsistentStateFound", "Consolidatable", "Ready"}));
  status["providerID"] = provider_id(index);
  status["nodeName"] = node_name(index);
  const Object node_class{
      {"group", "karpenter.k8s.aws"}, {"kind", "EC2NodeClass"}, {"name", "default"}};
  return json::text(Object{
      {"metadata", std::move(meta)},
      {"spec", Object{{"nodeClassRef", node_class}, {"requirements", std::move(requirements)}}},
      {"status", std::move(status)}});
}

std::string csi_node_json(int index) {
  const Object driver{{"name", ebs}, {"allocatable", Object{{"count", 26}}}};
  return json::text(Object{{"metadata", metadata("", node_name(index), index)},
                           {"spec", Object{{"drivers", Array{driver}}}}});
}

std::string pod_json(int index, bool all_different) {
  constexpr int daemons = 3;
  constexpr int replicas = 20;
  const int node = index / pods_per_node;
  const int slot = index % pods_per_node;
  const int app = slot < daemons ? slot : (node / replicas * pods_per_node) + slot;
  const std::string name = fmt::format("checkout-service-{}", app);
  Object meta = metadata(fmt::format("team-{}", app % 200),
                         fmt::format("{}-7d9f8c6b54-{:05x}", name, index), index);
  meta["ownerReferences"] =
      owned_by("apps/v1", slot < daemons ? "DaemonSet" : "ReplicaSet", name + "-7d9f8c6b54");
  meta["annotations"] = {{"prometheus.io/scrape", "true"}, {"checksum/config", uid_of(app)}};
  Object labels{{"app.kubernetes.io/name", name},
                {"app.kubernetes.io/instance", name + "-production"},
                {"app.kubernetes.io/version", "1.24.3"},
                {"app.kubernetes.io/managed-by", "Helm"},
                {"pod-template-hash", "7d9f8c6b54"}};
  Array tolerations;
  for (const char* const key : {"node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"}) {
    tolerations.emplace_back(Object{{"key", key}, {"operator", "Exists"}, {"effect", "NoExecute"}});
  }
  Object spec{{"nodeName", node_name(node)},
              {"containers", Array{container("app", 100 + (app % 700),
                                             256 + (all_different ? index : app % 1500)),
                                   container("proxy", 50, 64)}},
              {"tolerations", std::move(tolerations)}};
  if (app % 3 == 1) {
    const Object selector{{"matchLabels", Object{{"app.kubernetes.io/name", name}}}};
    spec["topologySpreadConstraints"] = Array{Object{{"topologyKey", "topology.kubernetes.io/zone"},
                                                     {"maxSkew", 1},
                                                     {"whenUnsatisfiable", "DoNotSchedule"},
                                                     {"labelSelector", selector}}};
  }
  if (slot >= daemons && slot < daemons + volumes_per_node) {
    make_database(meta, labels, spec, (node * volumes_per_node) + slot - daemons);
  }
  meta["labels"] = std::move(labels);
  const Object status{
      {"phase", "Running"},
      {"startTime", long_ago},
      {"conditions", conditions({"Initialized", "Ready", "ContainersReady", "PodScheduled"})}};
  return json::text(
      Object{{"metadata", std::move(meta)}, {"spec", std::move(spec)}, {"status", status}});
}

std::string volume_claim_json(int index) {
  return json::text(Object{
      {"metadata", metadata(database_namespace(index), "data-" + database_name(index), index)},
      {"spec", Object{{"storageClassName", "gp3"}, {"volumeName", volume_name(index)}}},
      {"status", Object{{"phase", "Bound"}}}});
}

std::string volume_json(int index) {
  const Object in_zone{{"key", "topology.kubernetes.io/zone"},
                       {"operator", "In"},
                       {"values", Array{json::Value(zone_of(index / volumes_per_node))}}};
  const Object terms{{"nodeSelectorTerms", Array{Object{{"matchExpressions", Array{in_zone}}}}}};
  return json::text(Object{{"metadata", metadata("", volume_name(index), index)},
                           {"spec", Object{{"csi", Object{{"driver", ebs}}},
                                           {"nodeAffinity", Object{{"required", terms}}}}}});
}

std::string attachment_json(int index) {
  return json::text(
      Object{{"metadata", metadata("", fmt::format("csi-{:064x}", index), index)},
             {"spec", Object{{"attacher", ebs},
                             {"nodeName", node_name(index / volumes_per_node)},
                             {"source", Object{{"persistentVolumeName", volume_name(index)}}}}}});
}

}  // namespace tenon::bench
