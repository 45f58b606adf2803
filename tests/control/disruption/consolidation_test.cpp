#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "api/keys.hpp"
#include "tests/control/disruption/disruption_world.hpp"

namespace tenon::testing {
namespace {

constexpr std::string_view steering_key = "tenon.sh/steering";

class Consolidation : public ::testing::Test, public DisruptionWorld {
 protected:
  // One `large` node with two pods that a `small` one would hold.
  void oversized_node() {
    add_frozen_pool("default");
    deploy_on("large", "web", 2, "1");
  }
  // Nodes of 8 CPUs, each with `left` pods of 1 CPU.
  void thinned_fleet(int node_count, int left) {
    add_frozen_pool("default");
    deploy_on("large", "web", 8 * node_count, "1");
    std::map<std::string, int> kept;
    for (const api::PodPtr& pod : pods("web")) {
      if (++kept[pod->node_name] > left) api.remove(api::Pod::kind, pod->meta.key(), 0);
    }
    scale("web", left * node_count);
  }
  void expect_untouched(const Names& before) {
    EXPECT_EQ(types(), before);
    EXPECT_EQ(evictions, 0);
    EXPECT_EQ(tainted(api::taint::disrupted) + tainted(steering_key), 0);
    EXPECT_EQ(conditions(api::condition::disruption_reason), "");
  }
  bool until_tainted() {
    return run_until([&] { return tainted(api::taint::disrupted) > 0; });
  }
};

TEST_F(Consolidation, ALargeAndATinyNodeBecomeTwoMediumOnes) {
  offer = {
      {"t3a.micro", 2, 1, 0.0094}, {"t3a.medium", 2, 4, 0.0376}, {"t3a.xlarge", 4, 16, 0.1504}};
  add_frozen_pool("default");
  deploy_on("t3a.xlarge", "api", 2, "1700m", "3Gi");
  deploy_on("t3a.micro", "agent", 1, "700m", "500Mi");
  // The agent's node is launched while it is too big for the first, and then it shrinks.
  deploy("agent", 1, "300m", "500Mi");
  const std::string tiny = pods("agent").at(0)->meta.name;
  api.patch(
      api::Pod::kind, {"default", tiny},
      yaml(
          "spec: {containers: [{name: main, resources: {requests: {cpu: 300m, memory: 500Mi}}}]}"));
  ASSERT_EQ(types(), (Names{"t3a.micro", "t3a.xlarge"}));
  allow();
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(types(), (Names{"t3a.medium", "t3a.medium"}));
  EXPECT_EQ(evictions, 3);
}

TEST_F(Consolidation, TwoMemoryBoundNodesMergePastOneThatCannot) {
  offer = {{"c5a.xlarge", 4, 8, 0.154}, {"m6a.xlarge", 4, 16, 0.1728}, {"p3.2xlarge", 8, 61, 3.06}};
  add_frozen_pool("default");
  deploy_on("c5a.xlarge", "cache", 2, "1", "7Gi");
  deploy_on("p3.2xlarge", "model", 1, "1", "60Gi");
  allow();
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(types(), (Names{"m6a.xlarge", "p3.2xlarge"}));
  EXPECT_EQ(evictions, 2);
  EXPECT_EQ(most_disrupted["default"], 1) << "the default budget holds, and still they merge";
  EXPECT_EQ(cloud.launches, 4);
}

TEST_F(Consolidation, NodesMergeWithOtherPoolsNodesBetweenThemInAnyOrder) {
  const struct {
    const char* name;
    int replicas;
    const char* cpu;
    const char* memory;
    const char* pool;
  } apps[] = {{"first", 1, "2", "30Gi", "m"},
              {"other", 1, "7", "30Gi", "a"},
              {"another", 2, "4", "1Gi", "z"},
              {"second", 3, "1", "10Gi", "m"}};
  std::vector order{0, 1, 2, 3};
  do {
    SCOPED_TRACE(fmt::to_string(order));
    DisruptionWorld world;
    world.offer = {{"m7g.2xlarge", 8, 32, 0.3264}, {"r7g.2xlarge", 8, 64, 0.4284}};
    for (const char* pool : {"a", "m", "z"}) world.add_frozen_pool(pool);
    for (const int at : order) {
      const auto& app = apps[at];
      world.deploy_on(
          "m7g.2xlarge", app.name, app.replicas, app.cpu, app.memory,
          fmt::format("spec: {{nodeSelector: {{karpenter.sh/nodepool: {}}}}}", app.pool));
    }
    for (const char* pool : {"a", "m", "z"}) world.allow(pool);
    ASSERT_TRUE(world.comes_to_rest());
    EXPECT_EQ(world.types(), (Names{"m7g.2xlarge", "m7g.2xlarge", "r7g.2xlarge"}));
    EXPECT_EQ(world.evictions, 4);
  } while (std::ranges::next_permutation(order).found);
}

TEST_F(Consolidation, APodThatCanNeverBeScheduledBlocksNoMerge) {
  thinned_fleet(2, 4);
  deploy("huge", 1, "100");
  allow();
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(types(), Names{"large"});
  EXPECT_EQ(running("web"), 8);
}

TEST_F(Consolidation, ReplicasThatWouldRatherBeApartButAreNotMoveTogether) {
  add_frozen_pool("default");
  deploy_on("large", "first", 1, "1");
  deploy("web", 9, "200m", "100Mi", R"(
    spec:
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}})");
  scale("first", 0);
  allow();
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(types(), Names{"small"});
  EXPECT_EQ(running("web"), 9);
}

