#include "control/context.hpp"

#include <algorithm>
#include <array>

#include "api/keys.hpp"

namespace tenon::control {
namespace {

constexpr Metric claims_disrupted{"karpenter_nodeclaims_disrupted_total",
                                  "NodeClaims that Tenon deleted, by reason."};
constexpr Metric pods_disrupted{"karpenter_pods_disruption_initiated_total",
                                "Pods that had to move because Tenon deleted their NodeClaim."};

}  // namespace

bool Context::manages(const api::NodeClaim& claim) const {
  return cloud.serves(claim.spec.node_class);
}

bool Context::manages(const api::NodePool& pool) const {
  return cloud.serves(pool.template_spec.node_class);
}

bool Context::manages(const api::Node& node) const {
  return node.meta.labels.contains(cloud.node_class_label());
}

api::PoolPtr Context::pool_of(const api::NodeClaim& claim) const {
  api::PoolPtr pool = cluster.pools.named(claim.pool_name());
  const api::OwnerReference* const owner = claim.meta.owner(api::NodePool::kind.name);
  return pool && owner != nullptr && owner->uid != pool->meta.uid ? nullptr : pool;
}

Result<std::shared_ptr<const api::Catalog>> Context::catalog_of(const api::NodePool& pool) const {
  auto catalog = cloud.catalog(pool.template_spec.node_class);
  return catalog ? cluster.overlaid.of(&pool, std::move(*catalog)) : catalog;
}

Result<std::shared_ptr<const api::Catalog>> Context::catalog_of(const api::NodeClaim& claim) const {
  auto catalog = cloud.catalog(claim.spec.node_class);
  return catalog ? cluster.overlaid.of(pool_of(claim).get(), std::move(*catalog)) : catalog;
}

Task<Result<api::ClaimPtr>> Context::update_status(api::ClaimPtr claim, kube::EditConditions edit,
                                                   json::Object status) const {
  return kube::update_status(cluster.claims, events, loop.now(), std::move(claim), std::move(edit),
                             std::move(status));
}

Task<Result<api::ClaimPtr>> Context::set_condition(api::ClaimPtr claim, std::string_view type,
                                                   api::Status status, std::string reason,
                                                   std::string message) const {
  return update_status(std::move(claim), [=](api::ConditionEditor& conditions) {
    conditions.set(type, status, reason, message);
  });
}

Task<Result<>> Context::check_safe_to_remove(api::ClaimPtr claim) const {
  Result<> answered;
  if (claim->provider_id.empty()) {
    answered = (co_await cloud.list()).transform([](const auto&) {});
  } else {
    answered = (co_await cloud.exists(claim->provider_id)).transform([](bool) {});
  }
  if (const auto problem = cluster.problem()) answered = std::unexpected(*problem);
  // Without these the node can be neither drained nor replaced.
  if (cluster.pools.unreadable().contains({{}, std::string(claim->pool_name())}) ||
      cluster.nodes.unreadable().contains({{}, claim->node_name}) ||
      failed_with(cloud.catalog(claim->spec.node_class), ErrorKind::invalid)) {
    answered = fail(ErrorKind::invalid, "its Node, its pool or its class cannot be read");
  }
  if (answered) co_return answered;
  co_return fail(ErrorKind::unreachable, "removing nothing for now: {}", answered.error().message);
}

Task<Result<>> Context::remove_claim(api::ClaimPtr claim, std::string reason,
                                     std::string detail) const {
  const Result<> removed = co_await cluster.claims.remove(claim->meta);
  if (!removed) co_return removed;
  count_disruption(*this, *claim, reason);
  json::Object fields = log_fields(*claim);
  fields["reason"] = reason;
  if (!detail.empty()) fields["detail"] = detail;
  log::info("deleting nodeclaim", std::move(fields));
  co_return removed;
}

void count_disruption(const Services& services, const api::NodeClaim& claim,
                      const std::string& reason) {
  constexpr std::array policies{"WhenEmptyOrUnderutilized", "WhenEmpty", "Balanced"};
  const api::PoolPtr pool = services.cluster.pools.named(claim.pool_name());
  const bool consolidated = pool && (reason == "empty" || reason == "underutilized");
  const auto grace = claim.spec.termination_grace_period;
  const MetricLabels labels{
      {"reason", reason},
      {"nodepool", std::string(claim.pool_name())},
      {"capacity_type", std::string(api::value_of(claim.meta.labels, api::label::capacity_type))},
      {"consolidation_policy",
       consolidated ? policies.at(static_cast<std::size_t>(pool->policy)) : ""},
      {"termination_mode", !grace        ? "graceful"
                           : *grace > 0s ? "eventual"
                                         : "forceful"}};
  services.metrics.count(claims_disrupted, labels);
  if (claim.node_name.empty()) return;
  const auto pods =
      std::ranges::count_if(services.cluster.pods_on(claim.node_name), &api::Pod::reschedulable);
  services.metrics.count(pods_disrupted, labels, static_cast<double>(pods));
}

json::Object log_fields(const api::NodeClaim& claim) {
  json::Object fields{{"NodeClaim", log::named(claim.meta.name)}};
  if (!claim.pool_name().empty()) fields["NodePool"] = log::named(claim.pool_name());
  if (!claim.node_name.empty()) fields["Node"] = log::named(claim.node_name);
  if (!claim.provider_id.empty()) fields["provider-id"] = claim.provider_id;
  return fields;
}

}  // namespace tenon::control
