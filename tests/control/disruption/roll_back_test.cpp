#include <gtest/gtest.h>

#include "api/keys.hpp"
#include "tests/control/disruption/disruption_world.hpp"

namespace tenon::testing {
namespace {

// What happens between the choice of a node and its drain.
class RollBack : public ::testing::Test, public DisruptionWorld {
 protected:
  RollBack() {
    add_frozen_pool("default");
    deploy_on("large", "web", 2, "1");
    old = nodes().at(0)->meta.name;
    cloud.boot_time = 3min;
  }

  void expect_called_off(std::string_view cause) {
    ASSERT_TRUE(run_until([&] { return !events("DisruptionCalledOff").empty(); }));
    EXPECT_TRUE(events("DisruptionCalledOff").contains(cause)) << events("DisruptionCalledOff");
    EXPECT_EQ(evictions, 0);
  }

  std::string old;
};

TEST_F(RollBack, WhenAPodArrives) {
  allow();
  ASSERT_TRUE(run_until([&] { return cloud.launches == 2; }));
  deploy("late", 1, "1", "1Gi", fmt::format("spec: {{nodeName: {}}}", old));
  expect_called_off("pod default/late-0001 has arrived");
}

TEST_F(RollBack, WhenTheDriftIsUndone) {
  edit_pool("default", "spec: {template: {metadata: {labels: {version: two}}}}");
  ASSERT_TRUE(run_until([&] { return cloud.launches == 2; }));
  edit_pool("default", "spec: {template: {metadata: null}}");
  expect_called_off("is no longer drifted");
}

TEST_F(RollBack, WhenADestinationIsCordoned) {
  allow();
  ASSERT_TRUE(run_until([&] {
    return std::ranges::count_if(nodes(), [](const auto& node) { return node->registered(); }) == 2;
  }));
  for (const control::NodePtr& node : nodes()) {
    if (node->meta.name == old) continue;
    api.patch(
        api::Node::kind, node->meta.key(),
        yaml("spec: {taints: [{key: node.kubernetes.io/unschedulable, effect: NoSchedule}]}"));
  }
  expect_called_off("now has the taint node.kubernetes.io/unschedulable");
}

TEST_F(RollBack, AStepThatIsSlowToLaunchAndAPendingPodDoNotSpendTheSameLimit) {
  add_pool("spare", "{weight: 9, limits: {cpu: 2}, disruption: {consolidateAfter: Never}}");
  bool refuses = true;
  api.intercept = [&, others = api.intercept](const HttpRequest& request) {
    // Conflicts hold the step up before its launch, for as long as it tries again.
    return refuses && request.method == "PATCH" && request.url.contains("/nodeclaims/") &&
                   request.body.contains("DisruptionReason")
               ? ApiServer::refuse(409, "Conflict", "it has changed")
               : others(request);
  };
  settings.batch_idle = 10ms;
  settings.calm_period = 0s;
  start();
  allow();
  ASSERT_TRUE(run_until([&] { return tainted(api::taint::disrupted) > 0; }));
  deploy("late", 1, "2", "1Gi", "spec: {nodeSelector: {karpenter.sh/nodepool: spare}}");
  run_for(400ms);
  refuses = false;
  run_for(10s);
  EXPECT_EQ(
      std::ranges::count(claims(), "spare", [](const auto& each) { return each->pool_name(); }), 1);
}

TEST_F(RollBack, AnEmptyNodeThatCannotBeDeletedIsTriedLessAndLess) {
  int tries = 0;
  api.intercept = [&, others = api.intercept](const HttpRequest& request) {
    if (request.method != "DELETE" || !request.url.contains("/nodeclaims")) return others(request);
    ++tries;
    return std::optional(ApiServer::refuse(403, "Forbidden", "a webhook says no"));
  };
  scale("web", 0);
  allow();
  run_for(30min);
  EXPECT_EQ(tries, 5);
}

}  // namespace
}  // namespace tenon::testing
