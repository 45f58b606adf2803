#include "api/keys.hpp"
#include "control/lifecycle/steps.hpp"

namespace tenon::control {
namespace {

using api::Status;
namespace condition = api::condition;

// One write, so that the real taints are there by the time that `unregistered` is not.
kube::Patch registration_patch(const api::NodeClaim& claim, const api::Node& node) {
  api::Labels labels = claim.meta.labels;
  api::put(labels, claim.spec.node_class.label_key(), claim.spec.node_class.name);
  api::put(labels, api::label::registered, "true");

  std::vector<api::Taint> taints = node.taints;
  if (api::value_of(node.meta.labels, api::label::do_not_sync_taints) != "true") {
    for (const auto* const wanted : {&claim.spec.taints, &claim.spec.startup_taints}) {
      for (const api::Taint& taint : *wanted) {
        if (!has_taint(taints, taint)) taints.push_back(taint);
      }
    }
  }
  std::erase_if(taints,
                [](const api::Taint& each) { return each.same_as(api::unregistered_taint()); });

  json::Array owners;
  for (const api::OwnerReference& owner : node.meta.owners) {
    if (owner.uid != claim.meta.uid) owners.push_back(to_json(owner));
  }
  owners.push_back(to_json(owned_by(api::NodeClaim::kind, claim.meta)));

  kube::Patch patch = kube::add_finalizer(node.meta, api::termination_finalizer);
  json::Object& metadata = patch.body["metadata"].as_object();
  metadata["labels"] = api::to_json(labels);
  metadata["annotations"] = api::to_json(claim.meta.annotations);
  metadata["ownerReferences"] = std::move(owners);
  patch.body["spec"] = json::Object{{"taints", api::to_json(taints)}};
  return patch;
}

}  // namespace

void await_node(api::ConditionEditor& conditions) {
  conditions.set(condition::registered, Status::unknown, "NodeNotFound",
                 "The instance has not joined yet");
}

Task<Result<api::ClaimPtr>> register_node(Context& context, Steering& steering,
                                          api::ClaimPtr claim) {
  Cluster& cluster = context.cluster;
  const api::Condition* const known = find_condition(claim->conditions, condition::registered);
  if (known != nullptr && known->status == Status::no) co_return claim;

  const std::vector<NodePtr> nodes = cluster.nodes_of(claim->provider_id);
  if (nodes.empty()) co_return co_await context.update_status(claim, await_node);
  if (nodes.size() > 1) {
    co_return co_await context.set_condition(claim, condition::registered, Status::no,
                                             "MultipleNodesFound",
                                             fmt::format("Nodes {} and {} both name this instance",
                                                         nodes[0]->meta.name, nodes[1]->meta.name));
  }

  NodePtr node = nodes.front();
  if (!node->registered() || !node->meta.has_finalizer(api::termination_finalizer)) {
    if (!node->registered() && !has_taint(node->taints, api::unregistered_taint())) {
      context.events.publish(
          *claim,
          {.reason = "UnregisteredTaintMissing",
           .message = "The node joined without the taint karpenter.sh/unregistered:NoExecute, "
                      "so pods could land before its labels and taints; add it to the kubelet's "
                      "registerWithTaints",
           .warning = true});
    }
    co_await steering.prepare(claim->meta.name);
    node = cluster.node_of(*claim);
    if (!node || node->meta.deleting()) co_return claim;
    const auto saved =
        co_await cluster.nodes.patch(node->meta.key(), registration_patch(*claim, *node));
    if (!saved) co_return std::unexpected(saved.error());
  }

  json::Object status{{"nodeName", node->meta.name}};
  co_return co_await context.update_status(
      claim,
      [](api::ConditionEditor& conditions) { conditions.set(condition::registered, Status::yes); },
      std::move(status));
}

Task<Result<api::ClaimPtr>> lift_late_taint(Context& context, api::ClaimPtr claim) {
  const NodePtr node = context.cluster.node_of(*claim);
  if (!node || !has_taint(node->taints, api::unregistered_taint())) co_return claim;
  std::vector<api::Taint> taints = node->taints;
  std::erase_if(taints,
                [](const api::Taint& each) { return each.same_as(api::unregistered_taint()); });
  kube::Patch patch{.body = {{"spec", json::Object{{"taints", api::to_json(taints)}}}},
                    .if_version = node->meta.resource_version};
  const auto saved = co_await context.cluster.nodes.patch(node->meta.key(), std::move(patch));
  if (!saved) co_return std::unexpected(saved.error());
  context.events.publish(
      *node, {.reason = "UnregisteredTaintLifted",
              .message = "Removed the taint karpenter.sh/unregistered:NoExecute: the node has "
                         "registered, so it would only evict pods. There is no need to add it",
              .warning = true});
  co_return claim;
}

}  // namespace tenon::control
