#include "control/provision/provisioner.hpp"

#include <boost/container_hash/hash.hpp>

#include "control/provision/claims.hpp"
#include "engine/verify.hpp"

namespace tenon::control {
namespace {

constexpr Duration retry_interval = 10s;
// Catches what else may cost a buffer its room, such as a new taint.
constexpr Duration buffer_recheck = 1min;
constexpr Duration search_deadline = 1min;

constexpr Metric rejected_plans{"tenon_plan_faults_total",
                                "Faults that the verifier found in plans. Each is a bug in Tenon."};

struct Checked {
  engine::Plan plan;
  std::vector<engine::Fault> faults;
};

// What the verifier faults is never launched. Its pods are planned again in the next round.
void drop_faulty_nodes(Checked& checked) {
  for (const engine::Fault& fault : checked.faults) {
    if (fault.new_node) checked.plan.new_nodes[*fault.new_node].type = nullptr;
  }
  std::erase_if(checked.plan.new_nodes,
                [](const engine::NewNode& node) { return node.type == nullptr; });
}

// A new claim and its request each take tens of kilobytes, so a round holds only a few at a time.
constexpr std::size_t purchases_at_once = 64;

Task<Result<>> buy(Context& context, api::PoolPtr pool, const engine::NewNode& node,
                   std::string name) {
  const auto claim =
      co_await create_claim(context, std::move(pool), node, std::move(name), "provisioned");
  if (!claim) co_return std::unexpected(claim.error());
  co_return {};
}

kube::Event failed_scheduling(std::string_view reason) {
  return {.reason = "FailedScheduling",
          .message = fmt::format("Failed to schedule pod: {}", reason),
          .warning = true,
          .quiet_for = 5min};
}

}  // namespace

Provisioner::Provisioner(Context& context, Fleet& fleet, Steering& steering,
                         const Snapshots& snapshots, PodTimings& timings)
    : context_(context),
      fleet_(fleet),
      steering_(steering),
      snapshots_(snapshots),
      metrics_(context, timings),
      batcher_(context.loop, context.settings.batch_idle, context.settings.batch_max),
      nominated_events_(context.loop, 5, 10),
      scope_(context.loop) {
  watch();
  scope_.spawn(run());
}

void Provisioner::watch() {
  Cluster& cluster = context_.cluster;
  cluster.pods.on_change([this](const api::PodPtr& before, const api::PodPtr& after) {
    // A pod that still waits is looked at again anyway, and our own nominations change it often.
    if (after && needs_capacity(*after) && !(before && needs_capacity(*before))) {
      batcher_.trigger(after->meta.uid);
    }
  });
  cluster.claims.on_change([this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    if (!before || before->meta.deleting() || (after && !after->meta.deleting())) return;
    if (!before->provider_id.empty() || learnt_from(*before)) batcher_.trigger(before->meta.uid);
  });
  cluster.nodes.on_change([this](const NodePtr& before, const NodePtr& after) {
    if (after && after->meta.deleting() && !(before && before->meta.deleting())) {
      batcher_.trigger(after->meta.uid);
    }
  });
  cluster.pools.on_change([this](const api::PoolPtr& before, const api::PoolPtr& after) {
    const auto ready = [](const api::PoolPtr& pool) {
      return pool && is_ready(pool->meta, pool->conditions);
    };
    if (pods_wait_ && ready(after) && !ready(before)) batcher_.trigger(after->meta.uid);
    if (!after) catalog_of_last_launch_.erase(before->meta.name);
  });
  fleet_.placeholders.on_demand([this] { batcher_.trigger("buffers"); });
  steering_.on_stray([this](const api::Pod& pod) { batcher_.trigger(pod.meta.uid); });
}

// A failed launch that has marked no offering would be planned again exactly as it was, so it
// waits for the slow retry.
bool Provisioner::learnt_from(const api::NodeClaim& abandoned) {
  const auto planned_with = catalog_of_last_launch_.find(abandoned.pool_name());
  return planned_with == catalog_of_last_launch_.end() ||
         planned_with->second.lock() != context_.catalog_of(abandoned).value_or(nullptr);
}

Task<> Provisioner::run() {
  // The pods that a new leader finds have waited long enough to be a batch.
  co_await sleep(context_.loop, 0s);
  while (true) {
    // A stale picture could hide nodes that are already on their way.
    while (snapshots_.problem()) co_await sleep(context_.loop, 1s);
    pods_wait_ = true;
    pods_wait_ = co_await round();
    co_await batcher_.wait(patience());
  }
}

std::optional<Duration> Provisioner::patience() const {
  if (pods_wait_) return retry_interval;
  return fleet_.placeholders.all().empty() ? std::nullopt : std::optional(buffer_recheck);
}

Task<bool> Provisioner::round() {
  const auto situation = std::make_shared<const Situation>(snapshots_.take());
  for (const api::PodPtr& pod : situation->unreadable) {
    context_.events.publish(*pod, failed_scheduling("its spec cannot be read: " + pod->unreadable));
  }
  metrics_.begin(*situation);
  // A pod on a deleting node may become free to leave with no change that we would see.
  const bool draining =
      std::ranges::any_of(situation->snapshot.nodes, &engine::ExistingNode::deleting);
  if (situation->snapshot.waiting.empty()) {
    last_report_ = 0;
    co_return draining;
  }

  std::stop_source stop;
  const Loop::Timer deadline =
      context_.loop.after(search_deadline, [&stop] { stop.request_stop(); });
  Checked checked =
      co_await offload(context_.loop, Lane::engine, [situation, token = stop.get_token()] {
        Checked result{.plan = make_plan(situation->snapshot, {.stop = token})};
        result.faults = verify(situation->snapshot, result.plan);
        return result;
      });
  for (const engine::Fault& fault : checked.faults) {
    context_.metrics.count(rejected_plans, {});
    log::error("the verifier refused part of a plan", {ErrorKind::failed, fault.message, {}});
  }
  drop_faulty_nodes(checked);

  metrics_.end(*situation, checked.plan);
  report(*situation, checked.plan);
  co_await commit(*situation, checked.plan);
  const auto is_real = [](const engine::WaitingPod& each) { return !each.pod->placeholder; };
  co_return draining || checked.plan.placements.size() < situation->snapshot.waiting.size() ||
      std::ranges::any_of(situation->snapshot.waiting, is_real);
}

void Provisioner::place(const api::Pod& planned, const std::string& machine) {
  if (planned.placeholder) return fleet_.placeholders.seat(planned, machine);
  // It may have gone or been bound while the engine worked.
  const api::PodPtr pod = context_.cluster.pods.find(planned.meta.key());
  if (!pod || pod->meta.uid != planned.meta.uid || pod->node_name != planned.node_name) return;
  fleet_.shield(machine);
  if (steering_.machine_of(*pod) == machine) return;
  steering_.assign(*pod, machine);
  if (nominated_events_.try_acquire()) {
    const bool is_node = context_.cluster.nodes.named(machine) != nullptr;
    context_.events.publish(*pod,
                            {.reason = "Nominated",
                             .message = fmt::format("Pod should schedule on: {}/{}",
                                                    is_node ? "node" : "nodeclaim", machine)});
  }
}

Task<> Provisioner::commit(const Situation& situation, const engine::Plan& plan) {
  const engine::Snapshot& snapshot = situation.snapshot;
  for (const auto& [pod, node] : plan.placements) {
    place(*snapshot.waiting[pod].pod, snapshot.nodes[node].name);
  }
  if (plan.new_nodes.empty()) co_return;

  const auto still_waits = [&](engine::PodIndex index) {
    const api::Pod& planned = *snapshot.waiting[index].pod;
    const api::PodPtr pod = context_.cluster.pods.find(planned.meta.key());
    // An evicted pod's successor will need the room.
    return planned.placeholder || !planned.node_name.empty() || (pod && needs_capacity(*pod));
  };
  UsageByPool usage = usage_with_expected(context_, fleet_);
  std::vector<std::string> names;
  std::vector<Task<Result<>>> creating;
  std::size_t pod_count = 0;
  api::PriceMicros cost_micros = 0;
  for (const engine::NewNode& node : plan.new_nodes) {
    const engine::Pool& pool = snapshot.pools[node.pool];
    if (outdated(context_, pool, usage[pool.pool->meta.name])) {
      batcher_.trigger(pool.pool->meta.uid);
      continue;
    }
    if (std::ranges::none_of(node.pods, still_waits)) continue;
    std::vector<api::PodPtr> pods;
    for (const engine::PodIndex pod : node.pods) pods.push_back(snapshot.waiting[pod].pod);
    if (steering_.postpone(pods)) continue;
    const std::string name = new_claim_name(context_, *pool.pool);
    for (const api::PodPtr& pod : pods) place(*pod, name);
    catalog_of_last_launch_[pool.pool->meta.name] = pool.catalog;
    fleet_.expect(names.emplace_back(name), pool.pool->meta.name);
    creating.push_back(buy(context_, pool.pool, node, name));
    pod_count += pods.size();
    cost_micros += node.offering->price_micros;
  }
  if (creating.empty()) co_return;
  log::info("planned new nodes",
            {{"nodeclaims", creating.size()},
             {"pods", pod_count},
             {"cost", fmt::format("{:.4f}", api::dollars(cost_micros))},
             {"lower-bound", fmt::format("{:.4f}", api::dollars(plan.lower_bound_micros))}});
  for (const auto& created :
       co_await all_of(context_.loop, std::move(creating), purchases_at_once)) {
    if (!created) log::error("cannot create a nodeclaim", created.error());
  }
  for (const std::string& name : names) fleet_.stop_expecting(name);
}

void Provisioner::report(const Situation& situation, const engine::Plan& plan) {
  const engine::Snapshot& snapshot = situation.snapshot;
  for (const engine::PoolIndex index : plan.pools_without_types) {
    context_.events.publish(*snapshot.pools[index].pool, no_compatible_types());
  }

  std::vector<std::pair<std::string, const engine::LeftOver*>> reasons;
  std::size_t digest = 0;
  for (const engine::LeftOver& group : plan.left_over) {
    std::string reason = group.reason;
    for (const std::string& pool : situation.idle_pools) reason += "; " + pool;
    for (const engine::PodIndex index : group.pods) {
      const api::Pod& pod = *snapshot.waiting[index].pod;
      if (pod.placeholder) {
        fleet_.placeholders.refuse(pod, reason);
        continue;
      }
      steering_.unassign(pod);
      if (!group.silent) context_.events.publish(pod, failed_scheduling(reason));
    }
    if (group.silent) continue;
    boost::hash_combine(digest, reason);
    reasons.emplace_back(std::move(reason), &group);
  }
  // Rounds repeat for as long as a pod waits; the log says so once.
  if (std::exchange(last_report_, digest) == digest) return;
  for (const auto& [reason, group] : reasons) {
    const api::Metadata& first = snapshot.waiting[group->pods.front()].pod->meta;
    log::info("could not schedule pods", {{"Pod", log::named(first.name, first.ns)},
                                          {"pods", group->pods.size()},
                                          {"reason", reason}});
  }
}

}  // namespace tenon::control
