#include "engine/verify.hpp"

#include <ranges>

#include <gtest/gtest.h>

#include "tests/engine/verify/world.hpp"

// What the property tests' worlds do not reach.
namespace tenon::engine::small {
namespace {

using Faults = std::vector<std::string>;

class Verify : public testing::Test {
 protected:
  Verify() { world.add_pool("main"); }

  void launch(std::vector<PodIndex> pods, std::vector<std::string> types,
              std::vector<std::string> zones, PoolIndex pool = 0) {
    plan.new_nodes.push_back(
        world.new_node(std::move(pods), std::move(types), std::move(zones), pool));
  }

  api::Catalog& edit_catalog() {
    const auto edited = std::make_shared<api::Catalog>(catalog());
    world.snapshot.pools.front().catalog = edited;
    return *edited;
  }

  api::Pod& edit_bound_pod(NodeIndex node) {
    api::PodPtr& pod = world.snapshot.nodes[node].pods.back();
    const auto edited = std::make_shared<api::Pod>(*pod);
    pod = edited;
    return *edited;
  }

  Faults faults() const {
    return verify(world.snapshot, plan) | std::views::transform(&Fault::message) |
           std::ranges::to<Faults>();
  }

  World world;
  Plan plan;
};

TEST_F(Verify, EachWaitingPodIsListedOnce) {
  world.add({"web", 2});
  launch({0, 7}, {"small"}, {"a"});
  plan.left_over.push_back({{0}});
  EXPECT_EQ(faults(), (Faults{"there is no waiting pod 7", "pod default/web-0 is listed 2 times",
                              "pod default/web-1 is listed 0 times"}));
}

TEST_F(Verify, EveryFallbackMustHoldThePods) {
  world.add({"web", 1, "cpu: 3"});
  launch({0}, {"medium"}, {});
  EXPECT_EQ(faults(), Faults{});
  plan.new_nodes[0].requirements[0].values.emplace_back("small");
  EXPECT_EQ(faults(), Faults{"new node 0 of main: too little cpu on small"});
}

TEST_F(Verify, ThePlannedLaunchMustBeOneThatTheClaimAllows) {
  world.add({"web"});
  launch({0}, {"small"}, {"a"});
  plan.new_nodes[0].requirements[1].values = {"b"};
  EXPECT_EQ(faults(),
            Faults{"new node 0 of main: small in a is not on offer under its requirements"});
}

TEST_F(Verify, ALabelThatEc2ChoosesMustBePinned) {
  const api::Expression tenancy{
      "karpenter.k8s.aws/instance-tenancy", api::Operator::in, {"default", "dedicated"}};
  edit_catalog().choices.add(tenancy);
  world.add(
      {.app = "web", .spec = "nodeSelector: {karpenter.k8s.aws/instance-tenancy: dedicated}"});
  launch({0}, {"small"}, {});
  EXPECT_EQ(faults(),
            Faults{"new node 0 of main: pod default/web-0 may not match the node's labels"});
  plan.new_nodes[0].requirements.push_back({tenancy.key, api::Operator::in, {"dedicated"}});
  EXPECT_EQ(faults(), Faults{});
}

TEST_F(Verify, MinValuesMayBeRelaxedOnlyByPolicy) {
  world.add_pool(
      "broad",
      "requirements: [{key: node.kubernetes.io/instance-type, operator: Exists, minValues: 2}]");
  world.add({"web", 2});
  launch({0}, {"small", "medium"}, {}, 1);
  launch({1}, {"small"}, {}, 1);
  plan.new_nodes[1].min_values_relaxed = true;
  EXPECT_EQ(
      faults(),
      Faults{
          "new node 1 of broad: it has fewer than 2 values of node.kubernetes.io/instance-type"});
  world.snapshot.policy.strict_min_values = false;
  EXPECT_EQ(faults(), Faults{});
}

TEST_F(Verify, OnlyTheNodesBeyondALimitAreAtFault) {
  world.add_pool("capped", "", "limits: {cpu: 10, nvidia.com/gpu: 0}");
  world.snapshot.pools[1].usage = {{"cpu", 4000}, {"nvidia.com/gpu", 1}};
  world.add({"web", 3});
  launch({0}, {"small", "medium"}, {}, 1);
  launch({1}, {"small", "medium"}, {}, 1);
  launch({2}, {"small"}, {}, 1);
  const std::vector<Fault> found = verify(world.snapshot, plan);
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].new_node, 1);
}

TEST_F(Verify, AReservationHasOnlySoManySlots) {
  api::Offering& offering = edit_catalog().types.back().offerings.front();
  offering.market = std::make_shared<api::Market>("a", api::CapacityType::reserved, "cr-1",
                                                  offering.market->labels);
  offering.reserved_free = 1;
  world.add({"web", 2});
  launch({0}, {"small"}, {"a"});
  launch({1}, {"small"}, {"a"});
  EXPECT_EQ(faults(), Faults{"new node 1 of main: reservation cr-1 has no free slot"});
}

