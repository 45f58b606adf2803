#include <random>

#include <gtest/gtest.h>

#include "api/keys.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "tests/control/disruption/disruption_world.hpp"

namespace tenon::testing {
namespace {

// A fleet that grew one workload at a time on whatever was on sale, and then lost pods.
class RandomCluster : public DisruptionWorld {
 public:
  explicit RandomCluster(unsigned seed) : random_(seed) {
    offer.push_back({"compute", 8, 16, 0.25 + 0.02 * below(8)});
    offer.push_back({"memory", 4, 32, 0.20 + 0.02 * below(8)});
    for (int pool = below(2); pool >= 0; --pool) {
      const std::string name = fmt::format("pool{}", pool);
      budgets[name] = 1 + below(3);
      add_frozen_pool(name);
    }
    for (int app = 2 + below(4); app > 0; --app) add_workload(fmt::format("app{}", app));
    for (auto& [name, workload] : apps) {
      workload.replicas = below(workload.replicas + 1);
      scale(name, workload.replicas);
    }
    run_for(5s);
  }

  int below(int count) { return static_cast<int>(random_() % count); }

  struct App {
    int replicas = 0;
    std::optional<int> max_unavailable;
    bool pinned = false;
  };
  std::map<std::string, App> apps;
  std::map<std::string, int> budgets;

 private:
  void add_workload(const std::string& name) {
    App& app = apps[name] = {.replicas = 2 + below(9), .pinned = below(8) == 0};
    std::string spec;
    if (below(4) == 0) {
      app.replicas = 2 + below(3);
      spec += fmt::format(
          "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
          "[{{topologyKey: kubernetes.io/hostname, labelSelector: {{matchLabels: {{app: "
          "{}}}}}}}]}}}}, ",
          name);
    }
    if (below(3) == 0) {
      spec += below(2) == 0 ? "nodeSelector: {karpenter.sh/nodepool: pool0}"
                            : "nodeSelector: {topology.kubernetes.io/zone: b}";
    }
    const std::string type = offer[below(5)].name;
    const std::string cpu = fmt::format("{}m", 250 * (1 + below(8)));
    deploy_on(type, name, app.replicas, cpu, fmt::format("{}Gi", 1 + below(6)),
              fmt::format("{{metadata: {{annotations: {{{}}}}}, spec: {{{}}}}}",
                          app.pinned ? "karpenter.sh/do-not-disrupt: 'true'" : "", spec));
    if (below(3) == 0) protect(name, app.max_unavailable.emplace(below(3)));
  }

  std::mt19937 random_;
};

void check(unsigned seed) {
  RandomCluster world(seed);
  const bool restarts = seed % 3 == 0;
  const double bill_before = world.bill();
  const int launches_before = world.cloud.launches;

  int pods = 0;
  for (const auto& [name, app] : world.apps) pods += app.replicas;
  world.cluster.pods.on_change([&](const api::PodPtr& before, const api::PodPtr& after) {
    const api::Pod& pod = after ? *after : *before;
    const std::string name(api::value_of(pod.shape->labels, "app"));
    const RandomCluster::App& app = world.apps.at(name);
    const int unavailable = app.replicas - world.running(name);
    EXPECT_LE(unavailable, app.pinned ? 0 : app.max_unavailable.value_or(app.replicas)) << name;
  });
  for (const auto& [pool, nodes] : world.budgets) {
    world.allow(pool, fmt::format("budgets: [{{nodes: '{}'}}]", nodes));
  }
  for (int i = 0; restarts && i < 3; ++i) {
    world.run_for(30s + 1ms * world.below(40'000));
    world.start();
  }
  ASSERT_TRUE(world.comes_to_rest());

  for (const auto& [name, app] : world.apps) EXPECT_EQ(world.running(name), app.replicas) << name;
  for (const auto& [pool, nodes] : world.budgets) EXPECT_LE(world.most_disrupted[pool], nodes);
  EXPECT_EQ(world.tainted(api::taint::disrupted) + world.tainted("tenon.sh/steering"), 0);
  EXPECT_EQ(std::ranges::count(world.conditions("Retained"), '\n'), world.claims().size());
  EXPECT_LE(world.bill(), bill_before);
  if (world.evictions > 0 || world.cloud.launches > launches_before) {
    EXPECT_LT(world.bill(), bill_before);
  }
  EXPECT_LE(world.evictions, 2 * pods);
}

// TENON_TEST_SEEDS=500 looks harder.
TEST(DisruptionProperty, RandomClustersComeToRestCheaperWithNoRuleBroken) {
  const auto seeds = parse_integer(environment("TENON_TEST_SEEDS").value_or("")).value_or(12);
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    check(seed);
  }
}

}  // namespace
}  // namespace tenon::testing
