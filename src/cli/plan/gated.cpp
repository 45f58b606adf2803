#include "cli/plan/gated.hpp"

#include <algorithm>

#include "api/capacity_buffer.hpp"
#include "api/overlays.hpp"
#include "control/buffers/placeholders.hpp"
#include "control/pools/static_node.hpp"
#include "engine/disruption/company.hpp"

namespace tenon::cli {
namespace {

// Twice what Kubernetes supports in one cluster.
constexpr std::int64_t most_static_nodes = 10'000;

void note_gate(Scenario& scenario, std::string_view gate) {
  scenario.notes.add("This plan needs feature gates that are off by default: {}.",
                     std::string(gate));
}

void apply_overlays(const Inventory& inventory, Scenario& scenario) {
  std::vector<api::OverlayPtr> overlays;
  for (const auto& [key, definition] : inventory.of("NodeOverlay")) {
    note_gate(scenario, "NodeOverlay");
    overlays.push_back(
        std::make_shared<api::NodeOverlay>(read_object(definition, api::read_node_overlay)));
    for (const std::string& problem : overlays.back()->problems) {
      scenario.notes.add(fmt::format("{} is left out: {}.", definition.title(), problem));
    }
  }
  if (overlays.empty()) return;
  std::vector<api::PoolCatalog> catalogs;
  for (const engine::Pool& each : scenario.snapshot.pools)
    catalogs.push_back({each.pool, each.catalog});
  const api::OverlayRuling ruling = api::rule_on(std::move(overlays), catalogs);
  for (const auto& [name, why] : ruling.conflicts) {
    scenario.notes.add(fmt::format("NodeOverlay/{} is left out: {}.", name, why));
  }
  for (engine::Pool& each : scenario.snapshot.pools) {
    each.catalog = api::overlaid(each.catalog, each.pool->node_labels(), ruling.in_force);
  }
}

void add_static_nodes(const Inventory& inventory, const engine::Pool& fixed, Scenario& scenario) {
  const api::NodePool& pool = *fixed.pool;
  note_gate(scenario, "StaticCapacity");
  std::int64_t wanted = *pool.replicas;
  if (wanted < 0 || wanted > most_static_nodes) {
    read(*inventory.find("NodePool", pool.meta.key())->manifest, [](Field object) {
      object["spec"]["replicas"].reject(fmt::format("must be from 0 to {}", most_static_nodes));
    });
  }
  if (pool.limits.contains(api::resource::nodes)) {
    wanted = std::min(wanted, pool.limits.get(api::resource::nodes));
  }
  const std::optional<engine::NewNode> node = control::static_node(pool, *fixed.catalog);
  if (!node) {
    scenario.notes.add("No instance type on offer meets the requirements of NodePool {}.",
                       pool.meta.name);
    return;
  }
  auto labels = std::make_shared<api::Labels>(node->labels);
  api::overlay(*labels, *node->type->labels);
  api::overlay(*labels, node->offering->market->labels);
  for (std::int64_t at = fixed.usage.get(api::resource::nodes); at < wanted; ++at) {
    scenario.static_nodes.push_back({scenario.snapshot.nodes.size(), fixed, *node});
    scenario.snapshot.nodes.push_back({.name = fmt::format("{}/{}", pool.meta.name, at),
                                       .labels = labels,
                                       .taints = pool.template_spec.taints,
                                       .allocatable = node->type->allocatable,
                                       .attach_limits = node->type->attach_limits,
                                       .initialized = false});
  }
}

const Definition* source_of(const api::CapacityBuffer& buffer, const Inventory& inventory) {
  if (!buffer.template_name.empty()) {
    return inventory.find("PodTemplate", {buffer.meta.ns, buffer.template_name});
  }
  if (!buffer.workload) return nullptr;
  const auto& [group, kind, name] = *buffer.workload;
  const bool scalable = kind == "Deployment" || kind == "StatefulSet" || kind == "ReplicaSet";
  return scalable && (group.empty() || group == "apps")
             ? inventory.find(kind, {buffer.meta.ns, name})
             : nullptr;
}

}  // namespace

void apply_overlays_and_replicas(const Inventory& inventory, Scenario& scenario) {
  apply_overlays(inventory, scenario);
  const auto is_static = [](const engine::Pool& each) { return each.pool->replicas.has_value(); };
  for (const engine::Pool& each : scenario.snapshot.pools) {
    if (is_static(each)) add_static_nodes(inventory, each, scenario);
  }
  std::erase_if(scenario.snapshot.pools, is_static);
}

void add_buffers(const Inventory& inventory, Scenario& scenario) {
  for (const auto& [key, definition] : inventory.of("CapacityBuffer")) {
    note_gate(scenario, "CapacityBuffer");
    const api::CapacityBuffer buffer = read_object(definition, api::read_capacity_buffer);
    const Definition* const source = source_of(buffer, inventory);
    if (source == nullptr) {
      scenario.notes.add("Left out, as the files lack its PodTemplate or workload: {}.",
                         definition.title());
      continue;
    }
    std::optional<std::int64_t> scale;
    const auto shape = read(*source->manifest, [&](Field object) {
      const bool is_template = !buffer.template_name.empty();
      if (!is_template) scale = object["spec"]["replicas"].integer(1);
      const Field pod = is_template ? object["template"] : object["spec"]["template"];
      return control::placeholder_shape(api::read_pod_shape(pod, key.ns, ""));
    });
    const std::int64_t count = buffer.pod_count(shape->requests, scale);
    if (count > control::most_placeholders) {
      read(*definition.manifest, [&](Field object) {
        object["spec"].reject(
            fmt::format("this comes to {} pods, and a buffer may have {}; lower it", count,
                        control::most_placeholders));
      });
    }
    for (std::int64_t index = 0; index < count; ++index) {
      scenario.snapshot.waiting.push_back({control::make_placeholder(buffer.meta, shape, index)});
      scenario.owners.push_back(definition.title());
    }
  }
}

void include_static_nodes(Scenario& scenario, engine::Plan& plan) {
  engine::Snapshot& snapshot = scenario.snapshot;
  std::map<engine::NodeIndex, std::size_t> listed_at;
  for (const Scenario::StaticNode& each : scenario.static_nodes) {
    if (snapshot.pools.empty() || snapshot.pools.back().pool != each.pool.pool) {
      snapshot.pools.push_back(each.pool);
    }
    listed_at[each.index] = plan.new_nodes.size();
    engine::NewNode& node = plan.new_nodes.emplace_back(each.node);
    node.pool = snapshot.pools.size() - 1;
    for (const engine::Daemon& daemon : snapshot.daemons) {
      if (engine::disruption::suits(*daemon.shape, snapshot.nodes[each.index])) {
        node.requests += daemon.shape->requests;
      }
    }
    plan.cost_micros += node.offering->price_micros;
    plan.lower_bound_micros += node.offering->price_micros;
  }
  std::erase_if(plan.placements, [&](const engine::Placement& each) {
    const auto at = listed_at.find(each.node);
    if (at == listed_at.end()) return false;
    plan.new_nodes[at->second].pods.push_back(each.pod);
    plan.new_nodes[at->second].requests += snapshot.waiting[each.pod].pod->shape->requests;
    return true;
  });
}

}  // namespace tenon::cli