TEST_F(Consolidation, EachPodMovesOnceAndOnlyFromNodesThatGo) {
  thinned_fleet(12, 4);
  allow();
  ASSERT_TRUE(run_until([&] { return claims().size() == 6; }, 3min));
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(types(), Names(6, "large"));
  EXPECT_EQ(evictions, 24);
  EXPECT_EQ(cloud.launches, 12);
  EXPECT_EQ(most_disrupted["default"], 2);
  EXPECT_EQ(tainted(steering_key), 0);
}

TEST_F(Consolidation, ConvergesWithSteeringOff) {
  settings.steering = false;
  start();
  thinned_fleet(8, 4);
  allow();
  ASSERT_TRUE(comes_to_rest());
  EXPECT_LE(bill(), 4 * 0.37 * 1.05);
  EXPECT_EQ(running("web"), 32);
}

TEST_F(Consolidation, SaysWhatItDoesAndEvictsOnlyOnceTheReplacementIsReady) {
  oversized_node();
  const std::string old = claims().at(0)->meta.name;
  cloud.boot_time = 3min;
  allow();
  ASSERT_TRUE(run_until([&] { return evictions > 0; }));
  ASSERT_EQ(claims().size(), 2);
  for (const api::ClaimPtr& claim : claims()) EXPECT_TRUE(claim->is(api::condition::initialized));
  const std::string said = events("DisruptionTerminating");
  EXPECT_TRUE(said.contains("Underutilized: removes " + old + " (large), launches default-"))
      << said;
  EXPECT_TRUE(said.contains("(small), moves 2 pods, saves $0.2700 an hour")) << said;
}

TEST_F(Consolidation, ADoNotDisruptPodThatBindsJustBeforeTheTaintCallsItOff) {
  for (const int pods_left : {2, 0}) {
    SCOPED_TRACE(pods_left);
    DisruptionWorld world;
    world.add_frozen_pool("default");
    world.deploy_on("large", "web", 2, "1");
    world.scale("web", pods_left);
    const std::string node = world.nodes().at(0)->meta.name;
    world.cluster.nodes.on_change([&](const control::NodePtr&, const control::NodePtr& after) {
      // The watch shows the pod only after the taint has landed.
      if (after && has_taint(after->taints, api::disrupted_taint()) && world.pods("job").empty()) {
        world.deploy("job", 1, "1", "1Gi",
                     fmt::format("{{metadata: {{annotations: {{karpenter.sh/do-not-disrupt: "
                                 "'true'}}}}, spec: {{nodeName: {}}}}}",
                                 node));
      }
    });
    world.allow();
    ASSERT_TRUE(world.comes_to_rest());
    EXPECT_EQ(world.types(), Names{"large"});
    EXPECT_EQ(world.evictions, 0);
    EXPECT_EQ(world.tainted(api::taint::disrupted), 0);
    EXPECT_TRUE(
        world.events("DisruptionCalledOff").contains("default/job-0001 has the annotation"));
  }
}