TEST_F(Verify, VolumesCountAgainstEveryFallback) {
  world.add({.app = "db", .count = 3, .claims = "new"});
  launch({0, 1, 2}, {"small", "medium"}, {});
  EXPECT_EQ(faults(), Faults{"new node 0 of main: too many volumes of ebs.csi.aws.com"});
}

TEST_F(Verify, ADaemonThatHasArrivedIsCountedOnce) {
  world.add_daemon({"agent", 1, "cpu: 1"});
  world.add_node("old", "a", 2);
  world.add({"agent", 1, "cpu: 1"}, "old");
  world.add({"web", 1, "cpu: 1"});
  plan.placements = {{0, 0}};
  EXPECT_EQ(faults(), Faults{"old: too little cpu"});
  edit_bound_pod(0).meta.owners = {{"apps/v1", "DaemonSet", "agent"}};
  EXPECT_EQ(faults(), Faults{});
}

TEST_F(Verify, ADeletingNodeTakesNoPodAndHoldsNoZoneOpen) {
  world.add_node("old", "c", 2).deleting = true;
  world.add({.app = "web", .count = 3, .spec = spread("zone", "web")});
  launch({0, 1}, {"small"}, {"a"});
  launch({2}, {"small"}, {"b"});
  EXPECT_EQ(faults(), Faults{});
  plan.new_nodes.pop_back();
  plan.placements = {{2, 0}};
  EXPECT_EQ(faults(), Faults{"old: it is being deleted"});
}

TEST_F(Verify, ASkewThatWasThereBeforeIsNoFault) {
  const Pods web{.app = "web", .count = 3, .spec = spread("zone", "web")};
  world.add_node("old", "a", 4);
  world.add(web, "old");
  world.add(web);
  launch({0}, {"small"}, {"b"});
  plan.left_over = {{{1, 2}}};
  EXPECT_EQ(faults(), Faults{});
  plan.left_over = {{{2}}};
  plan.placements = {{1, 0}};
  EXPECT_EQ(faults(),
            Faults{"old: pod default/web-4 breaks its spread over topology.kubernetes.io/zone"});
}

TEST_F(Verify, ATerminatingPodRepelsOnlyByItsOwnRule) {
  world.add_node("old", "a", 4);
  world.add({.app = "db", .spec = anti_affinity("host", "web")}, "old");
  edit_bound_pod(0).meta.deleted_at = Time{};
  world.add({.app = "cache", .spec = anti_affinity("host", "db")});
  world.add({"web"});
  plan.placements = {{0, 0}, {1, 0}};
  EXPECT_EQ(
      faults(),
      Faults{
          "old: pod default/web-2 breaks another pod's anti-affinity over kubernetes.io/hostname"});
}

TEST_F(Verify, ATermReachesOnlyItsNamespaces) {
  const auto avoids_all_in = [](std::string_view namespaces) {
    return fmt::format(
        "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
        "[{{topologyKey: kubernetes.io/hostname, labelSelector: {{}}, {}}}]}}}}",
        namespaces);
  };
  world.snapshot.namespace_labels["default"] = {{"tier", "one"}};
  for (const char* const namespaces :
       {"namespaces: [other]", "namespaceSelector: {matchLabels: {tier: two}}",
        "namespaceSelector: {matchLabels: {tier: one}}"}) {
    world.add({.app = "web", .count = 2, .spec = avoids_all_in(namespaces)});
    launch({world.snapshot.waiting.size() - 2, world.snapshot.waiting.size() - 1}, {"small"}, {});
  }
  EXPECT_EQ(faults(), Faults{"new node 2 of main: pod default/web-4 breaks its anti-affinity over "
                             "kubernetes.io/hostname"});
}

TEST_F(Verify, ANodeWithoutTheKeyMeetsNoSpreadOrAffinity) {
  world.add_node("one", "", 4);
  world.add_node("two", "", 4);
  world.add({.app = "web", .spec = spread("zone", "web")});
  world.add({.app = "db", .spec = affinity("zone", "db")});
  world.add({.app = "cache", .count = 2, .spec = anti_affinity("zone", "cache")});
  plan.placements = {{0, 0}, {1, 1}, {2, 0}, {3, 0}};
  EXPECT_EQ(faults(),
            (Faults{"two: pod default/db-1 breaks its affinity over topology.kubernetes.io/zone",
                    "one: pod default/web-0 breaks its spread over topology.kubernetes.io/zone"}));
}

}  // namespace
}  // namespace tenon::engine::small
