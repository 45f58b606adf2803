#include "control/provision/snapshots.hpp"

#include "control/pod_rules.hpp"

namespace tenon::control {

void seat_placeholders(engine::Snapshot& snapshot) {
  std::map<std::string_view, engine::ExistingNode*> nodes;
  for (engine::ExistingNode& node : snapshot.nodes) nodes[node.name] = &node;
  std::erase_if(snapshot.waiting, [&](const engine::WaitingPod& each) {
    const auto node = each.pod->placeholder ? nodes.find(each.planned_node) : nodes.end();
    if (node == nodes.end() || node->second->deleting) return false;
    node->second->pods.push_back(each.pod);
    return true;
  });
}

std::optional<Error> Snapshots::problem() const {
  return context_.cluster.problem()
      .or_else([this] { return context_.cloud.problem(); })
      .or_else([this] { return default_spread_.problem(); });
}

Situation Snapshots::take() const {
  const Cluster& cluster = context_.cluster;
  Situation situation{.machines = fleet_.machines()};
  engine::Snapshot& snapshot = situation.snapshot;
  snapshot.policy = context_.settings.policy;

  for (const api::PodPtr& pod : cluster.pods_on("")) {
    if (!needs_capacity(*pod)) continue;
    if (pod->unreadable.empty()) {
      snapshot.waiting.push_back({default_spread_.apply(pod), steering_.machine_of(*pod)});
    } else {
      situation.unreadable.push_back(pod);
    }
  }
  for (const auto& [buffer, set] : fleet_.placeholders.all()) {
    for (const Placeholders::Seat& seat : set.seats)
      snapshot.waiting.push_back({seat.pod, seat.machine});
  }
  add_nodes(situation);
  add_pools(situation);
  add_daemons(snapshot);

  for (const auto& claim : cluster.volume_claims.all()) {
    snapshot.storage.claims.emplace(claim->meta.key(), claim);
  }
  for (const auto& volume : cluster.volumes.all()) {
    snapshot.storage.volumes.emplace(volume->meta.name, volume);
  }
  for (const auto& storage_class : cluster.storage_classes.all()) {
    snapshot.storage.classes.emplace(storage_class->meta.name, storage_class);
  }
  for (const auto& ns : cluster.namespaces.all()) {
    snapshot.namespace_labels.emplace(ns->meta.name, ns->meta.labels);
  }
  return situation;
}

void Snapshots::add_nodes(Situation& situation) const {
  const Cluster& cluster = context_.cluster;
  const PodBudgets budgets(cluster);
  const Time now = context_.loop.now();
  const auto can_leave = [&](const api::Pod& pod) {
    return pod.reschedulable() && pod.unreadable.empty() && !protection_of(pod, now).in_force &&
           !budgets.never_allow(pod);
  };

  situation.snapshot.nodes.reserve(situation.machines.size());
  for (const Machine& machine : situation.machines) {
    engine::ExistingNode& node = situation.snapshot.nodes.emplace_back(
        engine::ExistingNode{.name = machine.name(),
                             .labels = machine.labels(),
                             .taints = machine.taints(),
                             .allocatable = machine.allocatable(),
                             .initialized = machine.initialized(),
                             .deleting = machine.deleting()});
    node.attach_limits = fleet_.attach_limits(machine);
    if (!machine.node) continue;
    for (api::PodPtr& pod : cluster.pods_on(machine.node->meta.name)) {
      pod = default_spread_.apply(std::move(pod));
      if (node.deleting && can_leave(*pod)) {
        situation.snapshot.waiting.push_back({pod, steering_.machine_of(*pod)});
      } else if (!pod->terminal()) {
        node.pods.push_back(std::move(pod));
      }
    }
  }
}

Result<std::shared_ptr<const api::Catalog>> Snapshots::catalog_of(const api::NodePool& pool) const {
  if (pool.meta.deleting()) return fail(ErrorKind::not_ready, "is being deleted");
  if (!is_ready(pool.meta, pool.conditions)) {
    for (const std::string_view type : api::NodePool::readiness) {
      const api::Condition* const check = find_condition(pool.conditions, type);
      if (check == nullptr || check->status != api::Status::no) continue;
      return fail(ErrorKind::not_ready, "is not ready: {}", check->message);
    }
    return fail(ErrorKind::not_ready, "is not ready yet");
  }
  if (const auto until = health_.paused_until(pool)) {
    return fail(ErrorKind::not_ready, "is paused until {}: {}", format_time(*until),
                health_.verdict(pool).message);
  }
  auto catalog = context_.catalog_of(pool);
  if (!catalog) return fail("has no instance types", catalog.error());
  return catalog;
}

void Snapshots::add_pools(Situation& situation) const {
  UsageByPool usage = usage_by_pool(situation.machines);
  for (const api::PoolPtr& pool : context_.cluster.pools.all()) {
    if (!context_.manages(*pool)) continue;
    auto catalog = catalog_of(*pool);
    if (pool->replicas) catalog = fail(ErrorKind::not_ready, "has a fixed number of replicas");
    if (catalog) {
      situation.snapshot.pools.push_back({pool, std::move(*catalog), usage[pool->meta.name]});
    } else {
      situation.idle_pools.push_back(
          fmt::format("NodePool {} {}", pool->meta.name, catalog.error().message));
    }
  }
  for (const auto& [key, cause] : context_.cluster.pools.unreadable()) {
    situation.idle_pools.push_back(fmt::format("NodePool {} cannot be read: {}", key.name, cause));
  }
}

void Snapshots::add_daemons(engine::Snapshot& snapshot) const {
  // A live pod shows what LimitRanges and webhooks add to the template.
  std::map<std::string_view, const api::Pod*> newest_by_owner;
  for (const engine::ExistingNode& node : snapshot.nodes) {
    for (const api::PodPtr& pod : node.pods) {
      if (!pod->daemon() || !pod->unreadable.empty()) continue;
      const api::Pod*& newest = newest_by_owner[pod->meta.owner(api::DaemonSet::kind.name)->uid];
      if (newest == nullptr || newest->meta.created_at < pod->meta.created_at) newest = pod.get();
    }
  }
  for (const auto& daemon_set : context_.cluster.daemon_sets.all()) {
    if (daemon_set->meta.deleting()) continue;
    api::PodShape shape = *daemon_set->shape;
    if (const api::Pod* const sample = newest_by_owner[daemon_set->meta.uid]) {
      // The template still says where it runs, and may ask for more than an old pod did.
      shape.requests.raise_to(sample->shape->requests);
      if (shape.host_ports.empty()) shape.host_ports = sample->shape->host_ports;
      shape.priority = sample->shape->priority;
    }
    snapshot.daemons.push_back(
        {daemon_set->meta.key(), std::make_shared<const api::PodShape>(std::move(shape))});
  }
}

}  // namespace tenon::control
