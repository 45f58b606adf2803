#include "api/keys.hpp"
#include "control/lifecycle/steps.hpp"

namespace tenon::control {
namespace {

namespace condition = api::condition;

// After an outage of the API server, a kubelet needs a moment to get through.
constexpr Duration grace_after_outage = 1min;
constexpr Duration prognosis_interval = 10s;

bool awaits_node(const api::NodeClaim& claim) {
  return claim.is(condition::launched) && !claim.is(condition::registered);
}

struct Deadline {
  Time at;
  std::string_view reason;
};

Time pending_since(const api::NodeClaim& claim, std::string_view type) {
  const api::Condition* const found = find_condition(claim.conditions, type);
  return found == nullptr ? claim.meta.created_at : found->changed_at;
}

std::optional<Deadline> first_deadline(const Context& context, const api::NodeClaim& claim) {
  std::optional<Deadline> first;
  const auto consider = [&](Time at, std::string_view reason) {
    if (!first || at < first->at) first = {at, reason};
  };
  const auto consider_timeout = [&](std::string_view step, Duration timeout,
                                    std::string_view reason) {
    if (claim.is(step)) return;
    consider(std::max(later(pending_since(claim, step), timeout),
                      context.cluster.current_since() + std::min(timeout, grace_after_outage)),
             reason);
  };
  consider_timeout(condition::launched, context.settings.launch_timeout, "launch_timeout");
  consider_timeout(condition::registered, context.settings.registration_timeout,
                   "registration_timeout");
  if (awaits_node(claim) && context.cloud.prognosis(claim).hopeless) {
    consider(context.loop.now(), "instance_failed");
  }
  if (claim.spec.expire_after)
    consider(later(claim.meta.created_at, *claim.spec.expire_after), "expired");
  return first;
}

PoolHealth::Verdict why_it_never_joined(const Context& context, const api::NodeClaim& claim) {
  if (claim.is(condition::launched)) {
    Prognosis prognosis = context.cloud.prognosis(claim);
    if (prognosis.hopeless) return {api::Status::no, "InstanceFailed", prognosis.advice};
    if (prognosis.advice.empty()) {
      prognosis.advice =
          "check that the node role has access to the cluster, that its subnet and security "
          "groups reach the API server, and the instance's console output";
    }
    return {api::Status::no, "RegistrationFailed",
            fmt::format("instance {} did not join within {}; {}", claim.provider_id,
                        format_duration(context.settings.registration_timeout), prognosis.advice)};
  }
  const api::Condition* const launched = find_condition(claim.conditions, condition::launched);
  return {api::Status::no, launched == nullptr ? "LaunchFailed" : launched->reason,
          fmt::format("no instance was launched within {}: {}",
                      format_duration(context.settings.launch_timeout),
                      launched == nullptr ? "the cloud did not answer" : launched->message)};
}

}  // namespace

Task<Result<kube::Next>> enforce_deadlines(Context& context, PoolHealth& health,
                                           api::ClaimPtr claim) {
  const auto deadline = first_deadline(context, *claim);
  if (!deadline) co_return kube::Next::done();
  const Time now = context.loop.now();
  if (now < deadline->at) {
    const Duration left = deadline->at - now;
    co_return kube::Next::after(awaits_node(*claim) ? std::min(left, prognosis_interval) : left);
  }

  Result<> outcome = co_await context.check_safe_to_remove(claim);
  if (!outcome) co_return std::unexpected(outcome.error());
  if (deadline->reason == "expired") {
    // A suspended pool could launch no replacement.
    if (const api::PoolPtr pool = context.pool_of(*claim);
        pool && pool->meta.annotations.contains(api::annotation::suspended)) {
      co_return kube::Next::after(1min);
    }
    co_return (co_await context.remove_claim(claim, "expired")).transform(kube::Next::done);
  }

  const PoolHealth::Verdict why = why_it_never_joined(context, *claim);
  outcome = co_await context.remove_claim(claim, std::string(deadline->reason), why.message);
  if (!outcome) co_return std::unexpected(outcome.error());
  context.events.publish(*claim, {.reason = why.reason, .message = why.message, .warning = true});
  if (const api::PoolPtr pool = context.pool_of(*claim)) {
    health.timed_out(*pool, *claim, why.reason, why.message);
  }
  co_return kube::Next::done();
}

}  // namespace tenon::control
