#include "legacy/translator.hpp"

#include <gtest/gtest.h>

#include "api/keys.hpp"
#include "legacy/objects.hpp"
#include "tests/support/world.hpp"

namespace tenon::legacy {
namespace {

using testing::yaml;

// The translator beside the real reconcilers. The model cloud's one class is called `default`.
class Serving : public ::testing::Test, public testing::World {
 protected:
  Serving() {
    cloud.sell({{"small", 2, 8, 0.10}});
    settings.calm_period = 0s;
    start();
    watched_.start();
  }

  void serve() {
    translator_.emplace(services_, Settings{.default_instance_profile = "nodes"},
                        std::bind_front(&Serving::minor_version, this));
    run_for(5s);
  }
  void add_provisioner(std::string_view spec = "") {
    api.create(Provisioner::kind,
               yaml(fmt::format("{{metadata: {{name: default}}, spec: {{providerRef: {{name: t}}, "
                                "requirements: [{{key: {}, operator: Exists}}], {}}}}}",
                                api::label::instance_type, spec)));
    run_for(5s);
  }
  void add_template() {
    api.create(NodeTemplate::kind, yaml("{metadata: {name: t}, spec: {subnetSelector: {a: b}, "
                                        "securityGroupSelector: {a: b}}}"));
    run_for(5s);
  }
  void edit(const api::Kind& kind, std::string_view patch) {
    api.patch(kind, key_of(kind), yaml(patch));
    run_for(5s);
  }
  [[nodiscard]] std::string read(const api::Kind& kind, std::string_view pointer) const {
    const json::Object* const object = api.find(kind, key_of(kind));
    const json::Value whole = object == nullptr ? json::Value() : json::Value(*object);
    boost::system::error_code missing;
    const json::Value* const found = whole.find_pointer(pointer, missing);
    if (found == nullptr) return "";
    return found->is_string() ? std::string(found->get_string()) : json::text(*found);
  }
  [[nodiscard]] std::string reason(const api::Kind& kind = Provisioner::kind) const {
    return read(kind, "/status/conditions/0/reason");
  }
  [[nodiscard]] std::size_t writes() const {
    return std::ranges::count_if(
        api.requests, [](const std::string& request) { return !request.starts_with("GET"); });
  }

  std::int64_t minor = 32;

 private:
  static api::ObjectKey key_of(const api::Kind& kind) {
    return {.name = kind.name == NodeTemplate::kind.name ? "t" : "default"};
  }
  Task<Result<std::int64_t>> minor_version() const { co_return minor; }

