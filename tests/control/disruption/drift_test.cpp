#include <ranges>

#include <gtest/gtest.h>

#include "api/keys.hpp"
#include "tests/control/disruption/disruption_world.hpp"

namespace tenon::testing {
namespace {

constexpr std::string_view new_template = "spec: {template: {metadata: {labels: {version: two}}}}";

class Drift : public ::testing::Test, public DisruptionWorld {
 protected:
  [[nodiscard]] std::string drifted() const { return conditions(api::condition::drifted); }
};

TEST_F(Drift, TheConditionNamesTheFirstDifferenceAndGoesWhenItIsUndone) {
  add_frozen_pool("default");
  edit_pool("default", "spec: {disruption: {budgets: [{nodes: '0'}]}}");
  deploy_on("small", "web", 1, "1");
  const auto after = [&](std::string_view patch) {
    edit_pool("default", patch);
    run_for(5s);
    return drifted().substr(0, drifted().find(':'));
  };
  const auto types_in = [](std::string_view types) {
    return fmt::format(
        "spec: {{template: {{spec: {{requirements: [{{key: {}, operator: In, "
        "values: [{}]}}]}}}}}}",
        api::label::instance_type, types);
  };
  EXPECT_EQ(after(new_template), "NodePoolDrifted");
  EXPECT_EQ(after("spec: {template: {metadata: null}}"), "");
  EXPECT_EQ(after(types_in("medium")), "RequirementsDrifted");
  EXPECT_EQ(after(types_in("small, medium")), "");
  EXPECT_EQ(after("spec: {weight: 5, limits: {cpu: 100}}"), "");

  cloud.drift_by_claim[claims().at(0)->meta.name] = {"AMIDrift", "There is a newer image"};
  run_for(6min);
  EXPECT_EQ(drifted(), "AMIDrift: There is a newer image\n");
  cloud.drift_by_claim.clear();
  cloud.outage = Error{ErrorKind::unreachable, "no route"};
  run_for(6min);
  EXPECT_NE(drifted(), "") << "an error is not the end of drift";
  cloud.outage.reset();

  cloud.sell({offer[1]});
  run_for(6min);
  EXPECT_EQ(drifted(), "") << "the claim is under an hour old";
  run_for(1h);
  EXPECT_TRUE(drifted().starts_with("InstanceTypeNotFound"));
  EXPECT_EQ(cloud.launches, 1);
}

TEST_F(Drift, DriftedNodesAreRepackedWithinTheBudgetAndEachPodMovesOnce) {
  add_frozen_pool("default");
  deploy_on("small", "web", 8, "1500m");
  edit_pool("default", new_template);
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(drifted(), "");
  EXPECT_LT(bill(), 0.8);
  EXPECT_EQ(evictions, 8);
  EXPECT_EQ(running("web"), 8);
  EXPECT_EQ(most_disrupted["default"], 1);
}

TEST_F(Drift, OnlyATerminationGracePeriodOverridesDoNotDisrupt) {
  for (const bool has_deadline : {false, true}) {
    DisruptionWorld world;
    world.add_frozen_pool("default", has_deadline ? "{terminationGracePeriod: 5m}" : "{}");
    world.deploy_on("small", "web", 2, "1");
    const api::PodPtr pod = world.pods("web").at(0);
    world.annotate(*pod, "'true'");
    world.edit_pool("default", new_template);
    world.run_for(4min);
    EXPECT_NE(world.cluster.pods.find(pod->meta.key()), nullptr);
    ASSERT_TRUE(world.comes_to_rest());
    EXPECT_EQ(world.conditions(api::condition::drifted).empty(), has_deadline);
    EXPECT_EQ(world.running("web"), 2);
  }
}

TEST_F(Drift, APodThatIsNotReadyHoldsNoNodeIfItsBudgetAlwaysAllowsThat) {
  add_frozen_pool("default");
  deploy_on("small", "web", 1, "1");
  protect("web", 0);
  api.patch(api::Pod::kind, pods("web").at(0)->meta.key(),
            yaml("status: {conditions: [{type: Ready, status: 'False'}]}"));
  edit_pool("default", new_template);
  run_for(3min);
  EXPECT_EQ(cloud.launches, 1);
  api.patch(api::PodDisruptionBudget::kind, {"default", "web"},
            yaml("spec: {unhealthyPodEvictionPolicy: AlwaysAllow}"));
  EXPECT_TRUE(run_until([&] { return cloud.launches == 2; }));
}

TEST_F(Drift, PodsThatWaitForTheBudgetAreNotSentToANodeThatHasDriftedSince) {
  add_frozen_pool("default");
  deploy_on("large", "host", 1, "6");
  deploy_on("small", "filler", 1, "2");
  deploy_on("small", "web", 1, "1");
  deploy_on("large", "sick", 1, "8");
  scale("filler", 0);
  const api::ObjectKey sick{"", pods("sick").at(0)->node_name};
  api.patch(api::Node::kind, sick, yaml("status: {conditions: [{type: Ready, status: 'False'}]}"));
  const auto claim_under = [&](std::string_view workload) {
    return cluster.claim_of(*cluster.nodes.named(pods(workload).at(0)->node_name))->meta.name;
  };
  annotate(*pods("host").at(0), "'true'");
  cloud.drift_by_claim[claim_under("web")] = {"AMIDrift", "There is a newer image"};
  run_for(8min);
  cloud.drift_by_claim[claim_under("host")] = {"AMIDrift", "There is a newer image"};
  run_for(8min);
  api.patch(api::Node::kind, sick, yaml("status: {conditions: [{type: Ready, status: 'True'}]}"));
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(evictions, 1);
  EXPECT_NE(claim_under("web"), claim_under("host"));
}

TEST_F(Drift, DriftThatKeepsFailingInOnePoolDoesNotHoldUpAnother) {
  for (const char* pool : {"broken", "sound"}) {
    add_frozen_pool(pool);
    deploy_on("small", pool, 3, "2", "1Gi",
              fmt::format("spec: {{nodeSelector: {{karpenter.sh/nodepool: {}}}}}", pool));
  }
  api.intercept = [others = api.intercept](const HttpRequest& request) {
    return request.method == "POST" && request.url.contains("/nodeclaims") &&
                   request.body.contains("\"broken-")
               ? ApiServer::refuse(403, "Forbidden", "a webhook says no")
               : others(request);
  };
  edit_pool("broken", new_template);
  run_for(30s);
  edit_pool("sound", new_template);
  run_for(4min);
  for (const api::ClaimPtr& claim : claims()) {
    EXPECT_EQ(claim->is(api::condition::drifted), claim->pool_name() == "broken");
  }
  EXPECT_EQ(evictions, 3);
}

TEST_F(Drift, RoomIsMadeForANewDaemonSetWithinTheBudget) {
  add_frozen_pool("default");
  deploy_on("small", "web", 4, "1");
  const json::Object spec = yaml("containers: [{name: main, resources: {requests: {cpu: 500m}}}]");
  json::Object daemon_set = yaml("metadata: {namespace: default, name: logs}");
  daemon_set["spec"] = json::Object{{"template", json::Object{{"spec", spec}}}};
  api.create(api::DaemonSet::kind, daemon_set);
  run_for(1s);
  deploy(
      "logs", 2, "500m", "0",
      fmt::format("{{metadata: {{ownerReferences: [{{apiVersion: apps/v1, kind: DaemonSet, name: "
                  "logs, uid: '{}'}}]}}, spec: {{nodeSelector: {{its: own-node}}}}}}",
                  cluster.daemon_sets.find({"default", "logs"})->meta.uid));
  ASSERT_TRUE(run_until([&] { return drifted().starts_with("DaemonSetDoesNotFit"); }, 2min));
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(running("web"), 4);
  EXPECT_EQ(most_disrupted["default"], 1);
  for (const control::NodePtr& node : nodes()) {
    EXPECT_GE(node->allocatable.get("cpu"),
              500 + 1000 * std::ssize(cluster.pods_on(node->meta.name)));
  }
}

class Repair : public Drift {
 protected:
  void fleet(bool gate, int sick) {
    settings.node_repair = gate;
    start();
    add_frozen_pool("default");
    edit_pool("default", "spec: {disruption: {budgets: [{nodes: '0'}]}}");
    deploy_on("small", "web", 5, "2", "1Gi",
              "metadata: {annotations: {karpenter.sh/do-not-disrupt: 'true'}}");
    for (const control::NodePtr& node : nodes() | std::views::take(sick)) sicken(*node, loop.now());
  }

