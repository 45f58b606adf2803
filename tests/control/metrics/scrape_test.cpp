#include <set>

#include <gtest/gtest.h>

#include "base/text.hpp"
#include "tests/control/disruption/disruption_world.hpp"

namespace tenon::testing {
namespace {

class Scrape : public ::testing::Test, public DisruptionWorld {
 protected:
  // The sum of the series of this name whose labels hold `part`, or -1 if there is none.
  [[nodiscard]] double sum(std::string_view name, std::string_view part = "") const {
    std::optional<double> total;
    const std::string text = metrics();
    for (const std::string_view line : split(text, '\n')) {
      if (line.substr(0, line.find_first_of("{ ")) != name || !line.contains(part)) continue;
      total = total.value_or(0) + parse_number(line.substr(line.rfind(' ') + 1)).value();
    }
    return total.value_or(-1);
  }
};

TEST_F(Scrape, FollowsAPodFromPendingToRunning) {
  add_pool("default");
  deploy("web", 2, "1500m", "1Gi", "spec: {nodeSelector: {topology.kubernetes.io/zone: b}}");
  deploy("huge", 1, "100");
  run_for(700ms);
  EXPECT_GT(sum("karpenter_pods_provisioning_scheduling_undecided_time_seconds"), 0);
  run_for(10s);
  EXPECT_EQ(sum("karpenter_pods_provisioning_scheduling_undecided_time_seconds"), -1);
  EXPECT_EQ(sum("karpenter_pods_scheduling_decision_duration_seconds_count"), 3);
  EXPECT_EQ(sum("karpenter_pods_state", R"(phase="Pending")"), 3);
  EXPECT_EQ(sum("karpenter_scheduler_pending_pods_by_effective_zone_count", R"(zone="b")"), 2);
  EXPECT_EQ(sum("karpenter_scheduler_pending_pods_by_effective_zone_count", "flexible"), 1);
  EXPECT_EQ(sum("karpenter_scheduler_unschedulable_pods_count"), 1);
  EXPECT_GT(sum("karpenter_pods_provisioning_unbound_time_seconds", "web"), 0);
  EXPECT_EQ(sum("karpenter_pods_provisioning_unbound_time_seconds", "huge"), -1);

  run_for(1min);
  EXPECT_EQ(sum("karpenter_pods_state", R"(instance_type="medium",managed="true")"), 2);
  EXPECT_EQ(sum("karpenter_pods_state", "/apis/apps/v1/namespaces/default/replicasets/web"), 2);
  EXPECT_EQ(sum("karpenter_pods_unstarted_time_seconds", "web"), -1);
  EXPECT_EQ(sum("karpenter_pods_startup_duration_seconds_count"), 2);
  EXPECT_EQ(sum("karpenter_pods_provisioning_bound_duration_seconds_count"), 2);
  EXPECT_EQ(sum("karpenter_nodes_allocatable", R"(resource_type="cpu")"), 4);
  EXPECT_EQ(sum("karpenter_nodes_total_pod_requests", R"(resource_type="cpu")"), 3);
  EXPECT_EQ(sum("karpenter_cluster_utilization_percent", R"("cpu")"), 75);
  EXPECT_EQ(sum("karpenter_cloudprovider_duration_seconds_count", R"(method="Create")"), 1);
  EXPECT_EQ(sum("operator_nodeclaim_status_condition_count", R"(type="Launched",status="True")"),
            1);
  EXPECT_EQ(sum("operator_status_condition_count", R"(kind="NodeClaim",type="Ready")"), 1);
  EXPECT_EQ(
      sum("operator_nodeclaim_status_condition_transitions_total", R"(status="True",type="Ready")"),
      1);

  std::set<std::string_view> series;
  const std::string text = metrics();
  for (const std::string_view line : split(text, '\n')) {
    const std::string_view name = line.starts_with('#') ? line : line.substr(0, line.rfind(' '));
    EXPECT_TRUE(series.insert(name).second) << "twice: " << line;
  }
}

TEST_F(Scrape, FollowsANodeOutAndKeepsNothingOfIt) {
  add_pool("default", "template: {spec: {terminationGracePeriod: 1h}}");
  deploy("web", 1, "1", "1Gi", "metadata: {annotations: {karpenter.sh/do-not-disrupt: 20m}}");
  ASSERT_TRUE(run_until([&] { return running("web") == 1; }));
  const std::string name = claims().front()->meta.name;
  api.remove(api::NodeClaim::kind, {"", name});
  run_for(1min);
  EXPECT_NEAR(sum("operator_nodeclaim_termination_current_time_seconds"), 60, 1);
  EXPECT_NE(events("DoNotDisruptUntil"), "");
  ASSERT_TRUE(run_until([&] { return !cluster.claims.named(name); }, 30min));
  run_for(1s);
  EXPECT_NE(events("DoNotDisruptGracePeriodElapsed"), "");
  EXPECT_TRUE(events("Finalized").contains("karpenter.sh/termination"));
  for (const char* const counter :
       {"karpenter_nodes_drained_total", "karpenter_nodes_termination_duration_seconds_count",
        "karpenter_nodeclaims_instance_termination_duration_seconds_count",
        "operator_node_termination_duration_seconds_count"}) {
    EXPECT_EQ(sum(counter), 1) << counter;
  }
  EXPECT_FALSE(metrics().contains(name));
}

TEST_F(Scrape, ObservabilityOfObjectsCanBeTurnedOff) {
  settings.observe_objects = false;
  start();
  add_pool("default");
  deploy("web", 1);
  run_for(1min);
  for (const char* const prefix :
       {"karpenter_pods_state", "karpenter_nodes_allocatable", "operator_"}) {
    EXPECT_FALSE(metrics().contains(prefix)) << prefix;
  }
  EXPECT_EQ(sum("karpenter_nodes_created_total"), 1);
  EXPECT_EQ(events("Launched"), "");
}

}  // namespace
}  // namespace tenon::testing