TEST_F(Consolidation, WhenTheCheaperNodeCannotBeHadNothingIsEvictedAndRetriesBackOff) {
  oversized_node();
  cloud.launch_failure = Error{ErrorKind::no_capacity, "sold out"};
  std::vector<Instant> tries;
  cluster.claims.on_change([&](const api::ClaimPtr& before, const api::ClaimPtr&) {
    if (!before) tries.push_back(loop.steady());
  });
  allow();
  run_for(30min);
  expect_untouched({"large"});
  ASSERT_EQ(tries.size(), 5);
  EXPECT_GT(tries[4] - tries[3], 4 * (tries[1] - tries[0]));
  EXPECT_TRUE(conditions("Retained").starts_with("BackingOff"));

  cloud.launch_failure.reset();
  EXPECT_TRUE(run_until([&] { return types() == Names{"small"}; }));
}

TEST_F(Consolidation, AReplacementNeverFallsBackToATypeThatSavesNothing) {
  oversized_node();
  for (const char* type : {"small", "medium"}) cloud.sell_out(type);
  allow();
  ASSERT_TRUE(comes_to_rest());
  expect_untouched({"large"});
  EXPECT_EQ(cloud.launches, 1);
}

TEST_F(Consolidation, RollsBackWhenTheReplacementNeverJoins) {
  oversized_node();
  cloud.joins = false;
  allow();
  ASSERT_TRUE(until_tainted());
  ASSERT_TRUE(run_until([&] { return tainted(api::taint::disrupted) == 0; }, 11min));
  EXPECT_EQ(evictions, 0);
  EXPECT_TRUE(events("DisruptionCalledOff").contains("was not ready within 10m"));
}

TEST_F(Consolidation, ARestartInTheMiddleLiftsTheMarksAndStillEndsWell) {
  oversized_node();
  allow();
  ASSERT_TRUE(run_until([&] { return cloud.launches == 2; }));
  start();
  ASSERT_TRUE(run_until([&] { return tainted(api::taint::disrupted) == 0; }, 10s));
  EXPECT_EQ(evictions, 0);
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(types(), Names{"small"});
  EXPECT_EQ(evictions, 2);
  EXPECT_EQ(cloud.launches, 2);
}

TEST_F(Consolidation, ANewLeaderIsCalmAtFirstButLaunchesForPendingPods) {
  oversized_node();
  crash();
  allow();
  start();
  deploy("urgent", 1, "8");
  ASSERT_TRUE(run_until([&] { return cloud.launches == 2; }, 3s));
  run_for(settings.calm_period - 5s);
  EXPECT_EQ(most_disrupted["default"], 0);
  EXPECT_TRUE(run_until([&] { return evictions == 2; }, 3min));
}

TEST_F(Consolidation, ABalancedPoolShowsItsScores) {
  oversized_node();
  allow("default", "consolidationPolicy: Balanced");
  ASSERT_TRUE(run_until([&] { return types() == Names{"small"}; }));
  EXPECT_TRUE(events("ConsolidationCandidate").contains("saves $0.2700 an hour"));
  EXPECT_TRUE(events("ConsolidationApproved").starts_with("Scores 0.73."));
  EXPECT_TRUE(metrics().contains(R"(karpenter_consolidation_moves_total{decision="approved",)"
                                 R"(nodepool="default",policy="Balanced"} 1)"));
  EXPECT_TRUE(metrics().contains(R"(decisions_by_nodepool_total{consolidation_type="single",)"
                                 R"(decision="replace",nodepool="default",)"));
}

TEST_F(Consolidation, RemovesNothingWhileTheCloudIsAway) {
  thinned_fleet(2, 4);
  cloud.outage = Error{ErrorKind::unreachable, "no route"};
  allow();
  run_for(10min);
  expect_untouched({"large", "large"});
  cloud.outage.reset();
  EXPECT_TRUE(run_until([&] { return claims().size() == 1; }, 30min));
}

TEST_F(Consolidation, PodsThatComeStraightBackKeepTheirNodes) {
  thinned_fleet(2, 4);
  run_for(1s);
  allow();
  run_for(40s);
  scale("web", 16);
  ASSERT_TRUE(comes_to_rest());
  expect_untouched({"large", "large"});
  EXPECT_EQ(cloud.launches, 2);
}

TEST_F(Consolidation, PodsThatWereJustMovedAreLeftInPeace) {
  oversized_node();
  allow();
  ASSERT_TRUE(run_until([&] { return types() == Names{"small"}; }));
  offer.push_back({"bargain", 2, 8, 0.05});
  cloud.sell(offer);
  run_for(8min);
  EXPECT_EQ(evictions, 2);
  EXPECT_TRUE(conditions("Retained").starts_with("RecentlyMoved"));
  EXPECT_TRUE(run_until([&] { return types() == Names{"bargain"}; }));
}

