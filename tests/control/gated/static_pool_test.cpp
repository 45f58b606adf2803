#include <gtest/gtest.h>

#include "api/keys.hpp"
#include "tests/control/disruption/disruption_world.hpp"

namespace tenon::testing {
namespace {

constexpr std::string_view second_version = "spec: {template: {metadata: {labels: {v: two}}}}";

class StaticPool : public ::testing::Test, public DisruptionWorld {
 protected:
  StaticPool() {
    settings.gates.static_capacity = true;
    start();
    cluster.claims.on_change([this](const auto&, const auto&) {
      most_claims_ = std::max(most_claims_, cluster.claims.size());
    });
  }

  [[nodiscard]] bool settles_at(std::size_t count, std::string_view version = "") {
    return run_until(
        [&] {
          return claims().size() == count && std::ranges::all_of(claims(), [&](const auto& claim) {
                   return !claim->meta.deleting() && claim->is(api::condition::initialized) &&
                          api::value_of(claim->meta.labels, "v") == version;
                 });
        },
        30min);
  }
  void resize(int replicas) { edit_pool("fixed", fmt::format("spec: {{replicas: {}}}", replicas)); }
  [[nodiscard]] std::size_t most_claims() const { return most_claims_; }

 private:
  std::size_t most_claims_ = 0;
};

TEST_F(StaticPool, KeepsItsReplicasWhateverThePodsDo) {
  add_pool("fixed", R"({replicas: 3, template: {spec: {requirements: [
    {key: team, operator: Exists}, {key: node.kubernetes.io/instance-type, operator: NotIn, values: [small]}]}}})");
  ASSERT_TRUE(settles_at(3));
  EXPECT_EQ(types(), Names(3, "medium"));
  EXPECT_TRUE(claims().front()->spec.requests.empty());
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(cloud.launches, 3) << "empty nodes stay, and a custom key causes no drift";

  deploy("web", 14);
  run_for(5min);
  EXPECT_EQ(running("web"), 12);
  EXPECT_TRUE(events("FailedScheduling").contains("has a fixed number of replicas"));

  cloud.lose(claims().front()->provider_id);
  ASSERT_TRUE(run_until([&] { return cloud.launches == 4; }));
  start();
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(claims().size(), 3);
  EXPECT_EQ(cloud.launches, 4);
}

TEST_F(StaticPool, WithoutTheGateItLaunchesNothingAndSaysWhy) {
  settings.gates.static_capacity = false;
  start();
  add_pool("fixed", "replicas: 2");
  run_for(5min);
  EXPECT_EQ(cloud.launches, 0);
  EXPECT_TRUE(events("StaticCapacityDisabled").contains("StaticCapacity"));
}

TEST_F(StaticPool, TheNodeLimitCountsClaimsThatAreStillGoing) {
  add_pool("fixed", "{replicas: 5, limits: {nodes: 3}}");
  ASSERT_TRUE(settles_at(3));
  api.remove(api::NodeClaim::kind, claims().front()->meta.key());
  ASSERT_TRUE(run_until([&] { return cloud.launches == 4; }));
  EXPECT_EQ(most_claims(), 3);
}

TEST_F(StaticPool, ScalingDownTakesEmptyNodesFirstAndProtectedOnesLast) {
  add_pool("fixed", "{replicas: 4, disruption: {budgets: [{nodes: '0'}]}}");
  ASSERT_TRUE(settles_at(4));
  const std::vector<control::NodePtr> all = nodes();
  const auto pinned = [&](std::size_t node, std::string_view more = "") {
    return fmt::format("{{spec: {{nodeName: {}}}, {}}}", all[node]->meta.name, more);
  };
  deploy("guarded", 1, "100m", "1Gi",
         pinned(0, "metadata: {annotations: {karpenter.sh/do-not-disrupt: 'true'}}"));
  deploy("many", 3, "100m", "1Gi", pinned(1));
  deploy("few", 1, "100m", "1Gi", pinned(2));
  run_for(5s);
  for (int left = 3; left > 0; --left) {
    resize(left);
    run_for(2s);
    for (int at = 0; at < 4; ++at) {
      const control::NodePtr node = cluster.nodes.named(all[at]->meta.name);
      EXPECT_EQ(node && !node->meta.deleting(), at < left) << at << " of " << left;
    }
  }
  EXPECT_EQ(cloud.launches, 4);
}

