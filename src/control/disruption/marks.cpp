#include "control/disruption/marks.hpp"

#include "api/keys.hpp"

namespace tenon::control {
namespace {

constexpr int most_mark_tries = 6;
constexpr Backoff mark_retry{.first = 20ms, .longest = 1s};

// What Karpenter before 1.0 may have left on a node.
const api::Taint beta_mark{.key = std::string(api::taint::beta_disrupted)};

Task<Result<>> edit_conditions(Context& context, api::ClaimPtr claim, kube::EditConditions edit) {
  for (int tries = 1;; ++tries) {
    const auto saved = co_await context.update_status(claim, edit);
    if (tries == most_mark_tries || !failed_with(saved, ErrorKind::conflict)) {
      co_return saved.transform([](const api::ClaimPtr&) {});
    }
    co_await sleep(context.loop, mark_retry.after(tries));
  }
}

}  // namespace

Task<Result<>> set_taint(Context& context, std::string node_name, api::Taint taint, bool present) {
  for (int tries = 1;; ++tries) {
    const NodePtr node = context.cluster.nodes.named(node_name);
    if (!node) co_return fail(ErrorKind::not_found, "Node {} is gone", node_name);
    // The taints of a node that is being drained are the drain's.
    if (node->meta.deleting() || has_taint(node->taints, taint) == present) co_return Result<>();
    const auto saved =
        co_await context.cluster.nodes.patch(node->meta.key(), taint_patch(*node, taint, present));
    if (tries == most_mark_tries || !failed_with(saved, ErrorKind::conflict)) {
      co_return saved.transform([](const NodePtr&) {});
    }
    co_await sleep(context.loop, mark_retry.after(tries));
  }
}

bool is_marked(const Machine& machine) {
  return machine.claim->is(api::condition::disruption_reason) ||
         has_taint(machine.node->taints, api::disrupted_taint()) ||
         has_taint(machine.node->taints, beta_mark);
}

Task<Result<>> mark(Context& context, Machine machine, api::DisruptionReason reason,
                    std::string message) {
  const Result<> tainted =
      co_await set_taint(context, machine.node->meta.name, api::disrupted_taint(), true);
  if (!tainted) co_return tainted;
  co_return co_await edit_conditions(context, machine.claim, [&](api::ConditionEditor& conditions) {
    conditions.set(api::condition::disruption_reason, api::Status::yes, name_of(reason), message);
    conditions.remove(retained_condition);
  });
}

Task<Result<>> unmark(Context& context, Machine machine) {
  const std::string& name = machine.node->meta.name;
  Result<> lifted = co_await set_taint(context, name, api::disrupted_taint(), false);
  if (lifted) lifted = co_await set_taint(context, name, beta_mark, false);
  if (!lifted) co_return lifted;
  co_return co_await edit_conditions(context, machine.claim, [](api::ConditionEditor& conditions) {
    conditions.remove(api::condition::disruption_reason);
  });
}

}  // namespace tenon::control
