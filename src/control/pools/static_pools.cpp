#include "control/pools/static_pools.hpp"

#include <algorithm>
#include <tuple>

#include "control/provision/claims.hpp"
#include "engine/disruption/toll.hpp"

namespace tenon::control {
namespace {

constexpr Duration static_recheck = 30s;
// A claim that could not launch would be made again at once, and most likely fail again.
constexpr Duration rest_after_failed_launch = 10s;
// So that a mistyped `replicas` can be corrected, and other pools get their turn.
constexpr std::int64_t most_claims_at_once = 100;

// Lower goes first: not launched, empty, and then by what moving its pods costs, with protected
// pods last. A node that is soon to expire loses little by going now.
auto rank_for_removal(const Context& context, const Machine& machine) {
  const api::NodeClaim& claim = *machine.claim;
  const Time now = context.loop.now();
  bool busy = false;
  bool is_protected = false;
  double cost = 0;
  for (const api::PodPtr& pod : machine.node ? context.cluster.pods_on(machine.node->meta.name)
                                             : std::vector<api::PodPtr>()) {
    if (pod->terminal()) continue;
    busy |= !pod->daemon() && !pod->mirror();
    is_protected |= protection_of(*pod, now).in_force;
    cost += engine::disruption::move_cost(*pod);
  }
  if (const auto life = claim.spec.expire_after; life && *life > 0s) {
    cost *= std::clamp(1 - seconds(now - claim.meta.created_at) / seconds(*life), 0.0, 1.0);
  }
  return std::tuple(!claim.provider_id.empty(), is_protected, busy, busy ? cost : 0,
                    machine.initialized(), !claim.is(api::condition::drifted),
                    claim.meta.created_at, claim.meta.name);
}

template <class T>
Result<kube::Next> next_after(const std::vector<Result<T>>& results) {
  for (const Result<T>& each : results) {
    if (!each) return std::unexpected(each.error());
  }
  return kube::Next::after(1s);
}

}  // namespace

StaticPools::StaticPools(Context& context, Fleet& fleet, const Snapshots& snapshots)
    : context_(context),
      fleet_(fleet),
      snapshots_(snapshots),
      queue_(context.loop,
             {.name = "static.provisioning",
              .kind = api::NodePool::kind.name,
              .metrics = &context.metrics},
             std::bind_front(&StaticPools::reconcile, this)) {
  const auto add = [this](const api::PoolPtr& pool) {
    if (pool && pool->replicas) queue_.add(pool->meta.key());
  };
  Cluster& cluster = context.cluster;
  cluster.pools.on_change([this, add](const api::PoolPtr& before, const api::PoolPtr& after) {
    if (!after) resting_until_.erase(before->meta.name);
    add(after);
  });
  cluster.claims.on_change([this, add](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    const auto standing = [](const api::ClaimPtr& claim) {
      return std::pair(claim->meta.deleting(), claim->is(api::condition::disruption_reason));
    };
    if (before && after && standing(before) == standing(after)) return;
    const api::PoolPtr pool = context_.pool_of(after ? *after : *before);
    const bool gives_up =
        before && before->provider_id.empty() && (!after || after->meta.deleting());
    if (pool && pool->replicas && gives_up) {
      resting_until_[pool->meta.name] = context_.loop.steady() + rest_after_failed_launch;
    }
    add(pool);
  });
  std::ranges::for_each(cluster.pools.all(), add);
  queue_.start();
}

Task<Result<kube::Next>> StaticPools::reconcile(api::ObjectKey key) {
  const api::PoolPtr pool = context_.cluster.pools.find(key);
  if (!pool || !pool->replicas || !context_.manages(*pool) || pool->meta.deleting()) {
    co_return kube::Next::done();
  }
  if (!context_.settings.gates.static_capacity) {
    context_.events.publish(*pool, {.reason = "StaticCapacityDisabled",
                                    .message = "replicas has no effect; turn on the feature gate "
                                               "StaticCapacity",
                                    .warning = true,
                                    .quiet_for = 30min});
    co_return kube::Next::after(30min);
  }
  // A claim that we cannot see would be made a second time.
  if (snapshots_.problem()) co_return kube::Next::after(1s);

  Headcount count = count_heads(context_, fleet_, *pool);
  if (std::ssize(count.staying) > *pool->replicas) {
    co_return co_await scale_down(pool, std::move(count.staying));
  }
  const auto unreadable = std::ranges::count_if(
      context_.cluster.claims.unreadable(),
      [&](const auto& each) { return each.first.name.starts_with(key.name + '-'); });
  const std::int64_t missing = std::min(*pool->replicas - count.live(), count.room) - unreadable;
  if (missing <= 0) co_return kube::Next::after(static_recheck);
  co_return co_await scale_up(pool, std::min(missing, most_claims_at_once));
}

Task<Result<kube::Next>> StaticPools::scale_up(api::PoolPtr pool, std::int64_t count) {
  const Duration rest = resting_until_[pool->meta.name] - context_.loop.steady();
  if (rest > 0s) co_return kube::Next::after(rest);
  // The pool's status says why.
  const auto catalog = snapshots_.catalog_of(*pool);
  if (!catalog) co_return kube::Next::after(rest_after_failed_launch);
  const std::optional<engine::NewNode> node = static_node(*pool, **catalog);
  if (!node) {
    context_.events.publish(*pool, no_compatible_types());
    co_return kube::Next::after(static_recheck);
  }

  std::vector<std::string> names;
  std::vector<Task<Result<api::ClaimPtr>>> creating;
  for (; count > 0; --count) {
    const std::string& name = names.emplace_back(new_claim_name(context_, *pool));
    fleet_.expect(name, pool->meta.name);
    creating.push_back(create_claim(context_, pool, *node, name, "provisioned"));
  }
  const auto created = co_await all_of(context_.loop, std::move(creating));
  for (const std::string& name : names) fleet_.stop_expecting(name);
  co_return next_after(created);
}

Task<Result<kube::Next>> StaticPools::scale_down(api::PoolPtr pool, std::vector<Machine> machines) {
  const Result<> safe = co_await context_.check_safe_to_remove(machines.front().claim);
  if (!safe) co_return std::unexpected(safe.error());
  // Both may have changed while the cloud was asked.
  pool = context_.cluster.pools.find(pool->meta.key());
  if (!pool || !pool->replicas) co_return kube::Next::done();
  machines = count_heads(context_, fleet_, *pool).staying;

  std::map<decltype(rank_for_removal(context_, machines.front())), api::ClaimPtr> ranked;
  for (const Machine& each : machines) ranked.emplace(rank_for_removal(context_, each), each.claim);
  std::vector<Task<Result<>>> removing;
  for (const auto& [rank, claim] : ranked) {
    if (std::ssize(machines) - std::ssize(removing) <= *pool->replicas) break;
    removing.push_back(context_.remove_claim(
        claim, "scaled_down", fmt::format("the pool has replicas: {}", *pool->replicas)));
  }
  co_return next_after(co_await all_of(context_.loop, std::move(removing)));
}

}  // namespace tenon::control
