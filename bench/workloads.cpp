#include "bench/workloads.hpp"

#include <algorithm>
#include <random>

#include "api/keys.hpp"
#include "aws/offline_catalog.hpp"

namespace tenon::bench {
namespace {

constexpr std::int64_t mebibyte = 1 << 20;

api::Expression one_of(std::string_view key, std::vector<std::string> values) {
  return {std::string(key), api::Operator::in, std::move(values)};
}

api::PodShape shape_of(std::int64_t millicores, std::int64_t mebibytes) {
  return {.ns = "default",
          .requests = {{"cpu", millicores}, {"memory", mebibytes * mebibyte}, {"pods", 1}}};
}

enum class Rule { none, zone_spread, host_spread, zone_affinity, host_anti_affinity };

api::PodShape with_rule(api::PodShape shape, Rule rule, const std::string& app) {
  api::put(shape.labels, "app", app);
  const bool is_zonal = rule == Rule::zone_spread || rule == Rule::zone_affinity;
  const std::string key(is_zonal ? api::label::zone : api::label::hostname);
  const api::Selector selector{{one_of("app", {app})}};
  if (rule == Rule::zone_spread || rule == Rule::host_spread) shape.spread = {{key, selector}};
  if (rule == Rule::zone_affinity) shape.pod_affinity.required = {{key, selector}};
  if (rule == Rule::host_anti_affinity) shape.pod_anti_affinity.required = {{key, selector}};
  return shape;
}

class Workload {
 public:
  explicit Workload(int pods) : left_(pods) {
    static const auto catalog = std::make_shared<api::Catalog>(aws::OfflineCatalog().for_class());
    auto pool = std::make_shared<api::NodePool>();
    pool->meta.name = "default";
    pool->template_spec.node_class = {"karpenter.k8s.aws", "EC2NodeClass", "default"};
    pool->template_spec.requirements = {
        one_of(api::label::arch, {"amd64"}),
        one_of(api::label::capacity_type, {"on-demand"}),
        one_of("karpenter.k8s.aws/instance-category", {"c", "m", "r", "g"}),
        {"karpenter.k8s.aws/instance-generation", api::Operator::gt, {"3"}}};
    snapshot.pools.push_back({pool, catalog});
    for (const char* name : {"network", "metrics", "logs"}) {
      snapshot.daemons.push_back(
          {{"kube-system", name}, std::make_shared<api::PodShape>(shape_of(60, 150))});
    }
  }

  [[nodiscard]] bool is_full() const { return left_ == 0; }
  int between(int least, int most) {
    return least + static_cast<int>(random_() % (most - least + 1));
  }
  int pick(std::initializer_list<int> values) { return values.begin()[random_() % values.size()]; }

  api::PodShape service() {
    const int millicores = pick({50, 100, 200, 250, 500, 500, 1000, 1000, 2000, 4000});
    return shape_of(millicores, millicores * pick({512, 1024, 2048, 2048, 4096, 8192}) / 1000);
  }

  void add(api::PodShape shape, int count) {
    const auto shared = std::make_shared<api::PodShape>(std::move(shape));
    for (; count > 0 && left_ > 0; --count, --left_) {
      snapshot.waiting.push_back({std::make_shared<api::Pod>(
          api::Pod{.meta = {"default", fmt::format("pod-{}", left_)}, .shape = shared})});
    }
  }

  engine::Snapshot snapshot;

 private:
  int left_;
  std::minstd_rand random_;  // NOLINT(bugprone-random-generator-seed)
};

engine::Snapshot jobs(int pods, bool with_gpus) {
  Workload load(pods);
  while (!load.is_full()) {
    const bool needs_gpu = with_gpus && load.between(0, 2) > 0;
    const int millicores = 500 * load.between(8, needs_gpu ? 32 : 96);
    api::PodShape shape = shape_of(millicores, millicores * load.between(1, 6));
    if (needs_gpu) shape.requests.set("nvidia.com/gpu", 1);
    load.add(std::move(shape), load.pick({1, 2, 5, 10, 60}));
  }
  return std::move(load.snapshot);
}

}  // namespace

engine::Snapshot replicas(int pods) {
  Workload load(pods);
  load.add(shape_of(700, 1800), pods);
  return std::move(load.snapshot);
}

engine::Snapshot services(int pods) {
  Workload load(pods);
  for (int app = 0; !load.is_full(); ++app) {
    const Rule rule = app % 5 == 0    ? Rule::zone_spread
                      : app % 10 == 1 ? Rule::host_anti_affinity
                                      : Rule::none;
    const int count = load.between(2, 18);
    load.add(with_rule(load.service(), rule, std::to_string(app)), count);
  }
  return std::move(load.snapshot);
}

engine::Snapshot batch(int pods) { return jobs(pods, false); }

engine::Snapshot training(int pods) { return jobs(pods, true); }

engine::Snapshot topology(int pods) {
  Workload load(pods);
  for (int app = 0; !load.is_full(); ++app) {
    load.add(with_rule(load.service(), static_cast<Rule>(app % 5),
                       fmt::format("{}-{}", app % 5, app / 20)),
             40);
  }
  return std::move(load.snapshot);
}

engine::Snapshot all_different(int pods) {
  Workload load(pods);
  for (int pod = 0; pod < pods; ++pod) {
    const int millicores = load.between(50, 3000);
    api::PodShape shape = shape_of(millicores, load.between(64, 8192));
    shape.requests.add("memory", pod);
    load.add(std::move(shape), 1);
  }
  return std::move(load.snapshot);
}

engine::Snapshot after(engine::Snapshot snapshot, const engine::Plan& plan, bool bound) {
  for (const engine::NewNode& node : plan.new_nodes) {
    auto labels = std::make_shared<api::Labels>(node.labels);
    api::overlay(*labels, *node.type->labels);
    api::overlay(*labels, node.offering->market->labels);
    engine::ExistingNode& made =
        snapshot.nodes.emplace_back(fmt::format("node-{}", snapshot.nodes.size()), labels);
    made.allocatable = node.type->allocatable;
    made.initialized = bound;
    for (const engine::PodIndex pod : node.pods) {
      snapshot.waiting[pod].planned_node = made.name;
      if (bound) made.pods.push_back(snapshot.waiting[pod].pod);
    }
  }
  if (bound) snapshot.waiting.clear();
  return snapshot;
}

}  // namespace tenon::bench