  void sicken(const api::Node& node, std::optional<Time> since) {
    const std::string time = since ? fmt::format("'{}'", format_time(*since)) : "null";
    api.patch(api::Node::kind, node.meta.key(),
              yaml(fmt::format("status: {{conditions: [{{type: Ready, status: 'False', "
                               "lastTransitionTime: {}}}]}}",
                               time)));
  }
};

TEST_F(Repair, ReplacesANodeOnceItsTolerationIsOverWhateverBudgetsAndPodsSay) {
  fleet(true, 1);
  run_for(29min);
  EXPECT_EQ(cloud.launches, 5);
  run_for(5min);
  EXPECT_EQ(nodes().size(), 5);
  EXPECT_TRUE(std::ranges::all_of(nodes(), &api::Node::ready));
  EXPECT_EQ(running("web"), 5);
}

TEST_F(Repair, LeavesNoDeadlineOnAClaimThatItCouldNotDelete) {
  fleet(true, 1);
  api.intercept = [others = api.intercept](const HttpRequest& request) {
    return request.method == "DELETE" ? ApiServer::refuse(500, "InternalError", "etcd is away")
                                      : others(request);
  };
  run_for(35min);
  for (const api::ClaimPtr& claim : claims()) {
    EXPECT_FALSE(claim->meta.annotations.contains(api::annotation::termination_time));
  }
}

TEST_F(Repair, BelievesAConditionThatIsOlderThanItsNode) {
  fleet(true, 0);
  sicken(*nodes().front(), loop.now() - 2h);
  run_for(5min);
  EXPECT_EQ(cloud.launches, 6);
  EXPECT_TRUE(std::ranges::all_of(nodes(), &api::Node::ready));
}

TEST_F(Repair, CountsFromTheNodesCreationIfTheConditionHasNoTime) {
  fleet(true, 0);
  sicken(*nodes().front(), std::nullopt);
  run_for(5min);
  EXPECT_EQ(cloud.launches, 5);
  run_for(30min);
  EXPECT_EQ(cloud.launches, 6);
}

TEST_F(Repair, DoesNotBelieveTheClockOfANodeThatIsStarting) {
  settings.node_repair = true;
  start();
  add_frozen_pool("default", "{startupTaints: [{key: warming-up, effect: NoSchedule}]}");
  deploy("web", 1);
  ASSERT_TRUE(run_until([&] { return !nodes().empty() && nodes().front()->registered(); }));
  sicken(*nodes().front(), loop.now() - 2h);
  run_for(25min);
  EXPECT_EQ(events("NodeRepair"), "");
  run_for(10min);
  EXPECT_NE(events("NodeRepair"), "");
}

TEST_F(Repair, StopsWhenMoreThanAFifthOfAPoolIsUnhealthy) {
  fleet(true, 2);
  run_for(40min);
  EXPECT_EQ(cloud.launches, 5);
  EXPECT_TRUE(events("NodeRepairBlocked").contains("2 of the pool's 5 nodes are unhealthy"));
}

TEST_F(Repair, NeedsItsGate) {
  fleet(false, 1);
  run_for(40min);
  EXPECT_EQ(cloud.launches, 5);
}

}  // namespace
}  // namespace tenon::testing
