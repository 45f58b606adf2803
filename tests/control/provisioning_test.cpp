#include <gtest/gtest.h>

#include "api/keys.hpp"
#include "control/provision/batcher.hpp"
#include "control/provision/default_spread.hpp"
#include "tests/support/world.hpp"

namespace tenon::testing {
namespace {

using Types = std::vector<std::string>;

class Provisioning : public ::testing::Test, public World {
 protected:
  Provisioning() { start(); }

  [[nodiscard]] api::Condition pool_condition(std::string_view pool, std::string_view type) const {
    const auto* const found = find_condition(cluster.pools.named(pool)->conditions, type);
    return found == nullptr ? api::Condition{} : *found;
  }
};

TEST_F(Provisioning, PendingPodsGetTheCheapestNodeThatHoldsThem) {
  add_pool("default", "template: {metadata: {labels: {team: a}, annotations: {note: b}}}");
  deploy("web", 3);
  ASSERT_TRUE(run_until([&] { return running("web") == 3; }));
  run_for(1s);

  ASSERT_EQ(types(), Types{"medium"});
  const api::ClaimPtr claim = claims().front();
  EXPECT_TRUE(is_ready(claim->meta, claim->conditions));
  EXPECT_EQ(claim->meta.owner("NodePool")->name, "default");
  const control::NodePtr node = nodes().front();
  EXPECT_EQ(claim->node_name, node->meta.name);
  EXPECT_TRUE(node->registered() && node->initialized() && node->taints.empty());
  EXPECT_EQ(api::value_of(node->meta.labels, "team"), "a");
  EXPECT_EQ(api::value_of(node->meta.annotations, "note"), "b");
  EXPECT_EQ(node->meta.owner("NodeClaim")->uid, claim->meta.uid);

  run_for(2s);
  EXPECT_EQ(cluster.pools.named("default")->status_nodes, 1);
  EXPECT_EQ(cluster.pools.named("default")->status_resources.get("cpu"), 4000);
  EXPECT_TRUE(metrics().contains("karpenter_nodepools_cost_total{nodepool=\"default\"} 0.19"));
}

TEST_F(Provisioning, ASlowBootCausesNoSecondLaunchEvenAcrossARestart) {
  cloud.boot_time = 10min;
  add_pool("default");
  deploy("web", 4);
  run_for(5min);
  start();
  ASSERT_TRUE(run_until([&] { return running("web") == 4; }));
  EXPECT_EQ(cloud.launches, 1);
}

TEST_F(Provisioning, LaterPodsUseTheRoomOnANodeThatIsOnItsWay) {
  add_pool("default");
  deploy("web", 3);
  run_for(5s);
  scale("web", 4);
  ASSERT_TRUE(run_until([&] { return running("web") == 4; }));
  EXPECT_EQ(cloud.launches, 1);
}

TEST_F(Provisioning, AWatchThatLagsCausesNoSecondLaunch) {
  add_pool("default");
  deploy("web", 2);
  ASSERT_TRUE(run_until([&] { return !pods("web").empty() && pods("web").back()->unschedulable; }));
  api.hold_watches(true);
  run_for(1min);
  EXPECT_EQ(api.list(api::NodeClaim::kind).size(), 1U);
  api.hold_watches(false);
}

TEST_F(Provisioning, AClaimThatCannotLaunchHoldsUpNoOtherPod) {
  cloud.launch_failure = Error{ErrorKind::denied, "not allowed", "Unauthorized"};
  add_pool("default");
  deploy("first", 2);
  run_for(30s);
  deploy("second", 4);
  run_for(30s);

  ASSERT_EQ(claims().size(), 2U);
  const api::Condition launched = *find_condition(claims().front()->conditions, "Launched");
  EXPECT_EQ(launched.reason, "Unauthorized");
  EXPECT_EQ(launched.message, "not allowed");
  cloud.launch_failure.reset();
  EXPECT_TRUE(run_until([&] { return running("first") + running("second") == 6; }));
  EXPECT_EQ(cloud.launches, 2);
}

TEST_F(Provisioning, ALimitHoldsAndThePodsLeftOverAreToldSo) {
  add_pool("default", "limits: {cpu: 10}");
  deploy("web", 14);
  run_for(3min);
  EXPECT_EQ(running("web"), 10);
  EXPECT_EQ(cluster.pools.named("default")->status_resources.get("cpu"), 10'000);
  EXPECT_TRUE(events("FailedScheduling").contains("limit")) << events("FailedScheduling");
}

TEST_F(Provisioning, ASoldOutHeavierPoolGivesWayToTheNext) {
  add_pool("heavy", R"({weight: 10, template: {spec: {requirements:
      [{key: node.kubernetes.io/instance-type, operator: In, values: [large]}]}}})");
  add_pool("light");
  cloud.sell_out("large");
  deploy("web", 1);
  ASSERT_TRUE(run_until([&] { return running("web") == 1; }, 26s));
  EXPECT_EQ(claims().front()->pool_name(), "light");
  EXPECT_FALSE(events("InsufficientCapacityError").empty());
}