TEST_F(StaticPool, NothingIsRemovedWhileTheCloudIsAway) {
  add_pool("fixed", "replicas: 2");
  ASSERT_TRUE(settles_at(2));
  cloud.outage = Error{ErrorKind::unreachable, "no route"};
  resize(0);
  run_for(5min);
  EXPECT_TRUE(settles_at(2));
  cloud.outage.reset();
  EXPECT_TRUE(settles_at(0));
}

TEST_F(StaticPool, LaunchesThatFailAreRetriedSlowly) {
  int created = 0;
  cluster.claims.on_change([&](const auto& before, const auto&) { created += before ? 0 : 1; });
  cloud.launch_failure = Error{ErrorKind::no_capacity, "sold out"};
  add_pool("fixed", "replicas: 1");
  run_for(2min);
  EXPECT_LE(created, 13);
  cloud.launch_failure.reset();
  EXPECT_TRUE(settles_at(1));
}

TEST_F(StaticPool, DriftKeepsToTheBudgetAndToTheNodeLimit) {
  for (const auto& [budget, limit] : {std::pair(4, 8), std::pair(2, 20)}) {
    const int launched = cloud.launches;
    add_pool(
        "fixed",
        fmt::format(
            "{{replicas: 6, limits: {{nodes: {}}}, disruption: {{budgets: [{{nodes: '{}'}}]}}}}",
            limit, budget));
    deploy("web", 6);
    ASSERT_TRUE(settles_at(6));
    edit_pool("fixed", second_version);
    ASSERT_TRUE(settles_at(6, "two"));
    EXPECT_EQ(most_disrupted["fixed"], 2);
    EXPECT_LE(most_claims(), limit);
    EXPECT_EQ(cloud.launches - launched, 12);
    EXPECT_TRUE(run_until([&] { return running("web") == 6; }));
    resize(0);
    ASSERT_TRUE(settles_at(0));
    api.remove(api::NodePool::kind, {"", "fixed"});
  }
}

TEST_F(StaticPool, GrowingAndDriftingAtOnceNeverPassTheLimit) {
  add_pool("fixed", "{replicas: 3, limits: {nodes: 5}, disruption: {budgets: [{nodes: 100%}]}}");
  ASSERT_TRUE(settles_at(3));
  edit_pool("fixed", second_version);
  ASSERT_TRUE(run_until([&] { return tainted(api::taint::disrupted) > 0; }));
  resize(4);
  ASSERT_TRUE(settles_at(4, "two"));
  EXPECT_EQ(most_claims(), 5);
}

TEST_F(StaticPool, ADriftedNodeSaysSoIfTheLimitLeavesNoRoom) {
  add_pool("fixed", "{replicas: 1, limits: {nodes: 1}}");
  ASSERT_TRUE(settles_at(1));
  edit_pool("fixed", second_version);
  run_for(5min);
  EXPECT_TRUE(events("DisruptionBlocked").contains("limits.nodes leaves no room"));
  edit_pool("fixed", "spec: {limits: {nodes: 2}}");
  EXPECT_TRUE(settles_at(1, "two"));
}

TEST_F(StaticPool, ADriftedNodeOutlivesAReplacementThatNeverJoins) {
  add_pool("fixed", "replicas: 1");
  ASSERT_TRUE(settles_at(1));
  const std::string first = claims().front()->meta.name;
  cloud.joins = false;
  edit_pool("fixed", second_version);
  run_for(40min);
  ASSERT_TRUE(cluster.claims.named(first));
  EXPECT_FALSE(cluster.claims.named(first)->meta.deleting());
  cloud.joins = true;
  ASSERT_TRUE(run_until([&] { return !cluster.claims.named(first); }, 2h));
  EXPECT_TRUE(settles_at(1, "two"));
}

}  // namespace
}  // namespace tenon::testing
