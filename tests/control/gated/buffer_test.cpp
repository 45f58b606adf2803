#include <gtest/gtest.h>

#include "api/capacity_buffer.hpp"
#include "tests/control/disruption/disruption_world.hpp"

namespace tenon::testing {
namespace {

constexpr api::Kind template_kind{"v1", "PodTemplate", "podtemplates"};
constexpr api::Kind deployment_kind{"apps/v1", "Deployment", "deployments"};
constexpr std::string_view one_cpu =
    "{spec: {containers: [{name: main, resources: {requests: {cpu: 1}}}], "
    "volumes: [{name: data, persistentVolumeClaim: {claimName: absent}}]}}";

class Buffer : public ::testing::Test, public DisruptionWorld {
 protected:
  Buffer() {
    settings.gates.capacity_buffer = true;
    settings.calm_period = 0s;
    start();
    add_pool("default");
    api.create(template_kind,
               yaml(fmt::format("{{metadata: {{namespace: default, name: shape}}, template: {}}}",
                                one_cpu)));
    api.create(
        deployment_kind,
        yaml(fmt::format(
            "{{metadata: {{namespace: default, name: web}}, spec: {{replicas: 10, template: {}}}}}",
            one_cpu)));
  }

  void keep(std::string_view spec) {
    api.remove(api::CapacityBuffer::kind, key_);
    api.create(
        api::CapacityBuffer::kind,
        yaml(fmt::format("{{metadata: {{namespace: default, name: spare}}, spec: {{{}}}}}", spec)));
  }
  void remove() { api.remove(api::CapacityBuffer::kind, key_); }
  [[nodiscard]] api::CapacityBuffer stored() const {
    return read_json(json::text(*api.find(api::CapacityBuffer::kind, key_)),
                     api::read_capacity_buffer)
        .value();
  }
  [[nodiscard]] api::Condition said(std::string_view type = api::condition::provisioning) const {
    const api::CapacityBuffer buffer = stored();
    const api::Condition* const found = find_condition(buffer.conditions, type);
    return found == nullptr ? api::Condition() : *found;
  }
  [[nodiscard]] std::int64_t cpus() const {
    std::int64_t total = 0;
    for (const control::NodePtr& node : nodes()) total += node->allocatable.get("cpu") / 1000;
    return total;
  }

 private:
  api::ObjectKey key_{"default", "spare"};
};

TEST_F(Buffer, ItsRoomIsBoughtKeptRefilledAndGivenUp) {
  keep("podTemplateRef: {name: shape}, replicas: 4");
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(types(), Names{"medium"});
  EXPECT_EQ(said().reason, "FitsExistingCapacity");
  EXPECT_EQ(stored().resolution.template_generation, 1);
  EXPECT_EQ(cluster.pods.size(), 0);
  EXPECT_EQ(events("Nominated"), "");

  start();
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(cloud.launches, 1) << "a restart does not take the node for empty";

  deploy("web", 4);
  run_for(1s);
  EXPECT_EQ(running("web"), 4);
  ASSERT_TRUE(run_until([&] { return cpus() == 8; }, 40s));

  scale("web", 0);
  remove();
  ASSERT_TRUE(comes_to_rest());
  EXPECT_TRUE(claims().empty());
}

TEST_F(Buffer, ConsolidationAndDriftMoveItWithThePods) {
  edit_pool("default", "spec: {disruption: {consolidateAfter: Never}}");
  deploy_on("large", "web", 1, "1");
  keep("podTemplateRef: {name: shape}, replicas: 3");
  allow();
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(types(), Names{"medium"});
  edit_pool("default", "spec: {template: {metadata: {labels: {version: two}}}}");
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(types(), Names{"medium"});
  EXPECT_EQ(cloud.launches, 3);
  EXPECT_EQ(evictions, 2);
}

TEST_F(Buffer, ItsStatusGivesTheCountOrTheCause) {
  const std::string workload = "scalableRef: {apiGroup: apps, kind: Deployment, name: web}, ";
  const std::string shape = "podTemplateRef: {name: shape}, ";
  const struct {
    std::string spec;
    std::optional<std::int64_t> count;
    std::string_view ready, provisioning;
  } cases[] = {
      {workload + "percentage: 21", 3, "Resolved", "FitsExistingCapacity"},
      {workload + "percentage: 21, replicas: 5", 5, "Resolved", "FitsExistingCapacity"},
      {workload + "percentage: 200, limits: {cpu: 2500m}", 2, "Resolved", "FitsExistingCapacity"},
      {shape + "limits: {cpu: 3, memory: 1}", 3, "Resolved", "FitsExistingCapacity"},
      {shape + "limits: {memory: 1Gi}", 0, "Resolved", "BufferEmpty"},
      {shape + "replicas: 2000000000", {}, "ResolutionFailed", "NotReadyForProvisioning"},
      {"podTemplateRef: {name: ../x}, replicas: 1",
       {},
       "PodTemplateNotFound",
       "NotReadyForProvisioning"},
      {"scalableRef: {kind: StatefulSet, name: web}",
       {},
       "ScalableRefNotFound",
       "NotReadyForProvisioning"},
      {"scalableRef: {kind: Job, name: web}", {}, "ResolutionFailed", "NotReadyForProvisioning"},
      {"replicas: 1", {}, "ResolutionFailed", "NotReadyForProvisioning"},
  };
  for (const auto& each : cases) {
    SCOPED_TRACE(each.spec);
    keep(each.spec);
    run_for(2min);
    EXPECT_EQ(stored().resolution.replicas, each.count);
    EXPECT_EQ(said(api::condition::ready_for_provisioning).reason, each.ready);
    EXPECT_EQ(said().reason, each.provisioning);
  }
}

TEST_F(Buffer, ItFollowsItsWorkloadAndObeysLimits) {
  edit_pool("default", "spec: {limits: {cpu: 4}}");
  keep("scalableRef: {kind: Deployment, name: web}, percentage: 40");
  run_for(1min);
  EXPECT_EQ(said().reason, "FitsExistingCapacity");
  api.patch(deployment_kind, {"default", "web"}, yaml("spec: {replicas: 15}"));
  run_for(1min);
  EXPECT_EQ(said().reason, "RequiresNewCapacity");
  EXPECT_TRUE(said().message.starts_with("2 of its 6 pods have no place")) << said().message;
  EXPECT_EQ(cpus(), 4);
  EXPECT_EQ(events("FailedScheduling"), "");
}

TEST_F(Buffer, ATemplateThatCannotBeFetchedCostsItNoRoom) {
  keep("podTemplateRef: {name: shape}, replicas: 2");
  run_for(2min);
  api.intercept = [](const HttpRequest& request) -> std::optional<HttpResponse> {
    if (!request.url.contains("podtemplates")) return std::nullopt;
    return ApiServer::refuse(500, "InternalError", "etcd is slow");
  };
  start();
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(cpus(), 2);
  EXPECT_EQ(said(api::condition::ready_for_provisioning).reason, "ResolutionFailed");
}

TEST_F(Buffer, ADryRunKeepsItsNodeAndWritesNothing) {
  keep("podTemplateRef: {name: shape}, replicas: 2");
  run_for(2min);
  settings.dry_run = true;
  start();
  api.requests.clear();
  run_for(2min);
  EXPECT_TRUE(metrics().contains("tenon_dry_run_nodes{action=\"remove\"} 0"));
  for (const std::string& request : api.requests)
    EXPECT_TRUE(request.starts_with("GET ")) << request;
}

}  // namespace
}  // namespace tenon::testing