TEST_F(Consolidation, ANodeThatStaysSaysWhyAndGoesOnceThatEnds) {
  using Act = std::function<void(DisruptionWorld&)>;
  const auto edit = [](const char* patch) -> Act {
    return [=](DisruptionWorld& world) { world.edit_pool("default", patch); };
  };
  const auto protect = [](const char* value) -> Act {
    return [=](DisruptionWorld& world) { world.annotate(*world.pods("web").at(0), value); };
  };
  const auto protect_node = [](const char* value) -> Act {
    return [=](DisruptionWorld& world) {
      world.api.patch(
          api::Node::kind, world.nodes().at(0)->meta.key(),
          yaml(fmt::format("metadata: {{annotations: {{karpenter.sh/do-not-disrupt: {}}}}}",
                           value)));
    };
  };
  const Act wait = [](DisruptionWorld&) {};
  const struct {
    const char* says;
    Act block;
    Act unblock;
    const char* blocker = nullptr;
  } cases[] = {
      {"DoNotDisrupt: pod default/web-0001 has the annotation", protect("'true'"), protect("null"),
       "annotation"},
      {"DoNotDisrupt: pod default/web-0001 has the annotation", protect("8m"), wait, "annotation"},
      {"DoNotDisrupt: the node has the annotation", protect_node("'true'"), protect_node("null"),
       "annotation"},
      {"PodDisruptionBudget: PodDisruptionBudget default/web can never allow",
       [](DisruptionWorld& world) { world.protect("web", 0); },
       [](DisruptionWorld& world) { world.protect("web", 1); }, "pdb"},
      {"is under two PodDisruptionBudgets, one and two",
       [](DisruptionWorld& world) {
         for (const char* name : {"one", "two"}) world.protect("web", 1, name);
       },
       nullptr, "pdb"},
      {"Budget: the budgets of NodePool default allow no disruption for Underutilized",
       edit("spec: {disruption: {budgets: [{nodes: '0', schedule: '0 0 * * *', duration: 8m}]}}"),
       wait, "budget"},
      {"Budget:",
       edit("spec: {disruption: {budgets: [{nodes: '5', schedule: soon, duration: 1h}]}}"),
       edit("spec: {disruption: {budgets: []}}"), "budget"},
      {"Policy: it has pods, and consolidationPolicy is WhenEmpty",
       edit("spec: {disruption: {consolidationPolicy: WhenEmpty}}"),
       edit("spec: {disruption: {consolidationPolicy: Balanced}}")},
      {"Needed: moving its pods would save $0.2700 an hour, and the pool's minimum is $0.2970",
       edit("metadata: {annotations: {tenon.sh/min-saving: 80%}}"),
       edit("metadata: {annotations: {tenon.sh/min-saving: 70%}}")},
      {"the pool's minimum is $0.4370",
       edit("metadata: {annotations: {tenon.sh/min-saving-per-pod: '0.2'}}"),
       edit("metadata: {annotations: null}")},
      {"annotation tenon.sh/min-saving is \"lots\"; make it a percentage",
       edit("metadata: {annotations: {tenon.sh/min-saving: lots}}"),
       edit("metadata: {annotations: null}")},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.says);
    DisruptionWorld world;
    world.add_frozen_pool("default");
    world.deploy_on("large", "web", 2, "1");
    c.block(world);
    world.allow();
    world.run_for(3min);
    EXPECT_EQ(world.cloud.launches, 1);
    EXPECT_TRUE(world.conditions("Retained").contains(c.says)) << world.conditions("Retained");
    if (c.blocker != nullptr) {
      EXPECT_TRUE(world.metrics().contains(
          fmt::format(R"(tenon_disruption_blocked_saving{{blocker="{}",nodepool="default"}} 0.27)",
                      c.blocker)));
    }
    if (!c.unblock) continue;
    c.unblock(world);
    EXPECT_TRUE(world.run_until([&] { return world.types() == Names{"small"}; }));
  }
}

