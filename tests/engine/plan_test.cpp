#include <random>

#include <gtest/gtest.h>

#include "api/keys.hpp"
#include "tests/engine/scene.hpp"

namespace tenon::engine::small {
namespace {

std::vector<Type> three_sizes() { return {{"m.2", 2, 0.1}, {"m.8", 8, 0.39}, {"m.32", 32, 1.55}}; }

TEST(Claim, ListsEveryTypeAndZoneThatHoldsItsPodsCheapestFirst) {
  Scene scene;
  scene.add_pool("main", "requirements: [{key: tenant, operator: Gt, values: ['4']}]");
  scene.stock({{"a.8", 8, 0.4, 0.2}, {"b.4", 4, 0.2, 0.1}, {"c.2", 2, 0.1, 0.05}, {"d.4", 4, 0.3}});
  scene.add_daemon({"logs"});
  scene.add({"web", 1, "cpu: 3"});
  const NewNode node = scene.plan().new_nodes.at(0);
  EXPECT_EQ(allowed(node, api::label::instance_type), "b.4 a.8 d.4");
  EXPECT_EQ(allowed(node, api::label::zone), "a b c");
  EXPECT_EQ(allowed(node, api::label::capacity_type), "on-demand spot");
  EXPECT_EQ(api::value_of(node.labels, "tenant"), "5");
  EXPECT_EQ(api::describe(node.requests), "cpu=3500m, pods=2");
}

TEST(Claim, StaysWithinLimitsWhicheverTypeLaunches) {
  Scene scene;
  scene.add_pool("main", "", "limits: {cpu: 17}");
  scene.stock(three_sizes());
  scene.add({"web", 2, "cpu: 1", anti_affinity("host", "web")});
  const Plan plan = scene.plan();
  ASSERT_EQ(plan.new_nodes.size(), 2);
  for (const NewNode& node : plan.new_nodes)
    EXPECT_EQ(allowed(node, api::label::instance_type), "m.2 m.8");
}

TEST(Claim, ListsAtMost600TypesAndKeepsThoseThatMinValuesNeeds) {
  std::vector<Type> types{{"rare.2", 2, 9}};
  for (int i = 0; i < 700; ++i) types.push_back({fmt::format("m.{}", i), 2, 0.1 + i * 0.001});
  const auto listed = [&](std::string_view claim) {
    Scene scene;
    scene.add_pool("main", claim);
    scene.stock(types, "a");
    scene.add({"web"});
    return allowed(scene.plan().new_nodes.at(0), api::label::instance_type);
  };
  EXPECT_TRUE(listed("").ends_with(" m.598 m.599"));
  // A launch keeps only the 60 cheapest.
  EXPECT_TRUE(listed("requirements: [{key: karpenter.k8s.aws/instance-family, operator: Exists, "
                     "minValues: 2}]")
                  .ends_with(" m.58 rare.2"));
}

TEST(Claim, SaysWhenMinValuesWasRelaxed) {
  Scene scene;
  scene.snapshot.policy.strict_min_values = false;
  scene.add_pool(
      "main",
      "requirements: [{key: node.kubernetes.io/instance-type, operator: Exists, minValues: 3}]");
  scene.add({"web", 1, "cpu: 3"});
  const NewNode node = scene.plan().new_nodes.at(0);
  EXPECT_TRUE(node.min_values_relaxed);
  EXPECT_EQ(node.requirements.back().min_values, 2);
}

TEST(Plan, KeepsNodesSmallEnoughForSpot) {
  Scene scene;
  scene.add_pool("main");
  scene.stock({{"m.4", 4, 0.192, 0.07}, {"m.8", 8, 0.384}, {"m.32", 32, 1.536}});
  scene.add({"web", 8, "cpu: 3"});
  const Plan plan = scene.plan();
  EXPECT_EQ(plan.new_nodes.size(), 8);
  EXPECT_EQ(plan.cost_micros, 8 * 70'000);
}

TEST(Plan, ServesSmallPodsBehindThousandsThatAreSoldOut) {
  Scene scene;
  for (int pool = 0; pool < 20; ++pool) {
    scene.add_pool(fmt::format("pool-{}", pool));
    scene.stock({{"m.2", 2, 0.1},
                 {.name = "g.8", .cpus = 8, .on_demand = 3, .gpus = 1, .available = false}});
  }
  for (int node = 0; node < 1060; ++node) scene.add_node(fmt::format("n{}", node), "a", 0);
  scene.add({"train", 2170, "cpu: 4, nvidia.com/gpu: 1"});
  scene.add({"web", 10, "cpu: 100m"});
  EXPECT_EQ(scene.outcome(), "left: 2170 train, pool-9/m.2: 10 web");
}

TEST(Plan, NamesPoolsThatHaveNothingOnOffer) {
  Scene scene;
  scene.add_pool("main");
  scene.add_pool("empty", fmt::format("requirements: [{}]", is(api::label::arch, "In", "s390x")));
  EXPECT_EQ(scene.plan().pools_without_types, std::vector<PoolIndex>{1});
}

// Pods cut from full nodes, so that the optimum is known and wastes nothing.
Scene cut_from_full_nodes(int nodes, std::string_view pool_spec = "") {
  Scene scene;
  scene.add_pool("main", "", pool_spec);
  scene.stock({{"m.2", 2, 0.11}, {"m.8", 8, 0.4}});
  std::minstd_rand random(nodes);  // NOLINT(bugprone-random-generator-seed)
  for (int node = 0; node < nodes; ++node) {
    for (int left = 8000; left > 0;) {
      const int millicores = std::min<int>(left, 300 + static_cast<int>(random() % 3000));
      scene.add({"web", 1, fmt::format("cpu: {}m", millicores)});
      left -= millicores;
    }
  }
  return scene;
}

TEST(Search, ComesCloseToAKnownOptimum) {
  // The larger is cut into batches.
  for (const int nodes : {20, 150}) {
    const Plan plan = cut_from_full_nodes(nodes).plan();
    EXPECT_TRUE(plan.left_over.empty());
    EXPECT_EQ(plan.lower_bound_micros, nodes * 400'000);
    EXPECT_LE(plan.cost_micros, nodes * 400'000 * 1.03);
  }
}

TEST(Search, PlacesNearlyAllUnderALimitWithNoSlack) {
  const Scene scene = cut_from_full_nodes(150, "limits: {cpu: 1200}");
  std::size_t left = 0;
  for (const LeftOver& each : scene.plan().left_over) left += each.pods.size();
  EXPECT_LE(left, scene.snapshot.waiting.size() / 50);
}

TEST(Search, SpendsALimitOnNodesOnLargeOnes) {
  Scene scene;
  scene.add_pool("main", "", "limits: {nodes: 6}");
  scene.stock({{"m.2", 2, 0.08}, {"m.8", 8, 0.4}, {"m.32", 32, 1.7}, {"x.64", 64, 9}});
  for (int app = 0; app < 20; ++app)
    scene.add({"web", 4, fmt::format("cpu: {}m", 1000 + 10 * app)});
  scene.add({"db", 6, "cpu: 500m", anti_affinity("host", "db")});
  const Plan plan = scene.plan();
  EXPECT_TRUE(plan.left_over.empty());
  EXPECT_LE(plan.cost_micros, 5'400'000);  // Three of the largest m and three of the smallest.
}

TEST(Search, GivesAValidPlanWhenStoppedOrWithNoEffort) {
  const Scene scene = cut_from_full_nodes(20);
  std::stop_source stop;
  stop.request_stop();
  EXPECT_TRUE(scene.plan({.stop = stop.get_token()}).left_over.empty());
  EXPECT_TRUE(scene.plan({.effort = 0}).left_over.empty());
  EXPECT_EQ(lower_bound(scene.snapshot), 20 * 400'000);
}

TEST(Search, ACacheChangesNothingAndNoticesANewCatalogue) {
  Scene scene;
  scene.add_pool("main");
  scene.add({"web", 9, "cpu: 1", spread("zone", "web")});
  OfferCache cache;
  for (int round = 0; round < 3; ++round) {
    if (round == 2) scene.stock(three_sizes());
    EXPECT_EQ(scene.describe(scene.plan({.cache = &cache})), scene.describe(scene.plan()));
  }
}

}  // namespace
}  // namespace tenon::engine::small