TEST_F(Provisioning, ALaunchThatIsRefusedForNoVisibleReasonIsRetriedSlowly) {
  cloud.launch_failure = Error{ErrorKind::no_capacity, "nothing fits", ""};
  add_pool("default");
  deploy("web", 1);
  run_for(2min);
  EXPECT_LE(std::ranges::count(api.requests, "POST /apis/karpenter.sh/v1/nodeclaims"), 13);
}

TEST_F(Provisioning, APoolWhoseNodesNeverJoinIsPausedAndTheNextIsServed) {
  add_pool("heavy", "weight: 10");
  add_pool("light");
  cloud.joins = false;
  deploy("web", 1);
  ASSERT_TRUE(run_until([&] { return cloud.launches == 2; }, 16min));
  cloud.joins = true;

  ASSERT_TRUE(run_until([&] { return running("web") == 1; }, 16min));
  EXPECT_EQ(cloud.launches, 3);
  ASSERT_EQ(claims().size(), 1U);
  EXPECT_EQ(claims().front()->pool_name(), "light");
  EXPECT_EQ(pool_condition("heavy", "NodeRegistrationHealthy").reason, "RegistrationFailed");
  EXPECT_EQ(pool_condition("light", "NodeRegistrationHealthy").status, api::Status::yes);
}

TEST_F(Provisioning, APoolThatIsNotReadySaysWhyAndSoDoItsPods) {
  add_pool("lost", "template: {spec: {nodeClassRef: {name: nope}}}");
  add_pool("wrong",
           "template: {spec: {taints: [{key: a, effect: NoSchedule}], startupTaints: [{key: a, "
           "effect: NoSchedule}]}}");
  add_pool("foreign", "template: {spec: {nodeClassRef: {kind: OtherClass}}}");
  deploy("web", 1);
  run_for(1min);

  EXPECT_TRUE(claims().empty());
  EXPECT_EQ(pool_condition("lost", "NodeClassReady").message,
            "EC2NodeClass nope does not exist; create it, or use one of: default");
  EXPECT_EQ(pool_condition("lost", "Ready").status, api::Status::no);
  EXPECT_EQ(pool_condition("wrong", "ValidationSucceeded").reason, "NodePoolValidationFailed");
  EXPECT_TRUE(cluster.pools.named("foreign")->conditions.empty());
  EXPECT_TRUE(events("FailedScheduling").contains("NodePool lost is not ready: EC2NodeClass nope"));
}

TEST_F(Provisioning, ClaimsOfAnotherHashVersionAreStampedAndOursNever) {
  add_pool("default");
  deploy("web", 2, "7");
  ASSERT_TRUE(run_until([&] { return running("web") == 2; }));
  crash();
  const auto stamp = [&](const api::Kind& kind, const std::string& name, std::string_view version) {
    api.patch(kind, {"", name},
              yaml(fmt::format("metadata: {{annotations: {{karpenter.sh/nodepool-hash: old, "
                               "karpenter.sh/nodepool-hash-version: {}}}}}",
                               version)));
  };
  stamp(api::NodePool::kind, "default", "v2");
  stamp(api::NodeClaim::kind, claims()[0]->meta.name, "v2");
  stamp(api::NodeClaim::kind, claims()[1]->meta.name, "v3");
  start();
  run_for(1s);

  const auto hash_of = [](const auto& object) {
    return api::value_of(object->meta.annotations, api::annotation::pool_hash);
  };
  EXPECT_EQ(hash_of(cluster.pools.named("default")), "6821555240594823858");
  EXPECT_EQ(hash_of(claims()[0]), "6821555240594823858");
  EXPECT_EQ(hash_of(claims()[1]), "old");
}

