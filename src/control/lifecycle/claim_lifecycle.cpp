#include "control/lifecycle/claim_lifecycle.hpp"

#include "api/keys.hpp"

namespace tenon::control {
namespace {

namespace condition = api::condition;

constexpr Metric nodes_created{"karpenter_nodes_created_total", "Nodes that have registered."};

// Launches wait for each other in batches, so many must be under way at once.
constexpr std::size_t concurrency = 2000;

}  // namespace

ClaimLifecycle::ClaimLifecycle(Context& context, Steering& steering, PoolHealth& health)
    : context_(context),
      steering_(steering),
      health_(health),
      queue_(context.loop,
             {.name = "nodeclaim.lifecycle",
              .kind = api::NodeClaim::kind.name,
              .concurrency = concurrency,
              .metrics = &context.metrics},
             std::bind_front(&ClaimLifecycle::reconcile, this)) {
  Cluster& cluster = context.cluster;
  cluster.claims.on_change([this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    const api::NodeClaim& claim = after ? *after : *before;
    if (!context_.manages(claim)) return;
    if (!after && !context_.cluster.claims.unreadable().contains(claim.meta.key())) {
      record_termination(context_, claim);
    }
    if (before && after) record_progress(*before, *after);
    if (!after || (before && !before->meta.deleting() && after->meta.deleting())) {
      queue_.retry_now(claim.meta.key());
    } else {
      queue_.add(claim.meta.key());
    }
  });
  cluster.nodes.on_change([this](const NodePtr& before, const NodePtr& after) {
    for (const api::ClaimPtr& claim :
         context_.cluster.claims_of((after ? after : before)->provider_id)) {
      queue_.add(claim->meta.key());
    }
  });
  for (const api::ClaimPtr& claim : cluster.claims.all()) queue_.add(claim->meta.key());
  queue_.start();
}

void ClaimLifecycle::record_progress(const api::NodeClaim& before, const api::NodeClaim& after) {
  if (after.is(condition::registered) && !before.is(condition::registered)) {
    log::info("registered nodeclaim", log_fields(after));
    context_.metrics.count(
        nodes_created, {{"nodepool", std::string(after.pool_name())},
                        {"zone", std::string(api::value_of(after.meta.labels, api::label::zone))}});
    if (const api::PoolPtr pool = context_.pool_of(after)) health_.joined(*pool);
  }
  if (after.is(condition::initialized) && !before.is(condition::initialized)) {
    log::info("initialized nodeclaim", log_fields(after));
  }
}

Task<Result<kube::Next>> ClaimLifecycle::reconcile(api::ObjectKey key) {
  api::ClaimPtr claim = context_.cluster.claims.find(key);
  if (!claim || !context_.manages(*claim)) co_return kube::Next::done();
  if (claim->meta.deleting()) co_return co_await finalize(context_, claim);

  const auto advanced = co_await advance(std::move(claim));
  claim = context_.cluster.claims.find(key);
  if (!claim || claim->meta.deleting()) co_return kube::Next::done();
  // A step that keeps failing must still time out. One that only lost a race is tried again first.
  if (failed_with(advanced, ErrorKind::conflict)) co_return std::unexpected(advanced.error());
  const auto next = co_await enforce_deadlines(context_, health_, claim);
  co_return advanced ? next : std::unexpected(advanced.error());
}

// A claim that a user wrote lacks these. The finalizer is stored before any instance is asked for.
Task<Result<api::ClaimPtr>> ClaimLifecycle::adopt(api::ClaimPtr claim) {
  const api::NodeClassRef& node_class = claim->spec.node_class;
  if (claim->meta.has_finalizer(api::termination_finalizer) &&
      claim->meta.labels.contains(node_class.label_key())) {
    co_return claim;
  }
  kube::Patch patch = kube::add_finalizer(claim->meta, api::termination_finalizer);
  patch.body["metadata"].as_object()["labels"] =
      json::Object{{node_class.label_key(), node_class.name}};
  co_return co_await context_.cluster.claims.patch(claim->meta.key(), std::move(patch));
}

Task<Result<api::ClaimPtr>> ClaimLifecycle::advance(api::ClaimPtr start) {
  auto claim = co_await adopt(std::move(start));
  const auto has = [&](std::string_view step) { return claim && (*claim)->is(step); };
  const auto lacks = [&](std::string_view step) {
    return claim && !(*claim)->meta.deleting() && !(*claim)->is(step);
  };
  if (lacks(condition::launched)) claim = co_await launch(context_, *claim);
  if (has(condition::launched) && lacks(condition::registered)) {
    claim = co_await register_node(context_, steering_, *claim);
  }
  if (has(condition::registered)) claim = co_await lift_late_taint(context_, *claim);
  if (has(condition::registered) && lacks(condition::initialized)) {
    claim = co_await initialize(context_, *claim);
  }
  if (has(condition::initialized)) claim = co_await check_consistency(context_, *claim);
  co_return claim;
}

}  // namespace tenon::control
