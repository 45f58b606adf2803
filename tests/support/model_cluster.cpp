#include "tests/support/model_cluster.hpp"

#include <ranges>

#include "api/keys.hpp"
#include "base/text.hpp"

namespace tenon::testing {
namespace {

using api::Pod;

constexpr Duration tick_length = 250ms;

json::Object laid_over(json::Object base, const json::Object& top) {
  json::Value merged = std::move(base);
  merge_patch(merged, top);
  return merged.as_object();
}

bool repels(const Pod& pod, const Pod& other) {
  return std::ranges::any_of(pod.shape->pod_anti_affinity.required, [&](const api::PodTerm& term) {
    return term.selector && term.selector->matches(other.shape->labels);
  });
}

// The share of the node's CPU that is free beside the pod, or nothing if the pod may not go there.
std::optional<double> room_for(const Pod& pod, const api::Node& node,
                               std::span<const api::PodPtr> others) {
  const api::PodShape& shape = *pod.shape;
  for (const api::Taint& taint : node.taints) {
    if (taint.effect != api::Effect::prefer_no_schedule && !tolerates(shape.tolerations, taint))
      return std::nullopt;
  }
  api::Requirements wanted;
  wanted.add(shape.node_selector);
  if (!node.ready() || !wanted.matches(node.meta.labels)) return std::nullopt;

  api::Resources used = shape.requests;
  for (const api::PodPtr& other : others) {
    if (other->meta.uid == pod.meta.uid || other->terminal()) continue;
    if (repels(pod, *other) || repels(*other, pod)) return std::nullopt;
    used += other->shape->requests;
  }
  if (!used.fits_in(node.allocatable)) return std::nullopt;
  const bool avoided =
      std::ranges::contains(node.taints, api::Effect::prefer_no_schedule, &api::Taint::effect);
  return (avoided ? 0 : 2) - static_cast<double>(used.get("cpu")) / node.allocatable.get("cpu");
}

}  // namespace

ModelCluster::ModelCluster() {
  api.intercept = std::bind_front(&ModelCluster::judge_eviction, this);
  const auto note_change = [this](const auto&, const auto&) { changed_ = true; };
  cluster.pods.on_change(note_change);
  cluster.nodes.on_change(note_change);
  cluster.start();
  scope_.spawn(tick());
}

void ModelCluster::add_pool(const std::string& name, std::string_view spec) {
  const json::Object plain = yaml(R"(
    template:
      spec:
        nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
        requirements: [])");
  api.create(api::NodePool::kind,
             {{"metadata", json::Object{{"name", name}}}, {"spec", laid_over(plain, yaml(spec))}});
}

void ModelCluster::deploy(const std::string& name, int replicas, std::string_view cpu,
                          std::string_view memory, std::string_view pod) {
  const json::Object plain = yaml(fmt::format(R"(
    metadata:
      namespace: default
      labels: {{app: {0}}}
      ownerReferences: [{{apiVersion: apps/v1, kind: ReplicaSet, name: {0}, uid: {0}, controller: true}}]
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{{name: main, resources: {{requests: {{cpu: '{1}', memory: '{2}'}}}}}}]
    status: {{phase: Pending}})",
                                              name, cpu, memory));
  workloads_[name].pod = laid_over(plain, yaml(pod));
  scale(name, replicas);
}

void ModelCluster::scale(const std::string& name, int replicas) {
  workloads_.at(name).replicas = replicas;
  changed_ = true;
}

void ModelCluster::protect(const std::string& workload, int max_unavailable,
                           const std::string& name) {
  const std::string& chosen = name.empty() ? workload : name;
  budgets_[chosen] = {workload, max_unavailable};
  changed_ = true;
  const api::ObjectKey key{"default", chosen};
  const json::Object budget =
      yaml(fmt::format("{{metadata: {{namespace: default, name: {}}}, spec: {{maxUnavailable: {}, "
                       "selector: {{matchLabels: {{app: {}}}}}}}}}",
                       chosen, max_unavailable, workload));
  if (api.find(api::PodDisruptionBudget::kind, key) == nullptr)
    api.create(api::PodDisruptionBudget::kind, budget);
  api.patch(api::PodDisruptionBudget::kind, key, budget);
}

int ModelCluster::disruptions_allowed(const Budget& budget) const {
  int healthy = 0;
  // From the server itself, so that evictions in the same instant see each other.
  for (const api::PodPtr& pod : pods(budget.workload)) {
    const json::Object* const stored = api.find(Pod::kind, pod->meta.key());
    if (pod->phase == Pod::Phase::running && stored != nullptr &&
        !stored->at("metadata").as_object().contains("deletionTimestamp")) {
      ++healthy;
    }
  }
  return std::max(0, budget.max_unavailable - (workloads_.at(budget.workload).replicas - healthy));
}

std::optional<HttpResponse> ModelCluster::judge_eviction(const HttpRequest& request) {
  if (!request.url.ends_with("/eviction")) return std::nullopt;
  const auto steps = split(request.url, '/');
  const api::PodPtr pod = cluster.pods.find({"default", std::string(steps[steps.size() - 2])});
  for (const auto& [name, budget] : budgets_) {
    if (pod && api::value_of(pod->shape->labels, "app") == budget.workload &&
        disruptions_allowed(budget) == 0) {
      return ApiServer::refuse(429, "TooManyRequests",
                               "the disruption budget " + name + " forbids it");
    }
  }
  ++evictions;
  return std::nullopt;
}

