#include "aws/starts.hpp"

namespace tenon::aws {
namespace {

constexpr Duration risky_start = 2min;

std::string ignition_advice(const NodeClass& node_class) {
  constexpr std::string_view rest =
      "check that its subnet and security groups reach the Ignition server and the API server, "
      "`oc get csr`, and the instance's console output";
  if (!node_class.has_copied_token()) return std::string(rest);
  return fmt::format(
      "the likely cause is the Ignition token in spec.userData of EC2NodeClass {}, which lasts at "
      "most 11 hours: copy the user data again. Otherwise {}",
      node_class.meta.name, rest);
}

}  // namespace

Task<Result<>> check_starts(Context& context, Instances& instances) {
  std::vector<Task<Result<Instance>>> reads;
  for (const api::ClaimPtr& claim : context.own_claims()) {
    const auto* const launched = find_condition(claim->conditions, api::condition::launched);
    if (!claim->is(api::condition::launched) || claim->is(api::condition::registered) ||
        claim->meta.deleting() || launched->changed_at + risky_start < context.loop.now()) {
      continue;
    }
    reads.push_back(instances.read(claim->provider_id));
  }
  for (const Result<Instance>& read : co_await all_of(context.loop, std::move(reads))) {
    if (!read) co_return std::unexpected(read.error());
  }
  co_return {};
}

control::Prognosis prognosis_for(const Context& context, const Instances& instances,
                                 const api::NodeClaim& claim) {
  if (std::string failure = instances.failure_of(claim.provider_id); !failure.empty()) {
    return {.advice = std::move(failure), .hopeless = true};
  }
  const ClassPtr node_class = context.classes.named(claim.spec.node_class.name);
  if (!node_class || !node_class->spec.ignition) return {};
  return {.advice = ignition_advice(*node_class)};
}

}  // namespace tenon::aws
