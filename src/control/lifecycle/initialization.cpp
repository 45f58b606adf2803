#include "api/keys.hpp"
#include "control/lifecycle/steps.hpp"

namespace tenon::control {
namespace {

using api::Status;
namespace condition = api::condition;

struct Awaited {
  std::string reason;
  std::string message;
};

std::optional<Awaited> awaited(const api::NodeClaim& claim, const api::Node* node) {
  if (node == nullptr) return Awaited{"NodeNotFound", "The instance has no single Node"};
  if (!node->ready()) return Awaited{"NodeNotReady", "The Node is not Ready"};
  for (const api::Taint& taint : node->taints) {
    if (!has_taint(claim.spec.startup_taints, taint)) continue;
    return Awaited{"StartupTaintsExist",
                   fmt::format("Startup taint {} is still there", describe(taint))};
  }
  for (const api::Taint& taint : node->taints) {
    if (!is_ephemeral(taint)) continue;
    return Awaited{"KnownEphemeralTaintsExist",
                   fmt::format("Taint {} is still there", describe(taint))};
  }
  for (const auto& [name, amount] : claim.spec.requests) {
    if (amount == 0 || node->allocatable.get(name) > 0) continue;
    return Awaited{"ResourceNotRegistered",
                   fmt::format("The Node has no {} yet; its device plug-in must report it", name)};
  }
  return std::nullopt;
}

void judge_size(Context& context, const api::NodeClaim& claim, const api::Node& node,
                api::ConditionEditor& conditions) {
  for (const auto& [name, requested] : claim.spec.requests) {
    const std::int64_t expected = claim.capacity.get(name);
    const std::int64_t found = node.capacity.get(name);
    if (requested == 0 || found >= expected - expected / 10) continue;
    const std::string message =
        fmt::format("Expected {} of {}, but the Node has {}", api::format_amount(name, expected),
                    name, api::format_amount(name, found));
    context.events.publish(claim, {.reason = "FailedConsistencyCheck",
                                   .message = message,
                                   .warning = true,
                                   .quiet_for = 10min});
    conditions.set(condition::consistent, Status::no, "ConsistencyCheckFailed", message);
    return;
  }
  conditions.set(condition::consistent, Status::yes);
}

}  // namespace

Task<Result<api::ClaimPtr>> initialize(Context& context, api::ClaimPtr claim) {
  const NodePtr node = context.cluster.node_of(*claim);
  if (const auto missing = awaited(*claim, node.get())) {
    co_return co_await context.set_condition(claim, condition::initialized, Status::unknown,
                                             missing->reason, missing->message);
  }
  if (!node->initialized()) {
    const json::Object labels{{api::label::initialized, "true"}};
    const auto saved = co_await context.cluster.nodes.patch(
        node->meta.key(), kube::metadata_patch(node->meta, {{"labels", labels}}));
    if (!saved) co_return std::unexpected(saved.error());
  }
  // One write for both, as each makes the API server validate the whole claim.
  co_return co_await context.update_status(claim, [&](api::ConditionEditor& conditions) {
    conditions.set(condition::initialized, Status::yes);
    judge_size(context, *claim, *node, conditions);
  });
}

Task<Result<api::ClaimPtr>> check_consistency(Context& context, api::ClaimPtr claim) {
  const NodePtr node = context.cluster.node_of(*claim);
  if (!node) co_return claim;
  co_return co_await context.update_status(claim, [&](api::ConditionEditor& conditions) {
    judge_size(context, *claim, *node, conditions);
  });
}

}  // namespace tenon::control
