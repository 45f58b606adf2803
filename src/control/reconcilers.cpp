#include "control/reconcilers.hpp"

#include "base/text.hpp"

namespace tenon::control {
namespace {

constexpr Metric node_count{"karpenter_cluster_state_node_count",
                            "Nodes, those on their way included."};
constexpr Metric pool_limit{"karpenter_nodepools_limit", "The pool's limit on a resource."};
constexpr Metric pool_usage{"karpenter_nodepools_usage",
                            "The capacity that counts against that limit."};
constexpr Metric pool_cost{"karpenter_nodepools_cost_total",
                           "What the pool's nodes cost, in dollars an hour."};

void export_resources(const Metrics::SetGauge& set, const Metric& gauge, const std::string& pool,
                      const api::Resources& resources) {
  for (const auto& [name, amount] : resources) {
    std::string type = lower_case(name);
    std::ranges::replace(type, '-', '_');
    set(gauge, {{"nodepool", pool}, {"resource_type", type}},
        static_cast<double>(amount) / (name == api::resource::cpu ? 1000 : 1));
  }
}

}  // namespace

Reconcilers::Reconcilers(Context& context)
    : context_(context),
      // Pauses are measured in attempts, each of which lasts one registration time-out.
      health_(context.loop, {.first = context.settings.registration_timeout / 3,
                             .longest = context.settings.registration_timeout * 4}) {
  context.metrics.on_scrape(std::bind_front(&Reconcilers::export_fleet, this));
  context.cloud.lead();
}

Task<> Reconcilers::hand_over() {
  co_await steering_.withdraw();
  co_await disruptor_.hand_over();
}

void Reconcilers::export_fleet(const Metrics::SetGauge& set) {
  const std::vector<Machine> machines = fleet_.machines();
  set(node_count, {}, static_cast<double>(machines.size()));

  UsageByPool usage = usage_by_pool(machines);
  std::map<std::string_view, api::PriceMicros> cost;
  for (const Machine& machine : machines) {
    if (!machine.forecast) cost[machine.pool_name()] += fleet_.price_of(machine).value_or(0);
  }
  for (const api::PoolPtr& pool : context_.cluster.pools.all()) {
    if (!context_.manages(*pool)) continue;
    const std::string& name = pool->meta.name;
    export_resources(set, pool_limit, name, pool->limits);
    export_resources(set, pool_usage, name, usage[name]);
    set(pool_cost, {{"nodepool", name}}, api::dollars(cost[name]));
  }
}

}  // namespace tenon::control
