#include "control/metrics/fleet_gauges.hpp"

#include <map>

#include "control/metrics/units.hpp"

namespace tenon::control {
namespace {

constexpr Metric node_count{"karpenter_cluster_state_node_count",
                            "Nodes, those on their way included."};
constexpr Metric utilization{"karpenter_cluster_utilization_percent",
                             "The share of all allocatable resources that pods request."};
constexpr Metric pool_limit{"karpenter_nodepools_limit", "The pool's limit on a resource."};
constexpr Metric pool_usage{"karpenter_nodepools_usage",
                            "The capacity that counts against that limit."};
constexpr Metric pool_cost{"karpenter_nodepools_cost_total",
                           "What the pool's nodes cost, in dollars an hour."};
constexpr Metric unpriced_nodes{"karpenter_nodepools_cost_tracker_errors_total",
                                "How often a node was left out of that cost for want of a price."};

void export_resources(const Metrics::SetGauge& set, const Metric& gauge, const std::string& pool,
                      const api::Resources& resources) {
  for (const auto& [name, amount] : resources) {
    set(gauge, {{"nodepool", pool}, {"resource_type", resource_type(name)}},
        in_metric_units(name, amount));
  }
}

void export_utilization(const Cluster& cluster, const Metrics::SetGauge& set) {
  api::Resources allocatable;
  for (const NodePtr& node : cluster.nodes.all()) allocatable += node->allocatable;
  std::map<const api::PodShape*, double> replicas;
  for (const api::PodPtr& pod : cluster.pods.all()) {
    if (!pod->node_name.empty() && !pod->terminal()) ++replicas[pod->shape.get()];
  }
  for (const auto& [name, room] : allocatable) {
    if (room == 0) continue;
    double requested = 0;
    for (const auto& [shape, count] : replicas) {
      requested += count * static_cast<double>(shape->requests.get(name));
    }
    set(utilization, {{"resource_type", resource_type(name)}},
        100 * requested / static_cast<double>(room));
  }
}

}  // namespace

void export_fleet(Context& context, Fleet& fleet, const Metrics::SetGauge& set) {
  const std::vector<Machine> machines = fleet.machines();
  set(node_count, {}, static_cast<double>(machines.size()));
  export_utilization(context.cluster, set);

  UsageByPool usage = usage_by_pool(machines);
  std::map<std::string_view, api::PriceMicros> cost;
  std::map<std::string_view, double> unpriced;
  for (const Machine& machine : machines) {
    if (machine.forecast || !machine.claim) continue;
    const auto price = fleet.price_of(machine);
    cost[machine.pool_name()] += price.value_or(0);
    if (!price) ++unpriced[machine.pool_name()];
  }
  for (const api::PoolPtr& pool : context.cluster.pools.all()) {
    if (!context.manages(*pool)) continue;
    const std::string& name = pool->meta.name;
    export_resources(set, pool_limit, name, pool->limits);
    export_resources(set, pool_usage, name, usage[name]);
    set(pool_cost, {{"nodepool", name}}, api::dollars(cost[name]));
    context.metrics.count(unpriced_nodes, {{"nodepool", name}}, unpriced[name]);
  }
}

}  // namespace tenon::control
