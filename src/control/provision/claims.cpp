#include "control/provision/claims.hpp"

#include "api/keys.hpp"
#include "control/stamp.hpp"

namespace tenon::control {
namespace {

constexpr Metric claims_created{"karpenter_nodeclaims_created_total",
                                "NodeClaims that Tenon created, by reason."};

// With an overlaid price, the launch goes by our prices and not by EC2's.
void mark_overlays(const api::Catalog& catalog, const engine::NewNode& node, json::Object& claim) {
  json::Object& annotations = claim["metadata"].as_object()["annotations"].as_object();
  const api::Requirements required(node.requirements);
  for (const api::InstanceType& type : catalog.types) {
    if (!required.allows(api::label::instance_type, type.name)) continue;
    if (type.price_overlaid) annotations[api::annotation::price_overlaid] = "true";
    if (type.capacity_overlaid) annotations[api::annotation::capacity_overlaid] = "true";
  }
}

}  // namespace

json::Object claim_object(const api::NodePool& pool, const engine::NewNode& node,
                          const std::string& name) {
  api::ClaimSpec spec = pool.template_spec;
  spec.requirements = node.requirements;
  // The CRD refuses this key in a requirement; the claim has it as a label.
  std::erase_if(spec.requirements,
                [](const api::Expression& each) { return each.key == api::label::provisioner; });
  spec.requests = node.requests;

  api::Labels annotations = pool.template_annotations;
  pool_stamp(pool).put_on(annotations);
  if (!pool.replicas) {
    api::put(annotations, api::annotation::min_values_relaxed,
             fmt::to_string(node.min_values_relaxed));
  }

  return {{"metadata",
           json::Object{{"name", name},
                        {"labels", api::to_json(node.labels)},
                        {"annotations", api::to_json(annotations)},
                        {"finalizers", json::Array(1, json::Value(api::termination_finalizer))},
                        {"ownerReferences",
                         json::Array(1, to_json(owned_by(api::NodePool::kind, pool.meta)))}}},
          {"spec", to_json(spec)}};
}

std::string new_claim_name(Context& context, const api::NodePool& pool) {
  while (true) {
    std::string name = fmt::format("{}-{}", pool.meta.name, context.random.suffix(5));
    if (!context.cluster.claims.named(name)) return name;
  }
}

std::optional<std::string> outdated(const Context& context, const engine::Pool& planned,
                                    const api::Resources& usage) {
  const api::Metadata& then = planned.pool->meta;
  const api::PoolPtr pool = context.cluster.pools.find(then.key());
  if (!pool || pool->meta.uid != then.uid || pool->meta.generation != then.generation ||
      pool->meta.deleting()) {
    return fmt::format("NodePool {} has changed", then.name);
  }
  for (const auto& [name, limit] : pool->limits) {
    if (usage.get(name) > planned.usage.get(name)) {
      return fmt::format("NodePool {} has less {} left under its limit", then.name, name);
    }
  }
  return std::nullopt;
}

UsageByPool usage_with_expected(const Context& context, Fleet& fleet) {
  UsageByPool usage = usage_by_pool(fleet.machines());
  for (const api::PoolPtr& pool : context.cluster.pools.all()) {
    if (fleet.expected(pool->meta.name) == 0) continue;
    for (const auto& [name, limit] : pool->limits)
      usage[pool->meta.name].raise_to({{name, api::max_amount}});
  }
  return usage;
}

kube::Event no_compatible_types() {
  return {
      .reason = "NoCompatibleInstanceTypes",
      .message = "No instance type that meets the pool's requirements is on offer now; widen them",
      .warning = true,
      .quiet_for = 1min};
}

Task<Result<api::ClaimPtr>> create_claim(Context& context, api::PoolPtr pool, engine::NewNode node,
                                         std::string name, std::string reason) {
  json::Object object = claim_object(*pool, node, name);
  if (context.settings.gates.node_overlay) {
    if (const auto catalog = context.catalog_of(*pool)) mark_overlays(**catalog, node, object);
  }
  auto claim = co_await context.cluster.claims.create({{}, name}, std::move(object));
  if (!claim) co_return fail(fmt::format("creating NodeClaim {}", name), claim.error());

  context.metrics.count(claims_created,
                        {{"reason", reason},
                         {"nodepool", pool->meta.name},
                         {"min_values_relaxed", fmt::to_string(node.min_values_relaxed)}});
  json::Object fields = log_fields(**claim);
  fields["pods"] = node.pods.size();
  fields["requests"] = to_json(node.requests);
  fields["instance-type"] = node.type->name;
  fields["capacity-type"] = name_of(node.offering->market->capacity_type);
  fields["price"] = fmt::format("{:.4f}", api::dollars(node.offering->price_micros));
  log::info("created nodeclaim", std::move(fields));
  co_return claim;
}

}  // namespace tenon::control
