#include "control/fleet.hpp"

#include <algorithm>

#include "api/keys.hpp"

namespace tenon::control {

UsageByPool usage_by_pool(std::span<const Machine> machines) {
  UsageByPool usage;
  for (const Machine& machine : machines) {
    if (machine.deleting() || machine.pool_name().empty()) continue;
    api::Resources& total = usage[std::string(machine.pool_name())];
    total += machine.capacity();
    total.add(api::resource::nodes, 1);
  }
  return usage;
}

Fleet::Fleet(Context& context) : context_(context) {
  context.cluster.claims.on_change([this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    if (before && (!after || !after->provider_id.empty())) forecasts_.erase(before->meta.name);
    if (!after) shielded_until_.erase(before->meta.name);
  });
}

Machine Fleet::machine_of(const api::ClaimPtr& claim) {
  Machine machine{.claim = claim,
                  .node = context_.cluster.node_of(*claim),
                  .held = held_.contains(claim->meta.name)};
  if (claim->provider_id.empty()) {
    std::shared_ptr<const Forecast>& forecast = forecasts_[claim->meta.name];
    if (!forecast) {
      const auto catalog = context_.catalog_of(*claim).value_or(nullptr);
      machine.forecast = std::make_shared<const Forecast>(forecast_launch(*claim, catalog.get()));
      // A guess made without a catalogue is not worth keeping.
      if (catalog) forecast = machine.forecast;
    } else {
      machine.forecast = forecast;
    }
  }
  return machine;
}

std::vector<Machine> Fleet::machines() {
  const Cluster& cluster = context_.cluster;
  std::vector<Machine> all;
  all.reserve(std::max(cluster.claims.size(), cluster.nodes.size()));
  for (const api::ClaimPtr& claim : cluster.claims.all()) {
    if (context_.manages(*claim)) all.push_back(machine_of(claim));
  }
  for (const NodePtr& node : cluster.nodes.all()) {
    const api::ClaimPtr claim = cluster.claim_of(*node);
    if (claim && context_.manages(*claim)) continue;
    // It joined before its launch was recorded, and is already counted as its claim.
    if (node->meta.labels.contains(api::label::node_pool) && !node->registered()) continue;
    all.push_back({.node = node});
  }
  return all;
}

std::optional<Machine> Fleet::find(std::string_view name) {
  if (const api::ClaimPtr claim = context_.cluster.claims.named(name)) return machine_of(claim);
  if (NodePtr node = context_.cluster.nodes.named(name)) return Machine{.node = std::move(node)};
  return std::nullopt;
}

std::optional<api::PriceMicros> Fleet::price_of(const Machine& machine) const {
  if (machine.forecast) return machine.forecast->price_micros;
  if (!machine.claim) return std::nullopt;
  const auto catalog = context_.catalog_of(*machine.claim);
  const api::Offering* const offering =
      catalog ? offering_of(**catalog, *machine.labels()) : nullptr;
  return offering == nullptr ? std::nullopt : std::optional(offering->price_micros);
}

api::Resources Fleet::attach_limits(const Machine& machine) const {
  const auto csi =
      machine.node ? context_.cluster.csi_nodes.named(machine.node->meta.name) : nullptr;
  api::Resources limits = csi ? csi->attach_limits : api::Resources();
  if (!machine.claim || (machine.initialized() && !limits.empty())) return limits;

  const auto catalog = context_.cloud.catalog(machine.claim->spec.node_class);
  const api::InstanceType* const type =
      catalog ? (*catalog)->find(api::value_of(*machine.labels(), api::label::instance_type))
              : nullptr;
  if (type == nullptr) return limits;
  for (const auto& [driver, count] : type->attach_limits) {
    if (!limits.contains(driver)) limits.set(driver, count);
  }
  return limits;
}

std::int64_t Fleet::expected(std::string_view pool) const {
  return std::ranges::count_if(expected_, [&](const auto& each) {
    return each.second == pool && !context_.cluster.claims.named(each.first);
  });
}

void Fleet::shield(const std::string& name) {
  if (!context_.cluster.claims.named(name)) return;
  shielded_until_[name] =
      context_.loop.steady() + std::max<Duration>(2 * context_.settings.batch_max, 10s);
}

bool Fleet::shielded(std::string_view name) const {
  const auto found = shielded_until_.find(name);
  return found != shielded_until_.end() && context_.loop.steady() < found->second;
}

void Fleet::mark_backlog() { backlog_until_ = context_.loop.steady() + 15s; }

bool Fleet::has_backlog() const {
  return backlog_until_ && context_.loop.steady() < *backlog_until_;
}

}  // namespace tenon::control