TEST_F(Consolidation, InsideAClosedWindowTheBudgetMetricIsZeroForEachReasonItCovers) {
  oversized_node();
  allow("default",
        "budgets: [{nodes: '3'}, {nodes: '0', schedule: '@daily', duration: 10m, "
        "reasons: [Drifted, Underutilized]}]");
  const auto allowed = [&](std::string_view reason, int nodes) {
    return metrics().contains(fmt::format(
        "karpenter_nodepools_allowed_disruptions{{nodepool=\"default\",reason=\"{}\"}} {}\n",
        reason, nodes));
  };
  run_for(1min);
  EXPECT_TRUE(allowed("Drifted", 0) && allowed("Underutilized", 0) && allowed("Empty", 3));
  run_for(10min);
  EXPECT_TRUE(allowed("Drifted", 3) && allowed("Underutilized", 3));
}

TEST_F(Consolidation, ABudgetThatCannotBeReadShowsOnThePool) {
  oversized_node();
  allow("default", "budgets: [{nodes: '5', schedule: soon, duration: 1h}]");
  run_for(5s);
  const api::PoolPtr pool = cluster.pools.named("default");
  const api::Condition* const found = find_condition(pool->conditions, "BudgetsValid");
  ASSERT_NE(found, nullptr);
  EXPECT_EQ(found->reason, "InvalidBudget");
  EXPECT_TRUE(found->message.contains("soon")) << found->message;
}

TEST_F(Consolidation, ABudgetThatASickNodeUsesUpIsTheRecordedReason) {
  oversized_node();
  deploy_on("large", "sick", 1, "8");
  api.patch(api::Node::kind, {"", pods("sick").at(0)->node_name},
            yaml("status: {conditions: [{type: Ready, status: 'False'}]}"));
  allow();
  run_for(3min);
  EXPECT_EQ(evictions, 0);
  EXPECT_TRUE(conditions("Retained").contains("Budget: its pool's budget is used up"));
  EXPECT_TRUE(metrics().contains(R"(blocked_saving{blocker="budget",nodepool="default"} 0.27)"));
}

TEST_F(Consolidation, ExportsTheFleetsCostAndItsBound) {
  oversized_node();
  run_for(1min);
  EXPECT_TRUE(metrics().contains("\ntenon_fleet_cost 0.37"));
  EXPECT_TRUE(metrics().contains("\ntenon_fleet_cost_lower_bound 0.1\n"));
}

TEST_F(Consolidation, ABudgetOfZeroForEmptyNodesIsNotGotRound) {
  oversized_node();
  scale("web", 0);
  allow("default", "budgets: [{nodes: '0', reasons: [Empty]}]");
  ASSERT_TRUE(comes_to_rest());
  expect_untouched({"large"});
}

class SlowScheduler : public Consolidation {
 protected:
  // The pods of another pool have their nodes, and land at this pace.
  void queue_pods(Duration pace) {
    add_frozen_pool("batch");
    deploy("jobs", 280, "100m", "100Mi", "spec: {nodeSelector: {karpenter.sh/nodepool: batch}}");
    time_to_bind = pace;
    ASSERT_TRUE(run_until([&] { return running("jobs") >= 2; }, 1h));
  }
};

TEST_F(SlowScheduler, NoPodIsEvictedIntoALongQueue) {
  oversized_node();
  queue_pods(2s);
  allow();
  ASSERT_TRUE(run_until([&] { return running("jobs") >= 75; }));
  EXPECT_EQ(evictions, 0);
  time_to_bind = 0s;
  ASSERT_TRUE(run_until([&] { return evictions == 2; }));
}

TEST_F(SlowScheduler, ADriftDoesNotWaitForTheQueue) {
  oversized_node();
  queue_pods(2s);
  edit_pool("default", "spec: {template: {metadata: {labels: {edition: two}}}}");
  ASSERT_TRUE(run_until([&] { return evictions == 2; }));
  EXPECT_LT(running("jobs"), 75);
}

TEST_F(Consolidation, AnIdleClusterIsNotSearchedOrWrittenTo) {
  thinned_fleet(2, 8);
  allow();
  run_for(10min);
  const auto searches = [&] {
    const std::string all = metrics();
    const std::size_t at = all.find("tenon_disruption_search_duration_seconds_count");
    return all.substr(at, all.find('\n', at) - at);
  };
  const std::string before = searches();
  api.requests.clear();
  run_for(30min);
  EXPECT_EQ(searches(), before);
  for (const std::string& request : api.requests)
    EXPECT_TRUE(request.starts_with("GET")) << request;
}

}  // namespace
}  // namespace tenon::testing