Task<> ModelCluster::tick() {
  while (true) {
    co_await sleep(loop, tick_length);
    if (cluster.problem() || !std::exchange(changed_, false)) continue;
    run_kubelets();
    run_workloads();
    co_await sleep(loop, 1ms);
    schedule();
  }
}

void ModelCluster::run_kubelets() {
  for (const api::PodPtr& pod : cluster.pods.all()) {
    if (pod->node_name.empty()) continue;
    changed_ |= pod->meta.deleting();  // Its time will come.
    const control::NodePtr node = cluster.nodes.named(pod->node_name);
    if (!node || (node->ready() && pod->meta.deleting() && *pod->meta.deleted_at <= loop.now())) {
      api.remove(Pod::kind, pod->meta.key(), 0);
    } else if (pod->phase == Pod::Phase::pending) {
      api.patch(
          Pod::kind, pod->meta.key(),
          {{"status", json::Object{{"phase", "Running"}, {"startTime", format_time(loop.now())}}}});
    }
  }
}

void ModelCluster::run_workloads() {
  for (auto& [name, workload] : workloads_) {
    std::vector<api::PodPtr> active = pods(name);
    std::erase_if(active, [](const api::PodPtr& pod) { return !pod->active(); });
    for (; std::ssize(active) > workload.replicas; active.pop_back())
      api.remove(Pod::kind, active.back()->meta.key());
    for (auto count = std::ssize(active); count < workload.replicas; ++count) {
      workload.pod["metadata"].as_object()["name"] = fmt::format("{}-{:04}", name, ++workload.made);
      api.create(Pod::kind, workload.pod);
    }
  }
  for (const auto& [name, budget] : budgets_) {
    api.patch(api::PodDisruptionBudget::kind, {"default", name},
              {{"status", json::Object{{"disruptionsAllowed", disruptions_allowed(budget)}}}});
  }
}

void ModelCluster::schedule() {
  const std::vector<api::PodPtr> pending = cluster.pods_on("");
  if (pending.empty()) return;
  std::map<std::string, std::vector<api::PodPtr>> on;
  for (const api::PodPtr& pod : cluster.pods.all()) {
    on[pod->node_name.empty() ? pod->nominated_node : pod->node_name].push_back(pod);
  }
  for (const api::PodPtr& pod : pending) {
    std::pair<double, std::string> best;
    for (const control::NodePtr& node : cluster.nodes.all()) {
      const std::string& name = node->meta.name;
      const auto room = room_for(*pod, *node, on[name]);
      if (room) best = std::max(best, {*room + (name == pod->nominated_node ? 10 : 2), name});
    }
    if (!best.second.empty()) {
      changed_ = true;
      if (loop.steady() < next_binding_) continue;
      next_binding_ = loop.steady() + time_to_bind;
    }
    if (best.second != pod->nominated_node) {
      std::erase(on[pod->nominated_node], pod);
      on[best.second].push_back(pod);
    }
    if (!best.second.empty()) {
      api.patch(
          Pod::kind, pod->meta.key(),
          {{"spec", json::Object{{"nodeName", best.second}}},
           {"status", json::Object{{"conditions", nullptr}, {"nominatedNodeName", nullptr}}}});
    } else if (!pod->unschedulable || !pod->nominated_node.empty()) {
      api.patch(Pod::kind, pod->meta.key(), yaml(R"(
        status:
          nominatedNodeName: null
          conditions: [{type: PodScheduled, status: 'False', reason: Unschedulable}])"));
    }
  }
}

bool ModelCluster::run_until(const std::function<bool()>& done, Duration limit) {
  const Instant end = loop.steady() + limit;
  do {
    loop.advance(50ms);
  } while (!done() && loop.steady() < end);
  return done();
}

std::vector<api::ClaimPtr> ModelCluster::claims() const {
  return cluster.claims.all() | std::ranges::to<std::vector>();
}

std::vector<control::NodePtr> ModelCluster::nodes() const {
  return cluster.nodes.all() | std::ranges::to<std::vector>();
}

std::vector<api::PodPtr> ModelCluster::pods(std::string_view workload) const {
  std::vector<api::PodPtr> found;
  for (const api::PodPtr& pod : cluster.pods.all()) {
    if (api::value_of(pod->shape->labels, "app") == workload) found.push_back(pod);
  }
  return found;
}

int ModelCluster::running(std::string_view workload) const {
  return static_cast<int>(std::ranges::count_if(pods(workload), [](const api::PodPtr& pod) {
    return pod->active() && pod->phase == Pod::Phase::running;
  }));
}

std::vector<std::string> ModelCluster::types() const {
  std::vector<std::string> found;
  for (const api::ClaimPtr& claim : claims()) {
    found.emplace_back(api::value_of(claim->meta.labels, api::label::instance_type));
  }
  std::ranges::sort(found);
  return found;
}

std::string ModelCluster::events(std::string_view reason) const {
  std::string messages;
  for (const json::Object& event : api.list({"v1", "Event", "events"})) {
    if (event.at("reason").as_string() == reason)
      messages += std::string(event.at("message").as_string()) + '\n';
  }
  return messages;
}

}  // namespace tenon::testing
