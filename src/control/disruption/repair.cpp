#include "control/disruption/repair.hpp"

#include "api/keys.hpp"
#include "control/metrics/units.hpp"

namespace tenon::control {
namespace {

constexpr int most_unhealthy_percent = 20;
constexpr Duration blocked_retry = 5min;
// After an outage of the API server, a kubelet needs a moment to report that it is well.
constexpr Duration repair_grace_after_outage = 1min;

constexpr Metric repairs{"karpenter_nodeclaims_unhealthy_disrupted_total",
                         "NodeClaims that were deleted because their node was unhealthy."};

// A condition's own time holds even if it is before the Node's creation: a monitor may backdate it
// to have the node replaced now. But the clock of a node that is starting may not be set yet, and a
// condition may have no time at all.
Time ailing_since(const api::Node& node, const api::Condition& condition) {
  if (node.initialized() && condition.changed_at != Time{}) return condition.changed_at;
  return std::max(condition.changed_at, node.meta.created_at);
}

}  // namespace

Repair::Repair(Context& context)
    : context_(context),
      queue_(context.loop,
             {.name = "node.health", .kind = api::Node::kind.name, .metrics = &context.metrics},
             std::bind_front(&Repair::reconcile, this)) {
  if (!context.settings.node_repair) return;
  const auto add = [this](const NodePtr& node) {
    if (node && ailment_of(*node)) queue_.add(node->meta.key());
  };
  context.cluster.nodes.on_change([add](const NodePtr&, const NodePtr& after) { add(after); });
  std::ranges::for_each(context.cluster.nodes.all(), add);
  queue_.start();
}

std::optional<Repair::Ailment> Repair::ailment_of(const api::Node& node) const {
  std::optional<Ailment> first;
  for (const RepairPolicy& policy : context_.cloud.repair_policies()) {
    const api::Condition* const found = find_condition(node.conditions, policy.condition);
    if (found == nullptr || found->status != policy.status) continue;
    const Time due = later(ailing_since(node, *found), policy.toleration);
    if (!first || due < first->due) first = {&policy, due};
  }
  return first;
}

std::optional<std::string> Repair::too_many_ail(const api::NodeClaim& claim) const {
  const std::string_view pool = claim.pool_name();
  int nodes = 0;
  int unhealthy = 0;
  for (const NodePtr& node : context_.cluster.nodes.all()) {
    if (!pool.empty() && api::value_of(node->meta.labels, api::label::node_pool) != pool) continue;
    ++nodes;
    if (ailment_of(*node)) ++unhealthy;
  }
  if (unhealthy <= (nodes * most_unhealthy_percent + 99) / 100) return std::nullopt;
  return fmt::format("{} of the {}'s {} nodes are unhealthy, which is more than {}%", unhealthy,
                     pool.empty() ? "cluster" : "pool", nodes, most_unhealthy_percent);
}

Task<Result<kube::Next>> Repair::reconcile(api::ObjectKey key) {
  Cluster& cluster = context_.cluster;
  const NodePtr node = cluster.nodes.find(key);
  const auto ailment = node ? ailment_of(*node) : std::nullopt;
  const api::ClaimPtr claim = ailment ? cluster.claim_of(*node) : nullptr;
  if (!claim || !context_.manages(*claim)) co_return kube::Next::done();
  const Time now = context_.loop.now();
  const Time due = std::max(ailment->due, cluster.current_since() + repair_grace_after_outage);
  if (now < due) co_return kube::Next::after(due - now);

  const auto deadline =
      parse_time(api::value_of(claim->meta.annotations, api::annotation::termination_time));
  if (deadline && *deadline <= now && claim->meta.deleting()) co_return kube::Next::done();
  if (const auto why = too_many_ail(*claim)) {
    context_.events.publish(
        *node,
        {.reason = "NodeRepairBlocked", .message = *why, .warning = true, .quiet_for = 15min});
    co_return kube::Next::after(blocked_retry);
  }
  const Result<> safe = co_await context_.check_safe_to_remove(claim);
  if (!safe) co_return std::unexpected(safe.error());

  // The deadline comes second: on a node that then recovers, it would hurry any later drain.
  if (claim->meta.deleting()) {
    const json::Object annotations{{api::annotation::termination_time, format_time(now)}};
    const auto saved = co_await cluster.claims.patch(
        claim->meta.key(), kube::metadata_patch(claim->meta, {{"annotations", annotations}}));
    co_return saved.transform([](const api::ClaimPtr&) { return kube::Next::done(); });
  }
  const RepairPolicy& policy = *ailment->policy;
  const std::string why = fmt::format("{} has been {} for {}", policy.condition,
                                      name_of(policy.status), format_duration(policy.toleration));
  const Result<> removed = co_await context_.remove_claim(claim, "unhealthy", why);
  if (!removed) co_return std::unexpected(removed.error());
  context_.events.publish(*node, {.reason = "NodeRepair", .message = why, .warning = true});
  context_.metrics.count(
      repairs,
      {{"condition", snake_case(policy.condition)},
       {"nodepool", std::string(claim->pool_name())},
       {"capacity_type", std::string(api::value_of(claim->meta.labels, api::label::capacity_type))},
       {"image_id", claim->image_id}});
  co_return kube::Next::after(0s);
}

}  // namespace tenon::control
