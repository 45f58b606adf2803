#include "control/lifecycle/garbage_collector.hpp"

#include <ranges>
#include <set>

#include "control/metrics/cloud_calls.hpp"

namespace tenon::control {
namespace {

// A predecessor's leftovers are found soon after the start; later ones are rare.
constexpr int early_passes = 20;
constexpr Duration early_interval = 10s;
constexpr Duration interval = 2min;
constexpr Duration youngest_orphan = 30s;

}  // namespace

GarbageCollector::GarbageCollector(Context& context) : context_(context), scope_(context.loop) {
  scope_.spawn(run());
}

Task<> GarbageCollector::run() {
  for (int passes = 0;;) {
    co_await sleep(context_.loop, passes < early_passes ? early_interval : interval);
    if (context_.cluster.problem()) continue;
    passes = std::min(passes + 1, early_passes);
    if (const Result<> collected = co_await collect(); !collected) {
      log::error("garbage collection failed", collected.error());
    }
  }
}

Task<Result<>> GarbageCollector::collect() {
  const Cluster& cluster = context_.cluster;
  // Claims are taken before the instances, or a fresh launch would look lost. Orphans are judged
  // by the claims that there are afterwards, or a fresh launch would look abandoned.
  const auto claims = cluster.claims.all() | std::ranges::to<std::vector>();
  const auto instances =
      co_await metered(context_, {"nodeclaim.garbagecollection", "List"}, context_.cloud.list());
  if (!instances) co_return std::unexpected(instances.error());
  if (const auto problem = cluster.problem()) co_return std::unexpected(*problem);

  std::vector<Task<Result<>>> removals;
  std::set<std::string_view> live;
  for (const Instance& instance : *instances) {
    if (instance.terminating) continue;
    if (!instance.interrupted) live.insert(instance.provider_id);
    if (is_orphan(instance)) removals.push_back(remove_orphan(instance));
  }
  for (const api::ClaimPtr& claim : claims) {
    if (context_.manages(*claim) && claim->is(api::condition::registered) &&
        !claim->meta.deleting() && !live.contains(claim->provider_id)) {
      removals.push_back(remove_lost_claim(claim));
    }
  }
  for (const Result<>& removed : co_await all_of(context_.loop, std::move(removals))) {
    if (!removed) co_return removed;
  }
  co_return Result<>();
}

bool GarbageCollector::is_orphan(const Instance& instance) const {
  const Cluster& cluster = context_.cluster;
  if (context_.loop.now() - instance.launched_at < youngest_orphan ||
      !cluster.claims_of(instance.provider_id).empty() || !cluster.claims.unreadable().empty()) {
    return false;
  }
  // A claim whose launch was never recorded may yet adopt it.
  return std::ranges::none_of(cluster.claims.all(), [&](const api::ClaimPtr& claim) {
    return claim->provider_id.empty() && claim->pool_name() == instance.pool_name &&
           claim->meta.created_at < instance.launched_at + youngest_orphan;
  });
}

Task<Result<>> GarbageCollector::remove_lost_claim(api::ClaimPtr claim) {
  // A Ready node outweighs a listing that may lag.
  const Cluster& cluster = context_.cluster;
  if (cluster.nodes.unreadable().contains({{}, claim->node_name}) ||
      std::ranges::any_of(cluster.nodes_of(claim->provider_id), &api::Node::ready)) {
    co_return Result<>();
  }
  co_return co_await context_.remove_claim(claim, "garbage_collected",
                                           "its instance is gone or stopped");
}

Task<Result<>> GarbageCollector::remove_orphan(Instance instance) {
  const auto termination = co_await metered(context_, {"instance.garbagecollection", "Delete"},
                                            context_.cloud.terminate(instance.provider_id));
  if (!termination) co_return std::unexpected(termination.error());
  log::info("terminated an instance that had no nodeclaim",
            {{"provider-id", instance.provider_id}});
  for (const NodePtr& node : context_.cluster.nodes_of(instance.provider_id)) {
    if (Result<> removed = co_await context_.cluster.nodes.remove(node->meta); !removed)
      co_return removed;
  }
  co_return Result<>();
}

}  // namespace tenon::control
