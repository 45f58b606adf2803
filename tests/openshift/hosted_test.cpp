#include "base/text.hpp"
#include "openshift/hosted/boot_secrets.hpp"
#include "openshift/hosted/publisher.hpp"
#include "sandbox/nodes/boot.hpp"
#include "tests/openshift/cluster.hpp"

namespace tenon::openshift {
namespace {

class Hosted : public ::testing::Test, public TestCluster {
 protected:
  Hosted() : TestCluster(Flavor::hosted) { run().add_pool(); }

  std::string drift_of(const api::ClaimPtr& claim) {
    const auto drift = loop.run(cloud().drift(claim)).value();
    return drift ? drift->message : "";
  }
  Result<sandbox::BootedNode> boot(const api::ClaimPtr& claim) {
    return sandbox::boot(account(), instance_of(*claim));
  }
  void add_secret(std::string_view name, std::string_view value) {
    management.create(
        BootSecret::kind,
        yaml(fmt::format("{{metadata: {{name: {}, namespace: {}}}, data: {{value: {}}}}}", name, ns,
                         base64_encode(value))));
  }
  [[nodiscard]] bool is_held() const {
    return of_management(ControlPlane::kind, "demo", "/metadata/finalizers").contains("karpenter");
  }
};

TEST_F(Hosted, TheDefaultClassIsKept) {
  const std::string spec = of_class("default", "/spec");
  write_class("default", "spec: {monitoring: Detailed}");
  EXPECT_EQ(of_class("default", "/spec"), spec);
  EXPECT_TRUE(has(events("DefaultClassReverted"), "create a second"));

  const std::string uid = of_class("default", "/metadata/uid");
  api.remove(NodeClass::kind, {.name = "default"});
  loop.advance(20s);
  EXPECT_NE(of_class("default", "/metadata/uid"), uid);
  EXPECT_TRUE(has(condition_of("default", "Ready"), "True"));
  EXPECT_EQ(of_class("default", "/status/version"), "4.20.5");
}

TEST_F(Hosted, WritesNothingWhileNothingChanges) {
  write_class("a", "spec: {kubelet: {maxPods: 10}, tags: {team: a}}");
  api.requests.clear();
  management.requests.clear();
  loop.advance(10min);
  for (const auto* const server : {&api, &management}) {
    for (const std::string& request : server->requests) EXPECT_TRUE(has(request, "GET "));
  }
}

TEST_F(Hosted, NodesAreAsBigAsPredictedAndHaveTheUnregisteredTaint) {
  const std::string name = add_claim();
  const control::Launched predicted = launch(name).value();
  const sandbox::BootedNode booted = boot(claim(name)).value();
  EXPECT_EQ(predicted.allocatable.get(api::resource::cpu), 1500);
  EXPECT_EQ(predicted.allocatable.get(api::resource::pods), 250);
  EXPECT_EQ(predicted.allocatable, booted.allocatable);
  EXPECT_TRUE(has_taint(booted.taints, api::unregistered_taint()));
}

TEST_F(Hosted, TokensRotateWithoutDriftAndNewNodesGetTheLiveOne) {
  const api::ClaimPtr old = launched();
  loop.advance(11h + 1min);
  EXPECT_TRUE(has(boot(old).error().message, "expired"));
  EXPECT_TRUE(boot(launched()));
  EXPECT_EQ(drift_of(old), "");
}

TEST_F(Hosted, DriftSaysWhatChanged) {
  const api::ClaimPtr old = launched();
  management.patch(ControlPlane::kind, {ns, "demo"},
                   yaml("spec: {platform: {aws: {resourceTags: [{key: cost, value: a}]}}}"));
  loop.advance(10s);
  EXPECT_TRUE(has(drift_of(old), "since the launch: spec.tags"));
}

TEST_F(Hosted, ARefusedVersionKeepsTheOldBootDataAlive) {
  write_class("a", "spec: {version: 4.19.2}");
  EXPECT_TRUE(has(condition_of("a", "VersionResolved"), "True VersionResolved"));
  EXPECT_TRUE(has(of_class("a", "/status/releaseImage"), "4.19.2"));
  const std::string images = of_generated("a", "/spec/amiSelectorTerms");
  EXPECT_TRUE(has(images, "ami-0419"));

  write_class("a", "spec: {version: 4.18.0}");
  loop.advance(5min);
  account().ignition.rotate("next");
  loop.advance(10s);
  EXPECT_TRUE(has(condition_of("a", "Ready"),
                  "False ResolutionFailed: spec.version: a class cannot go back"));
  EXPECT_EQ(of_class("a", "/status/version"), "4.19.2");
  EXPECT_EQ(of_generated("a", "/spec/amiSelectorTerms"), images);
  EXPECT_TRUE(has(of_generated("a", "/spec/userData"), account().ignition.token()));

  write_class("b", "spec: {version: 4.15.0}");
  EXPECT_TRUE(has(condition_of("b", "SupportedVersionSkew"), "False UnsupportedSkew"));
  EXPECT_TRUE(has(condition_of("b", "Ready"), "True"));
}

TEST_F(Hosted, AClassMayNameUserDataButNoOtherSecret) {
  const std::string pointer = account().ignition.pointer("1a2b3c4d", "clusters/spare");
  add_secret("demo-kubeconfig", pointer);
  add_secret("user-data-odd", "not Ignition");
  for (const std::string name : {"demo-kubeconfig", "user-data-odd", "user-data-spare"}) {
    write_class("a", fmt::format("{{spec: {{monitoring: Basic}}, metadata: {{annotations: "
                                 "{{tenon.sh/user-data-secret: {}}}}}}}",
                                 name));
    EXPECT_TRUE(has(condition_of("a", "Ready"),
                    "False BootDataNotFound: Waiting for the secret \"" + name));
    EXPECT_EQ(of_generated("a", "/spec"), "");
  }
  add_secret("user-data-spare", pointer);
  loop.advance(1s);
  EXPECT_TRUE(has(condition_of("a", "Ready"), "tenon.sh/ami"));
  write_class("a", "metadata: {annotations: {tenon.sh/ami: ami-0123456789abcdef0}}");
  EXPECT_TRUE(has(condition_of("a", "Ready"), "True"));
  EXPECT_EQ(of_generated("a", "/spec/userData"), pointer);

  write_class("a", "spec: {version: 4.20.5}");
  EXPECT_TRUE(has(condition_of("a", "VersionResolved"), "release-version 4.20.5"));
}

TEST_F(Hosted, PublishesKubeletSettingsAndSubnetsForAsLongAsTheyAreUsed) {
  const auto subnets = [this] {
    return of_management(config_map_kind, "karpenter-subnets", "/data/subnetIDs");
  };
  const auto kubelet = [this] {
    return of_management(config_map_kind, "karpenter-kubelet-a", "/data/config");
  };
  const std::string of_default = subnets();
  write_class("a", R"(spec:
    subnetSelectorTerms: [{tags: {karpenter.sh/discovery: demo}}]
    kubelet: {cpuManagerPolicy: static, registerWithTaints: [{key: mine}]})");
  EXPECT_TRUE(has(kubelet(), "cpuManagerPolicy"));
  EXPECT_TRUE(has(kubelet(), "karpenter.sh/unregistered"));
  EXPECT_FALSE(kubelet().contains("mine"));
  EXPECT_EQ(std::ranges::count(subnets(), ','), 2);

  api.remove(NodeClass::kind, {.name = "a"});
  loop.advance(10s);
  EXPECT_EQ(of_class("a", "/metadata"), "");
  EXPECT_EQ(kubelet(), "");
  EXPECT_EQ(subnets(), of_default);
}

TEST_F(Hosted, ADeletedClassNamesWhatItWaitsFor) {
  const api::ClaimPtr claim = launched();
  api.remove(NodeClass::kind, {.name = "default"});
  loop.advance(5s);
  EXPECT_TRUE(has(condition_of("default", "Ready"), "Delete NodePool default, or point it"));
  EXPECT_TRUE(has(events("Terminating"), claim->meta.name));
  EXPECT_EQ(live_instances(), 1);
}

TEST_F(Hosted, TeardownStartsWithTheClusterAndEndsWithTheControlPlane) {
  const api::ClaimPtr launch = launched();
  const api::Kind cluster{"cluster.x-k8s.io/v1beta1", "Cluster", "clusters"};
  management.patch(cluster, {ns, "demo"}, yaml("metadata: {finalizers: [capi]}"));
  management.remove(cluster, {ns, "demo"});
  loop.advance(16s);
  EXPECT_TRUE(api.list(api::NodePool::kind).empty());
  const api::Metadata meta = claim(launch->meta.name)->meta;
  ASSERT_TRUE(meta.deleting());
  EXPECT_EQ(api::value_of(meta.annotations, api::annotation::termination_time),
            format_time(*meta.deleted_at));

  api.patch(api::NodeClaim::kind, meta.key(), yaml("metadata: {finalizers: []}"));
  loop.advance(1min);
  EXPECT_EQ(live_instances(), 0);
  EXPECT_TRUE(is_held());
  management.remove(ControlPlane::kind, {ns, "demo"});
  loop.advance(1s);
  EXPECT_FALSE(is_held());
}

TEST_F(Hosted, TeardownNeedsNoGuestButWaitsForEc2) {
  launched();
  api.set_down(true);
  loop.advance(10min);
  EXPECT_EQ(live_instances(), 1);

  fault({.kind = aws::Trouble::outage});
  management.remove(ControlPlane::kind, {ns, "demo"});
  loop.advance(10min);
  EXPECT_TRUE(is_held());
  aws.faults().clear();
  loop.advance(1min);
  EXPECT_EQ(live_instances(), 0);
  EXPECT_FALSE(is_held());
}

TEST(Rosa, AKeyWithoutItsTagIsNamedAsTheCause) {
  TestCluster cluster(Flavor::guest, R"({"Statement": [
    {"Effect": "Allow", "NotAction": "kms:*", "Resource": "*"},
    {"Effect": "Allow", "Action": "kms:*", "Resource": "*",
     "Condition": {"StringEquals": {"aws:ResourceTag/red-hat": "true"}}}]})");
  const std::string key =
      "arn:aws:kms:us-east-1:111122223333:key/00000000-0000-0000-0000-000000000000";
  cluster.with_class(fmt::format(R"({{
    amiFamily: Custom, amiSelectorTerms: [{{id: ami-0123456789abcdef0}}], tags: {{red-hat-managed: "true"}},
    blockDeviceMappings: [{{deviceName: /dev/xvda, ebs: {{volumeSize: 120Gi, encrypted: true, kmsKeyID: "{}"}}}}]}})",
                                 key));
  const api::ClaimPtr claim = cluster.launched();
  cluster.api.patch(
      api::NodeClaim::kind, claim->meta.key(),
      yaml(fmt::format(
          "status: {{conditions: [{{type: Launched, status: 'True', lastTransitionTime: '{}'}}]}}",
          format_time(cluster.loop.now()))));
  cluster.loop.advance(20s);
  const control::Prognosis prognosis = cluster.cloud().prognosis(*claim);
  EXPECT_TRUE(prognosis.hopeless);
  EXPECT_TRUE(has(prognosis.advice, "Client.InvalidKMSKey"));
  EXPECT_TRUE(has(prognosis.advice, key + ", which on ROSA must have the tag red-hat=true"));
}

}  // namespace
}  // namespace tenon::openshift
