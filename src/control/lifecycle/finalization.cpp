#include "api/keys.hpp"
#include "control/disruption/reporter.hpp"
#include "control/lifecycle/steps.hpp"
#include "control/metrics/cloud_calls.hpp"
#include "control/metrics/units.hpp"

namespace tenon::control {
namespace {

constexpr auto termination_buckets = doubling<12>(1);

constexpr Metric claims_terminated{"karpenter_nodeclaims_terminated_total",
                                   "NodeClaims whose termination has ended."};
constexpr Metric termination_duration{"karpenter_nodeclaims_termination_duration_seconds",
                                      "From a NodeClaim's deletion until it is gone.",
                                      termination_buckets};
constexpr Metric instance_termination_duration{
    "karpenter_nodeclaims_instance_termination_duration_seconds",
    "From the request to terminate an instance until it is gone.",
    std::span(termination_buckets).first(11)};

Task<Result<api::ClaimPtr>> set_drain_deadline(Context& context, api::ClaimPtr claim) {
  const auto grace = claim->spec.termination_grace_period;
  if (!grace || claim->meta.annotations.contains(api::annotation::termination_time))
    co_return claim;

  const std::string deadline = format_time(later(*claim->meta.deleted_at, *grace));
  publish_on_both(context, claim->meta.name,
                  {.reason = "TerminationGracePeriodExpiring",
                   .message = fmt::format("All pods will be deleted by {}", deadline),
                   .warning = true});
  const json::Object annotations{{api::annotation::termination_time, deadline}};
  co_return co_await context.cluster.claims.patch(
      claim->meta.key(), kube::metadata_patch(claim->meta, {{"annotations", annotations}}));
}

}  // namespace

Task<Result<Termination>> terminate_instance(Context& context, api::ClaimPtr claim) {
  auto termination = co_await metered(context, {"nodeclaim.lifecycle", "Delete"},
                                      context.cloud.terminate(claim->provider_id));
  if (!termination) {
    context.events.publish(
        *claim,
        {.reason = "FailedTermination", .message = termination.error().message, .warning = true});
    co_return fail(ErrorKind::failed, "terminating the instance: {}", termination.error().message);
  }
  if (*termination == Termination::gone) co_return termination;
  const auto noted =
      co_await context.set_condition(claim, api::condition::instance_terminating, api::Status::yes);
  co_return noted.transform([](const api::ClaimPtr&) { return Termination::under_way; });
}

Task<Result<kube::Next>> finalize(Context& context, api::ClaimPtr claim) {
  Cluster& cluster = context.cluster;
  if (!claim->meta.has_finalizer(api::termination_finalizer)) co_return kube::Next::done();
  const auto annotated = co_await set_drain_deadline(context, claim);
  if (!annotated) co_return std::unexpected(annotated.error());

  // Not seeing a Node must mean that there is none, or its pods would go without a drain.
  if (cluster.problem()) co_return kube::Next::after(2s);
  for (const auto& [node, cause] : cluster.nodes.unreadable()) {
    if (node.name == claim->node_name)
      co_return fail(ErrorKind::invalid, "its Node cannot be read: {}", cause);
  }
  bool draining = false;
  for (const NodePtr& node : cluster.nodes_of(claim->provider_id)) {
    // A Node that was never opened to pods has nothing to drain.
    if (!claim->is(api::condition::registered) && !node->registered()) continue;
    draining = true;
    if (node->meta.deleting()) continue;
    const Result<> removed = co_await cluster.nodes.remove(node->meta);
    if (!removed) co_return std::unexpected(removed.error());
  }
  if (draining) co_return kube::Next::done();  // The Node's going brings us back.

  if (!claim->provider_id.empty()) {
    const auto termination = co_await terminate_instance(context, claim);
    if (!termination) co_return std::unexpected(termination.error());
    if (*termination == Termination::under_way) co_return kube::Next::after(instance_poll);
  }

  const api::ClaimPtr newest = cluster.claims.find(claim->meta.key());
  if (!newest || newest->meta.uid != claim->meta.uid) co_return kube::Next::done();
  const auto released = co_await cluster.claims.patch(
      newest->meta.key(), kube::remove_finalizer(newest->meta, api::termination_finalizer));
  if (!released && released.error().kind != ErrorKind::not_found)
    co_return std::unexpected(released.error());
  co_return kube::Next::done();
}

void record_termination(Context& context, const api::NodeClaim& claim) {
  const auto label = [&](std::string_view key) {
    return std::string(api::value_of(claim.meta.labels, key));
  };
  context.metrics.count(claims_terminated, {{"nodepool", label(api::label::node_pool)},
                                            {"capacity_type", label(api::label::capacity_type)},
                                            {"zone", label(api::label::zone)}});
  const Time now = context.loop.now();
  context.metrics.observe(termination_duration, {{"nodepool", label(api::label::node_pool)}},
                          seconds(now - claim.meta.deleted_at.value_or(now)));
  if (const auto* const asked =
          find_condition(claim.conditions, api::condition::instance_terminating)) {
    context.metrics.observe(instance_termination_duration,
                            {{"nodepool", label(api::label::node_pool)}},
                            seconds(now - asked->changed_at));
  }
  log::info("deleted nodeclaim", log_fields(claim));
}

}  // namespace tenon::control
