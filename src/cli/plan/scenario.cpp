#include "cli/plan/scenario.hpp"

#include <algorithm>

#include "api/keys.hpp"
#include "api/node.hpp"
#include "cli/plan/default_spread.hpp"
#include "cli/plan/gated.hpp"
#include "cli/plan/inventory.hpp"
#include "cli/plan/pools.hpp"
#include "cli/plan/workloads.hpp"

namespace tenon::cli {
namespace {

// A node of ours that is still starting will shed some of its taints.
void drop_startup_taints(api::Node& node, const engine::Snapshot& snapshot) {
  const std::string_view name = api::value_of(node.meta.labels, api::label::node_pool);
  std::erase_if(node.taints, api::is_ephemeral);
  for (const engine::Pool& each : snapshot.pools) {
    if (each.pool->meta.name != name) continue;
    std::erase_if(node.taints, [&](const api::Taint& taint) {
      return api::has_taint(each.pool->template_spec.startup_taints, taint);
    });
  }
}

void add_node(const Inventory& inventory, const Definition& definition,
              engine::Snapshot& snapshot) {
  api::Node node = read_object(definition, api::read_node);
  const bool starting = node.meta.labels.contains(api::label::node_pool) && !node.initialized();
  if (starting) drop_startup_taints(node, snapshot);

  const api::Taint cordon{.key = "node.kubernetes.io/unschedulable"};
  const bool cordoned = read(
      *definition.manifest, [](Field object) { return object["spec"]["unschedulable"].boolean(); });
  if (cordoned && !api::has_taint(node.taints, cordon)) node.taints.push_back(cordon);

  const Definition* const drivers = inventory.find("CSINode", definition.key);
  snapshot.nodes.push_back(
      {.name = node.meta.name,
       .labels = std::make_shared<api::Labels>(std::move(node.meta.labels)),
       .taints = std::move(node.taints),
       .allocatable = node.allocatable.empty() ? node.capacity : node.allocatable,
       .attach_limits = drivers != nullptr ? read_object(*drivers, api::read_csi_node).attach_limits
                                           : api::Resources(),
       .initialized = !starting,
       .deleting = node.meta.deleting()});
}

// A namespace exists if a pod is in it, and Kubernetes labels each with its name.
void add_namespaces(const Inventory& inventory, engine::Snapshot& snapshot) {
  auto& namespaces = snapshot.namespace_labels;
  for (const auto& [key, definition] : inventory.of("Namespace")) {
    namespaces[key.name] = read_object(definition, api::read_namespace).meta.labels;
  }
  for (const engine::WaitingPod& each : snapshot.waiting) namespaces.try_emplace(each.pod->meta.ns);
  for (const engine::ExistingNode& node : snapshot.nodes) {
    for (const api::PodPtr& pod : node.pods) namespaces.try_emplace(pod->meta.ns);
  }
  for (auto& [name, labels] : namespaces) api::put(labels, "kubernetes.io/metadata.name", name);
}

}  // namespace

Result<Scenario> make_scenario(const Manifests& manifests, const ScenarioOptions& options) try {
  Scenario scenario{.snapshot = {.policy = options.policy}};
  const Inventory inventory(manifests, options.default_namespace, scenario.notes);
  scenario.skipped = inventory.skipped();
  add_pools(inventory, options, scenario);
  for (const auto& [key, definition] : inventory.of("Node")) {
    add_node(inventory, definition, scenario.snapshot);
  }
  apply_overlays_and_replicas(inventory, scenario);
  add_workloads(inventory, scenario);
  apply_default_spread(manifests, inventory, options, scenario);
  add_buffers(inventory, scenario);
  add_namespaces(inventory, scenario.snapshot);
  return scenario;
} catch (const ManifestError& error) {
  return fail(ErrorKind::invalid, "{}", error.what());
}

}  // namespace tenon::cli
