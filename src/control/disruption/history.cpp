#include "control/disruption/history.hpp"

namespace tenon::control {
namespace {

constexpr Duration rest_after_move = 10min;
// kube-scheduler disagreed with the plan, and would again.
constexpr Duration rest_after_surprise = 6h;
constexpr Backoff rest_after_abandoning{.first = rest_after_move, .longest = rest_after_surprise};
constexpr Backoff plan_backoff{.first = 1s, .longest = 1h};
constexpr Backoff node_backoff{.first = 1min, .longest = 1h};
constexpr Backoff pool_backoff{.first = 10s, .longest = 5min};

}  // namespace

History::History(Context& context) : context_(context) {
  Cluster& cluster = context.cluster;
  cluster.claims.on_change([this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    if (after) return;
    resting_until_.erase(before->meta.name);
    machines_.erase(before->meta.name);
  });
  cluster.pools.on_change([this](const api::PoolPtr& before, const api::PoolPtr& after) {
    if (before && (!after || after->meta.generation != before->meta.generation)) {
      pools_.erase(before->meta.name);
      abandoned_by_pool_.erase(before->meta.name);
    }
  });
  cluster.pods.on_change([this](const api::PodPtr& before, const api::PodPtr& after) {
    if (!before || !before->active() || before->daemon() || (after && after->active())) return;
    const NodePtr node = context_.cluster.nodes.named(before->node_name);
    if (const api::ClaimPtr claim = node ? context_.cluster.claim_of(*node) : nullptr) {
      resting_until_.erase(claim->meta.name);
    }
  });
}

void History::received(const std::string& machine, bool as_planned) {
  Time& until = resting_until_[machine];
  until =
      std::max(until, context_.loop.now() + (as_planned ? rest_after_move : rest_after_surprise));
}

std::optional<Time> History::resting_until(std::string_view machine) const {
  const auto found = resting_until_.find(machine);
  if (found == resting_until_.end() || found->second <= context_.loop.now()) return std::nullopt;
  return found->second;
}

// Steps that fail side by side count once.
void History::count(Failures& failures, const Backoff& backoff, std::string_view cause) const {
  const Time now = context_.loop.now();
  if (now < failures.pause.until) return;
  failures.pause = {now + backoff.after(++failures.count), std::string(cause)};
}

void History::dropped(const std::string& machine, std::string_view cause) {
  if (context_.cluster.claims.named(machine)) count(machines_[machine], plan_backoff, cause);
}

// The same move would be found again, and break off again, each time that its nodes had rested.
void History::abandoned(const std::string& machine) {
  const api::ClaimPtr dropped = context_.cluster.claims.named(machine);
  if (!dropped) return;
  const Time now = context_.loop.now();
  Failures& failures = abandoned_by_pool_[std::string(dropped->pool_name())];
  if (now > failures.pause.until + rest_after_surprise) failures = {};
  count(failures, rest_after_abandoning, {});
  for (auto& [name, until] : resting_until_) {
    const api::ClaimPtr claim = context_.cluster.claims.named(name);
    if (until > now && claim && claim->pool_name() == dropped->pool_name()) {
      until = std::max(until, failures.pause.until);
    }
  }
}

void History::failed(const std::string& machine, std::string_view cause) {
  if (context_.cluster.claims.named(machine)) count(machines_[machine], node_backoff, cause);
}

void History::launch_failed(const std::string& pool, std::string_view cause) {
  count(pools_[pool], pool_backoff, cause);
}

std::optional<History::Pause> History::pause(std::string_view machine,
                                             std::string_view pool) const {
  for (const auto& [all, name] : {std::pair(&machines_, machine), std::pair(&pools_, pool)}) {
    const auto found = all->find(name);
    if (found != all->end() && context_.loop.now() < found->second.pause.until) {
      return found->second.pause;
    }
  }
  return std::nullopt;
}

}  // namespace tenon::control
