#include "control/disruption/drift.hpp"

#include "api/keys.hpp"
#include "control/metrics/cloud_calls.hpp"
#include "control/stamp.hpp"
#include "engine/disruption/company.hpp"

namespace tenon::control {
namespace {

namespace condition = api::condition;

constexpr Duration drift_recheck = 5min;
// A catalogue may lag behind a launch.
constexpr Duration catalog_grace = 1h;
// Preemption gets the first go at making room for a daemon.
constexpr Duration daemon_grace = 1min;

bool waits_for_room(const api::PodPtr& pod) {
  return pod && pod->daemon() && pod->active() && pod->unschedulable && pod->node_name.empty() &&
         pod->nominated_node.empty();
}

std::optional<Drift> from_pool(const api::NodeClaim& claim, const api::NodePool& pool) {
  if (pool_stamp(pool).differs(claim.meta)) {
    return Drift{"NodePoolDrifted", "The pool's template has changed since the node was launched"};
  }
  for (const api::Expression& rule : pool.template_spec.requirements) {
    if (rule.allows(api::lookup(claim.meta.labels, rule.key))) continue;
    return Drift{"RequirementsDrifted", "The node does not meet the pool's " + describe(rule)};
  }
  return std::nullopt;
}

std::optional<Drift> from_catalog(const Context& context, const api::NodeClaim& claim) {
  const auto catalog = context.cloud.catalog(claim.spec.node_class);
  if (!catalog || (*catalog)->types.empty() ||
      context.loop.now() < claim.meta.created_at + catalog_grace) {
    return std::nullopt;
  }
  const auto label = [&](std::string_view key) { return api::value_of(claim.meta.labels, key); };
  const auto bought = api::parse_capacity_type(label(api::label::capacity_type));
  // A reserved node runs on as On-Demand when its reservation ends.
  const auto matches = [&](const api::Offering& offering) {
    const api::Market& market = *offering.market;
    return market.zone == label(api::label::zone) &&
           (market.capacity_type == bought ||
            (bought == api::CapacityType::reserved &&
             market.capacity_type == api::CapacityType::on_demand));
  };
  const api::InstanceType* const type = (*catalog)->find(label(api::label::instance_type));
  if (type != nullptr && std::ranges::any_of(type->offerings, matches)) return std::nullopt;
  return Drift{"InstanceTypeNotFound",
               fmt::format("{} is no longer offered as {} in {}", label(api::label::instance_type),
                           label(api::label::capacity_type), label(api::label::zone))};
}

}  // namespace

Task<Result<std::optional<Drift>>> find_drift(Context& context, api::ClaimPtr claim,
                                              api::PoolPtr pool) {
  auto drift = from_pool(*claim, *pool).or_else([&] { return from_catalog(context, *claim); });
  if (drift) co_return drift;
  co_return co_await metered(context, {"nodeclaim.disruption", "IsDrifted"},
                             context.cloud.drift(claim));
}

DriftWatch::DriftWatch(Context& context)
    : context_(context),
      queue_(context.loop,
             {.name = "nodeclaim.disruption",
              .kind = api::NodeClaim::kind.name,
              .metrics = &context.metrics},
             std::bind_front(&DriftWatch::reconcile, this)) {
  Cluster& cluster = context.cluster;
  cluster.claims.on_change([this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    if (after && (!before || before->is(condition::launched) != after->is(condition::launched) ||
                  before->is(condition::drifted) != after->is(condition::drifted) ||
                  before->meta.labels != after->meta.labels ||
                  before->meta.annotations != after->meta.annotations)) {
      queue_.add(after->meta.key());
    }
  });
  cluster.pools.on_change([this](const api::PoolPtr& before, const api::PoolPtr& after) {
    if (after && (!before || before->meta.generation != after->meta.generation ||
                  before->meta.annotations != after->meta.annotations)) {
      add_all_after(0s);
    }
  });
  cluster.daemon_sets.on_change([this](const auto& before, const auto& after) {
    if (!after) {
      daemon_grown_at_.erase(before->meta.key());
      add_all_after(0s);
    } else if (before && *before->shape != *after->shape) {
      daemon_grown_at_[after->meta.key()] = context_.loop.now();
    }
  });
  cluster.pods.on_change([this](const api::PodPtr& before, const api::PodPtr& after) {
    if (waits_for_room(before) != waits_for_room(after)) {
      add_all_after(waits_for_room(after) ? daemon_grace : 10s);
    }
  });
  context.cloud.on_change([this] { add_all_after(1s); });
  add_all_after(0s);
  queue_.start();
}

// Changes come in bursts, and one look at every claim serves them all.
void DriftWatch::add_all_after(Duration delay) {
  Loop::Timer& timer = delay < daemon_grace ? soon_ : after_grace_;
  if (timer.pending() && timer.due() <= context_.loop.steady() + delay) return;
  timer = context_.loop.after(delay, [this] {
    for (const api::ClaimPtr& claim : context_.cluster.claims.all()) queue_.add(claim->meta.key());
  });
}

// A node that was launched with the DaemonSet in mind is left alone: its replacement would be no
// better.
std::optional<Drift> DriftWatch::from_daemons(const api::NodeClaim& claim) const {
  const Cluster& cluster = context_.cluster;
  const NodePtr node = cluster.node_of(claim);
  if (!node || !node->initialized()) return std::nullopt;
  const std::vector<api::PodPtr> pods = cluster.pods_on(node->meta.name);
  for (const auto& daemon_set : cluster.daemon_sets.all()) {
    const auto grown = daemon_grown_at_.find(daemon_set->meta.key());
    const Time since =
        grown == daemon_grown_at_.end() ? daemon_set->meta.created_at : grown->second;
    const auto is_its_pod = [&](const api::PodPtr& pod) {
      return pod->daemon() && !pod->terminal() &&
             pod->meta.owner(api::DaemonSet::kind.name)->uid == daemon_set->meta.uid;
    };
    const engine::ExistingNode as_seen{
        .name = node->meta.name, .labels = {node, &node->meta.labels}, .taints = claim.spec.taints};
    if (since <= claim.meta.created_at || context_.loop.now() < since + daemon_grace ||
        std::ranges::any_of(pods, is_its_pod) ||
        !engine::disruption::suits(*daemon_set->shape, as_seen)) {
      continue;
    }
    for (const api::PodPtr& waiting : cluster.pods_on("")) {
      if (!waits_for_room(waiting) || !is_its_pod(waiting)) continue;
      api::Resources needed = waiting->shape->requests;
      for (const api::PodPtr& pod : pods) {
        if (pod->active()) needed += pod->shape->requests;
      }
      if (needed.fits_in(node->allocatable)) break;
      return Drift{"DaemonSetDoesNotFit", fmt::format("The node has no room for DaemonSet {}",
                                                      daemon_set->meta.key().text())};
    }
  }
  return std::nullopt;
}

Task<Result<kube::Next>> DriftWatch::reconcile(api::ObjectKey key) {
  const api::ClaimPtr claim = context_.cluster.claims.find(key);
  const api::PoolPtr pool = claim ? context_.pool_of(*claim) : nullptr;
  if (!pool || !context_.manages(*claim) || claim->meta.deleting() ||
      !claim->is(condition::launched)) {
    co_return kube::Next::done();
  }
  const auto found = co_await find_drift(context_, claim, pool);
  // The class's own status says what it lacks, and the claim is looked at again when that changes.
  if (failed_with(found, ErrorKind::not_ready) || failed_with(found, ErrorKind::not_found) ||
      (!found && !context_.cloud.catalog(claim->spec.node_class))) {
    co_return kube::Next::after(drift_recheck);
  }
  if (!found) co_return std::unexpected(found.error());
  const std::optional<Drift> drift = found->or_else([&] { return from_daemons(*claim); });
  const auto edit = [&drift](api::ConditionEditor& conditions) {
    if (drift) {
      conditions.set(condition::drifted, api::Status::yes, drift->reason, drift->message);
    } else {
      conditions.remove(condition::drifted);
    }
  };
  const auto saved = co_await context_.update_status(claim, edit);
  co_return saved.transform([](const api::ClaimPtr&) { return kube::Next::after(drift_recheck); });
}

}  // namespace tenon::control