  Random random_{7};
  Metrics metrics_;
  kube::Client kube_{loop, api, {.server = "https://model"}};
  kube::Recorder recorder_{kube_};
  control::Cluster watched_{kube_};
  control::Services services_{loop, random_, metrics_, kube_, recorder_, watched_};
  std::optional<Translator> translator_;
};

TEST_F(Serving, TheTemplateMayComeLastAndOldSelectorsWork) {
  serve();
  add_provisioner();
  EXPECT_EQ(reason(), "NodeTemplateNotFound");
  EXPECT_EQ(read(api::NodePool::kind, "/metadata/name"), "");
  add_template();
  EXPECT_EQ(reason(), "Ready");

  deploy("web", 1, "1", "1Gi", "spec: {nodeSelector: {karpenter.sh/provisioner-name: default}}");
  ASSERT_TRUE(run_until([&] { return running("web") == 1; }));
  run_for(1min);
  EXPECT_EQ(read(Provisioner::kind, "/status/resources/cpu"), "2");
  EXPECT_EQ(read(Provisioner::kind, "/metadata/generation"), "1");
  const std::size_t before = writes();
  run_for(30min);
  EXPECT_EQ(writes(), before);
}

TEST_F(Serving, DirectEditsAreUndoneAndTheSourcesAreFollowed) {
  add_template();
  add_provisioner("limits: {resources: {cpu: 4}}");
  serve();
  const std::string pool = read(api::NodePool::kind, "/spec");
  edit(api::NodePool::kind, "spec: {weight: 3, limits: {cpu: null, memory: 1Gi}}");
  EXPECT_EQ(yaml(read(api::NodePool::kind, "/spec")), yaml(pool));
  edit(NodeTemplate::kind, "spec: {userData: echo}");
  EXPECT_EQ(read(aws::NodeClass::kind, "/spec/userData"), "echo");
  edit(Provisioner::kind, "spec: {limits: null}");
  EXPECT_EQ(read(api::NodePool::kind, "/spec/limits"), "");

  edit(aws::NodeClass::kind, "status: {subnets: [{id: subnet-1, zone: a, zoneID: az1}]}");
  EXPECT_EQ(read(NodeTemplate::kind, "/status/subnets"), R"([{"id":"subnet-1","zone":"a"}])");
}

TEST_F(Serving, APoolThatSomeoneElseMadeIsNeverTakenOver) {
  add_pool("default", "{weight: 9}");
  add_template();
  add_provisioner();
  serve();
  EXPECT_EQ(reason(), "NameInUse");
  EXPECT_EQ(read(api::NodePool::kind, "/metadata/generation"), "1");
  EXPECT_TRUE(
      is_ready(cluster.pools.named("default")->meta, cluster.pools.named("default")->conditions));
  EXPECT_EQ(read(aws::NodeClass::kind, "/metadata/name"), "");
  api.remove(api::NodePool::kind, {.name = "default"});
  run_for(10s);
  EXPECT_EQ(reason(), "Ready");
}

TEST_F(Serving, WhatCannotBeMappedLaunchesNothingAndLosesNoNode) {
  serve();
  add_template();
  add_provisioner("ttlSecondsAfterEmpty: 60, ttlSecondsUntilExpired: 1200");
  deploy("web", 1, "2");
  deploy("batch", 1, "2");
  ASSERT_TRUE(run_until([&] { return running("web") + running("batch") == 2; }));

  edit(NodeTemplate::kind, "spec: {launchTemplate: mine}");
  EXPECT_EQ(reason(), "NodeTemplateInvalid");
  EXPECT_EQ(reason(NodeTemplate::kind), "ValidationFailed");
  scale("batch", 0);
  run_for(1h);
  EXPECT_EQ(nodes().size(), 2U) << "one is empty, and both have expired";
  scale("web", 3);
  run_for(10min);
  EXPECT_EQ(cloud.launches, 2);

  edit(NodeTemplate::kind, "spec: {launchTemplate: null}");
  EXPECT_TRUE(run_until([&] { return running("web") == 3 && cloud.launches == 5; }));
}

TEST_F(Serving, ASuspendedPoolThatIsHandedOverWorksAgain) {
  serve();
  add_template();
  add_provisioner();
  edit(NodeTemplate::kind, "spec: {launchTemplate: mine}");
  api.remove(Provisioner::kind, {.name = "default"});
  edit(api::NodePool::kind, "metadata: {ownerReferences: null}");
  deploy("web", 1, "2");
  EXPECT_TRUE(run_until([&] { return running("web") == 1; }));
}

TEST_F(Serving, OldAnnotationsHoldANodeAndAnOldTaintIsLifted) {
  serve();
  add_template();
  add_provisioner(
      "consolidation: {enabled: true}, annotations: {karpenter.sh/do-not-consolidate: 'true'}");
  deploy("web", 1);
  ASSERT_TRUE(run_until([&] { return running("web") == 1; }));
  const api::ObjectKey node = nodes().at(0)->meta.key();
  api.patch(api::Node::kind, node,
            yaml("spec: {taints: [{key: karpenter.sh/disruption, value: disrupting, effect: "
                 "NoSchedule}]}"));
  start();
  scale("web", 0);
  run_for(30min);
  ASSERT_EQ(nodes().size(), 1U);
  EXPECT_TRUE(nodes()[0]->taints.empty());

  deploy("job", 1, "1", "1Gi", "metadata: {annotations: {karpenter.sh/do-not-evict: 'true'}}");
  ASSERT_TRUE(run_until([&] { return running("job") == 1; }));
  api.remove(api::NodeClaim::kind, claims().at(0)->meta.key());
  run_for(30min);
  EXPECT_EQ(evictions, 0);
}

TEST_F(Serving, ADefaultedFamilyFollowsAnUpgradeOfTheCluster) {
  serve();
  add_template();
  add_provisioner();
  EXPECT_EQ(read(aws::NodeClass::kind, "/spec/amiSelectorTerms/0/alias"), "al2@latest");
  minor = 33;
  run_for(6min);
  EXPECT_EQ(read(aws::NodeClass::kind, "/spec/amiSelectorTerms/0/alias"), "al2023@latest");
  EXPECT_TRUE(events("AL2HasEnded").contains("al2023@latest is used"));
}

TEST_F(Serving, WaitsForItsCrdsAndReportsNodesOfTheOldController) {
  api.intercept = [](const HttpRequest& request) {
    return request.url.contains("/provisioners")
               ? std::optional(testing::ApiServer::refuse(404, "NotFound", "no such resource"))
               : std::nullopt;
  };
  api.create(api::Node::kind,
             yaml("metadata: {name: old, labels: {karpenter.sh/provisioner-name: default}}"));
  serve();
  add_template();
  add_provisioner();
  EXPECT_EQ(reason(), "");
  api.intercept = nullptr;
  run_for(10min);
  EXPECT_EQ(reason(), "Ready");
  EXPECT_TRUE(events("UnmanagedNodes").contains(": old"));
  EXPECT_EQ(nodes().size(), 1U);
}

}  // namespace
}  // namespace tenon::legacy