TEST_F(Provisioning, DefaultSpreadAppliesToPodsThatSomethingSelects) {
  settings.default_spread = control::read_scheduler_config(R"(
    podTopologySpread:
      defaultConstraints:
        - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule})")
                                .value();
  start();
  cloud.boot_time = 10min;
  add_pool("default");
  deploy("loose", 3, "100m");
  run_for(15s);
  EXPECT_EQ(claims().size(), 1U);

  api.create({"v1", "Service", "services"},
             yaml("{metadata: {namespace: default, name: web}, spec: {selector: {app: web}}}"));
  deploy("web", 3, "100m");
  run_for(15s);
  std::set<std::string> zones;
  for (const api::ClaimPtr& claim : claims())
    zones.emplace(api::value_of(claim->meta.labels, api::label::zone));
  EXPECT_EQ(zones.size(), 3U);
  EXPECT_EQ(control::read_scheduler_config("profiles: []").error().message,
            "profiles: only podTopologySpread may be set here");
}

TEST_F(Provisioning, AnIdleControllerWritesNothing) {
  add_pool("default");
  deploy("web", 2);
  run_for(2min);
  api.requests.clear();
  run_for(20min);
  for (const std::string& request : api.requests)
    EXPECT_TRUE(request.contains("watch=1")) << request;
}

// The model scheduler takes pods in order of age, so unsteered the small ones would take the room
// that the big ones need.
class Steering : public Provisioning {
 protected:
  void deploy_tight_fit() {
    cloud.sell({{"only", 8, 32, 1.0}});
    add_pool("default", "disruption: {consolidateAfter: Never}");
    deploy("a-small", 4, "3");
    run_for(300ms);
    deploy("b-big", 4, "5");
    run_for(3s);
  }
  [[nodiscard]] bool all_run() {
    return run_until([&] { return running("a-small") + running("b-big") == 8; });
  }
};

TEST_F(Steering, ATightPlanComesTrue) {
  deploy_tight_fit();
  ASSERT_TRUE(all_run());
  EXPECT_EQ(cloud.launches, 4);
}

TEST_F(Steering, SwitchedOffItWritesToNoPodAndStillConverges) {
  settings.steering = false;
  start();
  deploy_tight_fit();
  ASSERT_TRUE(all_run());
  for (const std::string& request : api.requests)
    EXPECT_FALSE(request.contains("/pods/")) << request;
}

TEST_F(Steering, WithoutTheRightItGivesUpAndStillConverges) {
  int refused = 0;
  api.intercept = [&](const HttpRequest& request) -> std::optional<HttpResponse> {
    if (request.method != "PATCH" || !request.url.contains("/pods/")) return std::nullopt;
    ++refused;
    return ApiServer::refuse(403, "Forbidden", "no");
  };
  deploy_tight_fit();
  ASSERT_TRUE(all_run());
  EXPECT_LE(refused, 8);
}

TEST(Batcher, ClosesWhenIdleOrAtItsLongest) {
  const struct {
    const char* name;
    std::vector<std::string> trigger_each_600ms;
    Duration want;
  } cases[] = {
      {"one pod waits the idle time", {"a"}, 1s},
      {"a new pod extends it", {"a", "b"}, 1600ms},
      {"the same pod does not", {"a", "a"}, 1s},
      {"a stream is cut off", {"a", "b", "c", "d", "e", "f", "g"}, 3s},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    VirtualLoop loop;
    control::Batcher batcher(loop, 1s, 3s);
    std::vector<Loop::Timer> timers;
    for (const std::string& uid : c.trigger_each_600ms) {
      timers.push_back(loop.after(std::ssize(timers) * 600ms, [&] { batcher.trigger(uid); }));
    }
    loop.run(batcher.wait(std::nullopt));
    EXPECT_EQ(loop.steady().time_since_epoch(), c.want);
  }
}

}  // namespace
}  // namespace tenon::testing
