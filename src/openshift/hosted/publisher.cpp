#include "openshift/hosted/publisher.hpp"

#include <set>

#include "api/keys.hpp"
#include "aws/context.hpp"
#include "kube/merge_diff.hpp"
#include "openshift/keys.hpp"

namespace tenon::openshift {
namespace {

const api::ObjectKey kubelets_topic{.name = "kubelets"};
const api::ObjectKey subnets_topic{.name = "subnets"};
const api::ObjectKey counts_topic{.name = "counts"};

constexpr const char* taint_map = "set-karpenter-taint";
constexpr const char* subnets_map = "karpenter-subnets";

// JSON, which is YAML too.
json::Object kubelet_data(const std::string& name, json::Object settings) {
  const json::Object taint{
      {"key", api::taint::unregistered}, {"value", "true"}, {"effect", "NoExecute"}};
  settings["registerWithTaints"].emplace_array().push_back(taint);
  const json::Object config{{"apiVersion", "machineconfiguration.openshift.io/v1"},
                            {"kind", "KubeletConfig"},
                            {"metadata", json::Object{{"name", name}}},
                            {"spec", json::Object{{"kubeletConfig", std::move(settings)}}}};
  return {{"config", json::pretty(config)}};
}

}  // namespace

Publisher::Publisher(control::Services& services, Management& management,
                     kube::Informer<NodeClass>& classes)
    : services_(services),
      management_(management),
      classes_(classes),
      maps_(management.client, Plain<config_map_kind>::read, {.ns = management.ns}),
      queue_(services.loop, {.name = "openshift.controlplane", .kind = "topic"},
             [this](api::ObjectKey topic) { return reconcile(std::move(topic)); }) {
  const auto republish = [this](const auto&, const auto&) {
    queue_.add(kubelets_topic);
    queue_.add(subnets_topic);
  };
  // Counting walks every node, so a burst of changes is counted once.
  const auto recount = [this](const auto&, const auto&) { queue_.add_after(counts_topic, 1s); };
  classes_.on_change(republish);
  maps_.on_change(republish);
  services.cluster.claims.on_change(recount);
  services.cluster.nodes.on_change(recount);
  management.control_planes.on_change(recount);
  for (const auto& topic : {kubelets_topic, subnets_topic, counts_topic}) queue_.add(topic);
  maps_.start();
  queue_.start();
}

Task<Result<kube::Next>> Publisher::reconcile(api::ObjectKey topic) {
  const ControlPlanePtr plane = management_.control_plane();
  if (!plane || maps_.problem() || classes_.problem() || services_.cluster.problem()) {
    co_return kube::Next::after(500ms);
  }
  const Result<> done = co_await (topic == kubelets_topic  ? publish_kubelets()
                                  : topic == subnets_topic ? publish_subnets(plane)
                                                           : publish_counts(plane));
  co_return done.transform(kube::Next::done);
}

Task<Result<>> Publisher::publish_kubelets() {
  Result<> done = co_await put(taint_map, json::Object(), kubelet_data(taint_map, json::Object()));
  const json::Object marked{{"labels", json::Object{{label::kubelet_config, "true"}}}};
  const auto classes = classes_.all() | std::ranges::to<std::vector>();
  for (const ClassPtr& each : classes) {
    if (!done) break;
    const std::string name = "karpenter-kubelet-" + each->meta.name;
    const api::ObjectKey key = each->meta.key();
    if (each->kubelet.empty() || each->meta.deleting()) {
      done = co_await withdraw(name);
      if (done) done = co_await set_finalizer(classes_, key, finalizer::kubelet_config, false);
    } else {
      done = co_await set_finalizer(classes_, key, finalizer::kubelet_config, true);
      if (done) done = co_await put(name, marked, kubelet_data(name, each->kubelet));
    }
  }
  co_return done;
}

Task<Result<>> Publisher::publish_subnets(ControlPlanePtr plane) {
  std::set<std::string> ids;
  for (const ClassPtr& each : classes_.all()) {
    if (!each->meta.deleting()) ids.insert(each->subnet_ids.begin(), each->subnet_ids.end());
  }
  if (ids.empty()) co_return co_await withdraw(subnets_map);

  json::Object metadata{{"labels", json::Object{{label::managed_by, "karpenter"},
                                                {label::infra_id, plane->platform.name}}}};
  metadata["ownerReferences"].emplace_array().push_back(
      to_json(api::owned_by(ControlPlane::kind, plane->meta)));
  json::Object data{{"subnetIDs", json::text(json::Array(ids.begin(), ids.end()))}};
  co_return co_await put(subnets_map, std::move(metadata), std::move(data));
}

Task<Result<>> Publisher::publish_counts(ControlPlanePtr plane) {
  const control::Cluster& cluster = services_.cluster;
  std::int64_t nodes = 0;
  std::int64_t millicores = 0;
  for (const control::NodePtr& node : cluster.nodes.all()) {
    if (node->meta.labels.contains(api::label::node_pool)) ++nodes;
  }
  for (const api::ClaimPtr& claim : cluster.claims.all()) {
    if (cluster.node_of(*claim)) millicores += claim->capacity.get(api::resource::cpu);
  }
  const json::Object counts{{"nodeCount", nodes},
                            {"nodeClaimCount", std::ssize(cluster.claims)},
                            {"vcpus", millicores / 1000}};
  if (counts == plane->auto_node) co_return {};
  // With no precondition: the object changes all the time, and this field is ours alone.
  kube::Patch patch{.body = {{"status", json::Object{{"autoNode", counts}}}},
                    .subresource = "status"};
  co_return aws::without_value(
      co_await management_.control_planes.patch(plane->meta.key(), std::move(patch)));
}

Task<Result<>> Publisher::put(std::string name, json::Object metadata, json::Object data) {
  const api::ObjectKey key{management_.ns, std::move(name)};
  const auto existing = maps_.find(key);
  if (existing && existing->data == data) co_return {};
  metadata["name"] = key.name;
  json::Object object{{"metadata", std::move(metadata)},
                      {"data", existing ? kube::merge_diff(existing->data, data) : data}};
  if (!existing) co_return aws::without_value(co_await maps_.create(key, std::move(object)));
  kube::Patch patch{.body = std::move(object), .if_version = existing->meta.resource_version};
  co_return aws::without_value(co_await maps_.patch(key, std::move(patch)));
}

Task<Result<>> Publisher::withdraw(std::string name) {
  const auto existing = maps_.find({management_.ns, std::move(name)});
  if (!existing) co_return {};
  co_return co_await maps_.remove(existing->meta);
}

}  // namespace tenon::openshift
