#include <gtest/gtest.h>

#include "api/keys.hpp"
#include "tests/support/world.hpp"

namespace tenon::testing {
namespace {

class Lifecycle : public ::testing::Test, public World {
 protected:
  Lifecycle() { start(); }

  // One node with two pods of `web` on it, which nothing would disrupt by itself.
  api::ClaimPtr one_node(std::string_view claim_spec = "{}", std::string_view pod = "{}") {
    add_pool("default",
             fmt::format("{{disruption: {{consolidateAfter: Never}}, template: {{spec: {}}}}}",
                         claim_spec));
    deploy("web", 2, "1", "1Gi", pod);
    EXPECT_TRUE(run_until([&] { return running("web") == 2; }));
    return claims().at(0);
  }
  [[nodiscard]] bool gone(const api::ClaimPtr& claim) const {
    return !cluster.claims.named(claim->meta.name) &&
           !cloud.instances.contains(claim->provider_id) &&
           cluster.nodes_of(claim->provider_id).empty();
  }
  [[nodiscard]] std::string reason_of(const api::ClaimPtr& claim, std::string_view type) const {
    return find_condition(cluster.claims.named(claim->meta.name)->conditions, type)->reason;
  }
  void remove(const api::ClaimPtr& claim) { api.remove(api::NodeClaim::kind, claim->meta.key()); }
};

TEST_F(Lifecycle, AClaimThatAUserWroteIsLaunchedAndProtected) {
  api.create(api::NodeClaim::kind, yaml(R"(
    metadata: {name: mine}
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements: []
      resources: {requests: {cpu: 3}})"));
  run_for(5min);
  ASSERT_EQ(types(), std::vector<std::string>{"medium"});
  EXPECT_TRUE(claims()[0]->is("Ready") &&
              claims()[0]->meta.has_finalizer(api::termination_finalizer));
}

TEST_F(Lifecycle, InitialisationWaitsForStartupTaintsAndLaunchesNothingMore) {
  add_pool("default", "template: {spec: {startupTaints: [{key: cni, effect: NoSchedule}]}}");
  deploy("web", 1);
  run_for(30min);
  ASSERT_EQ(cloud.launches, 1);
  EXPECT_EQ(reason_of(claims()[0], "Initialized"), "StartupTaintsExist");

  api.patch(api::Node::kind, nodes()[0]->meta.key(), yaml("spec: {taints: null}"));
  EXPECT_TRUE(run_until([&] { return running("web") == 1 && claims()[0]->is("Ready"); }, 5s));
}

TEST_F(Lifecycle, AnInstanceThatNeverJoinsIsReplacedAfter15Minutes) {
  cloud.joins = false;
  add_pool("default");
  deploy("web", 1);
  run_for(14min + 50s);
  ASSERT_EQ(cloud.launches, 1);
  const api::ClaimPtr first = claims()[0];
  cloud.joins = true;
  EXPECT_TRUE(run_until([&] { return running("web") == 1 && gone(first); }, 1min));
}

TEST_F(Lifecycle, AClaimThatNeverLaunchesIsGivenUpAfter5Minutes) {
  cloud.launch_failure = Error{ErrorKind::failed, "broken", ""};
  add_pool("default");
  deploy("web", 1);
  run_for(4min + 50s);
  const api::ClaimPtr first = claims().at(0);
  EXPECT_EQ(reason_of(first, "Launched"), "LaunchFailed");
  EXPECT_TRUE(run_until([&] { return gone(first); }, 80s));
}

TEST_F(Lifecycle, ACrashAtAnyMomentEndsWithOneInstanceAndThenNone) {
  add_pool("default", "disruption: {consolidateAfter: 0s}");
  cloud.boot_time = 1s;
  deploy("web", 0);
  for (Duration delay = 1300ms; delay < 2800ms; delay += 75ms) {
    SCOPED_TRACE(format_duration(delay));
    const int before = cloud.launches;
    scale("web", 1);
    run_for(delay);
    start();
    ASSERT_TRUE(run_until([&] { return running("web") == 1; }));
    EXPECT_EQ(cloud.launches, before + 1);

    scale("web", 0);
    ASSERT_TRUE(run_until([&] { return claims().at(0)->meta.deleting(); }));
    run_for((delay - 1300ms) * 8);
    start();
    ASSERT_TRUE(run_until([&] { return claims().empty() && nodes().empty(); }));
    EXPECT_TRUE(cloud.instances.empty());
  }
}

TEST_F(Lifecycle, DeletingEitherObjectDrainsTheNodeAndRemovesBoth) {
  api::ClaimPtr claim = one_node();
  remove(claim);
  ASSERT_TRUE(run_until([&] { return gone(claim) && running("web") == 2; }));
  EXPECT_EQ(evictions, 2);

  claim = claims().at(0);
  api.remove(api::Node::kind, nodes().at(0)->meta.key());
  // The Node outlives the instance, never the reverse.
  ASSERT_TRUE(run_until([&] { return cluster.nodes_of(claim->provider_id).empty(); }));
  EXPECT_FALSE(cloud.instances.contains(claim->provider_id));
  EXPECT_TRUE(run_until([&] { return gone(claim) && running("web") == 2; }));
}

TEST_F(Lifecycle, ABudgetPacesADrainAndTheReplacementComesFirst) {
  const api::ClaimPtr claim = one_node();
  protect("web", 1);
  remove(claim);
  int fewest = 2;
  ASSERT_TRUE(run_until([&] {
    fewest = std::min(fewest, running("web"));
    return gone(claim);
  }));
  EXPECT_EQ(fewest, 1);
  EXPECT_EQ(cloud.launches, 2);
}

TEST_F(Lifecycle, ABudgetOrAnAnnotationHoldsADrainForEver) {
  const api::ClaimPtr claim =
      one_node("{}", "metadata: {annotations: {karpenter.sh/do-not-disrupt: 'true'}}");
  remove(claim);
  run_for(10min);
  EXPECT_TRUE(events("FailedDraining").contains("do-not-disrupt"));

  protect("web", 0);
  for (const api::PodPtr& pod : pods("web")) {
    api.patch(api::Pod::kind, pod->meta.key(), yaml("metadata: {annotations: null}"));
  }
  run_for(10min);
  EXPECT_TRUE(events("FailedDraining").contains("disruption budget web"));
  EXPECT_EQ(evictions, 0);
  EXPECT_EQ(reason_of(claim, "Drained"), "Draining");
  EXPECT_EQ(cloud.launches, 1);

  protect("web", 2);
  EXPECT_TRUE(run_until([&] { return gone(claim); }));
}

TEST_F(Lifecycle, ATimedAnnotationCountsFromThePodsStart) {
  const api::ClaimPtr claim =
      one_node("{}", "metadata: {annotations: {karpenter.sh/do-not-disrupt: 5m}}");
  run_for(3min);
  remove(claim);
  run_for(110s);
  EXPECT_EQ(evictions, 0);
  run_for(15s);
  EXPECT_EQ(evictions, 2);
}

TEST_F(Lifecycle, TheGracePeriodEndsADrainThatIsHeld) {
  const api::ClaimPtr claim =
      one_node("{terminationGracePeriod: 5m}", "spec: {terminationGracePeriodSeconds: 60}");
  protect("web", 0);
  remove(claim);
  run_for(3min + 55s);
  EXPECT_EQ(running("web"), 2);
  run_for(10s);
  EXPECT_EQ(running("web"), 0);
  EXPECT_TRUE(events("Disrupted").contains("must be drained by"));
  EXPECT_TRUE(run_until([&] { return gone(claim); }, 80s));
}

TEST_F(Lifecycle, TerminationWaitsForVolumesToDetach) {
  const api::ClaimPtr claim = one_node();
  api.create(api::VolumeAttachment::kind,
             yaml(fmt::format("{{metadata: {{name: a}}, spec: {{nodeName: {}, source: "
                              "{{persistentVolumeName: data}}}}}}",
                              nodes()[0]->meta.name)));
  remove(claim);
  run_for(5min);
  EXPECT_EQ(reason_of(claim, "VolumesDetached"), "AwaitingVolumeDetachment");
  EXPECT_FALSE(cloud.instances.at(claim->provider_id).terminating);
  api.remove(api::VolumeAttachment::kind, {"", "a"});
  EXPECT_TRUE(run_until([&] { return gone(claim); }, 20s));
}

TEST_F(Lifecycle, ANodeExpiresAtItsOwnAge) {
  const api::ClaimPtr claim = one_node("{expireAfter: 10m}");
  run_for(9min);
  EXPECT_EQ(evictions, 0);
  EXPECT_TRUE(run_until([&] { return gone(claim) && running("web") == 2; }, 2min));
}

TEST_F(Lifecycle, NothingIsRemovedWhileTheCloudIsAway) {
  const api::ClaimPtr claim = one_node("{expireAfter: 10m}");
  api.patch(api::NodePool::kind, {"", "default"},
            yaml("spec: {disruption: {consolidateAfter: 0s}}"));
  cloud.outage = Error{ErrorKind::unreachable, "no route", ""};
  scale("web", 0);
  run_for(30min);
  ASSERT_EQ(nodes().size(), 1U);
  EXPECT_FALSE(claims()[0]->meta.deleting());
  EXPECT_TRUE(nodes()[0]->taints.empty());

  cloud.outage.reset();
  EXPECT_TRUE(run_until([&] { return gone(claim); }));
}

TEST_F(Lifecycle, AnOutageOfTheApiServerTimesNoNodeOut) {
  cloud.boot_time = 20min + 30s;
  add_pool("default");
  deploy("web", 1);
  run_for(10s);
  api.set_down(true);
  run_for(20min);
  api.set_down(false);
  ASSERT_TRUE(run_until([&] { return running("web") == 1; }));
  EXPECT_EQ(cloud.launches, 1);
}

TEST_F(Lifecycle, AClaimWhoseInstanceDiedIsCollectedWithoutWaitingForItsPods) {
  const api::ClaimPtr claim = one_node();
  protect("web", 0);
  cloud.lose(claim->provider_id);
  EXPECT_TRUE(run_until([&] { return gone(claim) && running("web") == 2; }, 3min));
}

TEST_F(Lifecycle, AReadyNodeOutweighsAListingThatLacksIt) {
  const api::ClaimPtr claim = one_node();
  cloud.instances.clear();
  run_for(10min);
  EXPECT_FALSE(cluster.claims.named(claim->meta.name)->meta.deleting());
}

TEST_F(Lifecycle, AnInstanceWithoutAClaimIsTerminatedOnceItIsOldEnough) {
  const std::string stray = cloud.launch_stray("default");
  run_for(29s);
  EXPECT_FALSE(cloud.instances.at(stray).terminating);
  EXPECT_TRUE(run_until([&] { return cloud.instances.empty(); }, 20s));
}

TEST_F(Lifecycle, AClaimThatCannotBeReadKeepsItsInstanceAndStopsNoOther) {
  const api::ClaimPtr claim = one_node();
  api.patch(api::NodeClaim::kind, claim->meta.key(),
            yaml("spec: {requirements: [{key: a, operator: Someday}]}"));
  deploy("more", 1, "2");
  run_for(10min);
  EXPECT_FALSE(cloud.instances.at(claim->provider_id).terminating);
  EXPECT_EQ(running("web") + running("more"), 3);
}

TEST_F(Lifecycle, EmptyNodesGoAfterConsolidateAfterAndWithinTheBudget) {
  add_pool("default",
           "disruption: {consolidationPolicy: WhenEmpty, consolidateAfter: 2m, budgets: [{nodes: "
           "'2'}]}");
  deploy("web", 6, "7");
  ASSERT_TRUE(run_until([&] { return running("web") == 6; }));
  run_for(5min);
  scale("web", 1);

  const auto disrupted = [&] {
    return std::ranges::count_if(claims(), [](const api::ClaimPtr& claim) {
      return claim->meta.deleting() && !claim->is("InstanceTerminating");
    });
  };
  EXPECT_FALSE(run_until([&] { return disrupted() > 0; }, 2min));
  std::ptrdiff_t most = 0;
  ASSERT_TRUE(run_until([&] {
    most = std::max(most, disrupted());
    return cloud.instances.size() == 1;
  }));
  EXPECT_EQ(most, 2);
  EXPECT_EQ(running("web"), 1);
  EXPECT_EQ(evictions, 0);
}

}  // namespace
}  // namespace tenon::testing
