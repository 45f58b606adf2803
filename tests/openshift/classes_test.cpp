#include "openshift/classes/generation.hpp"
#include "openshift/classes/machine_sets.hpp"
#include "openshift/classes/protection.hpp"
#include "openshift/hosted/versions.hpp"
#include "tests/openshift/cluster.hpp"

namespace tenon::openshift {
namespace {

NodeClass class_of(std::string_view spec) {
  const json::Object object{{"metadata", yaml("name: a")}, {"spec", yaml(spec)}};
  return read_json(json::text(object), read_node_class).value();
}

const Supply plain_supply{.defaults = default_selectors("demo"),
                          .boot = BootData{"secret", "{}", {"ami-1", "ami-2"}}};

TEST(Generation, SpellsEachFieldAsAnEc2NodeClassDoes) {
  const NodeClass node_class = class_of(R"(
    subnetSelectorTerms: [{id: subnet-1}]
    securityGroupSelectorTerms: [{name: nodes}]
    capacityReservationSelectorTerms: [{ownerID: "111122223333", instanceMatchCriteria: Open}]
    ipAddressAssociation: SubnetDefault
    tags: {team: a}
    blockDeviceMappings:
      - deviceName: /dev/xvda
        rootVolume: RootVolume
        ebs: {volumeSizeGiB: 200, volumeType: IO2, iops: 4000, encrypted: Unencrypted,
              deleteOnTermination: Delete}
    instanceStorePolicy: RAID0
    monitoring: Detailed
    metadataOptions: {access: None, httpTokens: Optional}
    version: 4.20.1
    kubelet:
      maxPods: 100
      cpuManagerPolicy: static
      evictionSoft: {memory.available: 1Gi, pid.available: 5%}
      evictionSoftGracePeriod: {memory.available: 1m, pid.available: soon})");
  EXPECT_EQ(generate_spec(node_class, plain_supply, nullptr).value(), yaml(R"(
    amiFamily: Custom
    amiSelectorTerms: [{id: ami-1}, {id: ami-2}]
    userData: "{}"
    subnetSelectorTerms: [{id: subnet-1}]
    securityGroupSelectorTerms: [{name: nodes}]
    capacityReservationSelectorTerms: [{ownerID: "111122223333", instanceMatchCriteria: open}]
    associatePublicIPAddress: false
    tags: {team: a}
    blockDeviceMappings:
      - deviceName: /dev/xvda
        rootVolume: true
        ebs: {volumeSize: 200Gi, volumeType: io2, iops: 4000, encrypted: false,
              deleteOnTermination: true}
    instanceStorePolicy: RAID0
    detailedMonitoring: true
    metadataOptions: {httpEndpoint: disabled, httpProtocolIPv6: disabled,
                      httpPutResponseHopLimit: 1, httpTokens: optional}
    kubelet:
      maxPods: 100
      evictionSoft: {memory.available: 1Gi}
      evictionSoftGracePeriod: {memory.available: 1m})"));
  ASSERT_EQ(node_class.warnings.size(), 1);
  EXPECT_TRUE(has(node_class.warnings[0].message, "pid.available"));
}

TEST(Generation, TheClustersTagsWinUnlessTheyYield) {
  Supply supply = plain_supply;
  supply.tags = {
      {"owner", "cluster"}, {"team", "cluster", true}, {"kubernetes.io/cluster/demo", "owned"}};
  const NodeClass node_class = class_of("tags: {owner: class, team: class}");
  EXPECT_EQ(generate_spec(node_class, supply, nullptr)->at("tags"),
            yaml("{owner: cluster, team: class}"));
  const std::string status = json::text(
      derive_status(node_class, supply, std::make_shared<const GeneratedClass>(), Time{}));
  EXPECT_TRUE(has(status, "TagConflictDetected"));
  EXPECT_TRUE(has(status, "wins for owner;"));
}

TEST(Versions, AreHeldBetweenTheOldestTheControlPlaneAndTheirPast) {
  const struct {
    std::string_view wanted, control_plane, current;
    bool resolves, supported;
  } cases[] = {
      {"4.20.5", "4.20.5", "", true, true},        {"4.17.0", "4.20.5", "", true, true},
      {"4.16.9", "4.20.5", "", true, false},       {"4.20.6", "4.20.5", "", true, false},
      {"4.21.0", "4.20.5", "", false, false},      {"4.13.0", "4.14.0", "", false, true},
      {"4.19.0", "4.20.5", "4.20.1", false, true}, {"4.20.0", "4.20.5", "4.20.1", true, true},
      {"4.20.0", "5.0.0-rc.1", "", true, true},    {"5.0.0", "4.22.3", "", false, false},
      {"6.0.0", "5.1.0", "", false, true},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(fmt::format("{} under {}", c.wanted, c.control_plane));
    EXPECT_EQ(check_version(c.wanted, c.control_plane, c.current).has_value(), c.resolves);
    EXPECT_EQ(check_skew(c.wanted, c.control_plane).has_value(), c.supported);
  }
}

api::ObjectKey machine_set(char zone) {
  return {"openshift-machine-api", fmt::format("demo-worker-us-east-1{}", zone)};
}

void edit_machines(TestCluster& cluster, char zone, std::string_view value) {
  cluster.api.patch(
      MachineSet::kind, machine_set(zone),
      yaml(fmt::format("spec: {{template: {{spec: {{providerSpec: {{value: {}}}}}}}}}", value)));
  cluster.loop.advance(10s);
}

TEST(Standalone, TheDefaultClassFollowsTheWorkerMachineSets) {
  TestCluster cluster(Flavor::standalone);
  cluster.run();
  EXPECT_TRUE(has(cluster.condition_of("default", "Ready"), "True"));
  EXPECT_EQ(cluster.node_class()->status.subnets.size(), 3);
  EXPECT_EQ(cluster.node_class()->status.security_groups.size(), 2);
  EXPECT_EQ(cluster.of_generated("default", "/spec/instanceProfile"), "demo-worker-profile");
  EXPECT_EQ(cluster.of_generated("default", "/spec/tags"), "");

  edit_machines(cluster, 'b', "{placement: {availabilityZone: us-east-1-nyc-1a}}");
  edit_machines(cluster, 'c', "{instanceType: m6g.large, ami: {id: ami-0420a000000000000}}");
  EXPECT_EQ(cluster.node_class()->status.subnets.size(), 2);
  EXPECT_EQ(cluster.of_generated("default", "/spec/amiSelectorTerms"),
            R"([{"id":"ami-0123456789abcdef0"},{"id":"ami-0420a000000000000"}])");
}

TEST(Standalone, SaysWhatItCannotDeriveAndKeepsWhatItHad) {
  TestCluster cluster(Flavor::standalone);
  cluster.run();
  const std::string before = cluster.of_generated("default", "/spec/userData");
  cluster.api.remove({"v1", "Secret", "secrets"}, {"openshift-machine-api", "worker-user-data"});
  cluster.loop.advance(2min);
  EXPECT_TRUE(has(cluster.condition_of("default", "Ready"), "worker-user-data, which the Machine"));

  cluster.api.remove(MachineSet::kind, machine_set('a'));
  cluster.api.remove(MachineSet::kind, machine_set('b'));
  edit_machines(cluster, 'c', "{subnet: {filters: [{name: vpc-id, values: [vpc-1]}]}}");
  EXPECT_TRUE(has(cluster.condition_of("default", "Ready"), "no worker MachineSet"));
  EXPECT_TRUE(has(cluster.condition_of("default", "Ready"), "\"vpc-id\""));
  EXPECT_EQ(cluster.of_generated("default", "/spec/userData"), before);
  EXPECT_TRUE(cluster.ready());
}

TEST(Standalone, SaysThatVersionAndKubeletCannotBeDelivered) {
  TestCluster cluster(Flavor::standalone);
  cluster.run().write_class("a", "spec: {kubelet: {maxPods: 10}}");
  EXPECT_TRUE(has(cluster.condition_of("a", "KubeletApplied"), "False NotSupported"));
  EXPECT_TRUE(has(cluster.condition_of("a", "Ready"), "True"));
  EXPECT_EQ(cluster.of_generated("a", "/spec/kubelet"), "");

  cluster.write_class("b", "spec: {version: 4.19.0}");
  EXPECT_TRUE(has(cluster.condition_of("b", "Ready"), "False ResolutionFailed: spec.version"));
  EXPECT_EQ(cluster.of_generated("b", "/spec"), "");
}

TEST(Standalone, AHandWrittenClassIsLeftAloneAndToldWhatTheMachineSetsUse) {
  TestCluster cluster(Flavor::standalone);
  const json::Object by_hand = aws::class_object(R"({
    role: null, instanceProfile: demo-worker, amiFamily: Custom,
    amiSelectorTerms: [{id: ami-0123456789abcdef0}],
    securityGroupSelectorTerms: [{tags: {Name: demo-default-sg}}]})");
  cluster.api.create(GeneratedClass::kind, by_hand);
  cluster.run().loop.advance(1min);
  EXPECT_EQ(cluster.of_generated("default", "/spec"), json::text(by_hand.at("spec")));
  EXPECT_TRUE(has(cluster.condition_of("default", "Ready"), "False NameTaken"));
  const std::string groups = cluster.condition(aws::condition::security_groups_ready).message;
  EXPECT_TRUE(has(groups, "Name=demo-default-sg"));
  EXPECT_TRUE(has(groups, R"(MachineSets use [{"tags":{"Name":"demo-node"}})"));

  cluster.edit_class("securityGroupSelectorTerms: [{tags: {Name: demo-node}}]");
  const api::Condition profile = cluster.condition(aws::condition::profile_ready);
  EXPECT_EQ(profile.reason, "InstanceProfileNotFound");
  EXPECT_TRUE(has(profile.message, "demo-worker-profile"));
}

TEST(Standalone, TheAdmissionPolicyIsRestored) {
  TestCluster cluster(Flavor::standalone);
  cluster.run();
  const api::ObjectKey policy{.name = "karpenter.ec2nodeclass.hypershift.io"};
  const api::ObjectKey binding{.name = "karpenter-binding.ec2nodeclass.hypershift.io"};
  const json::Value spec = cluster.api.find(policy_kind, policy)->at("spec");
  cluster.api.patch(policy_kind, policy, yaml("spec: {failurePolicy: Ignore, variables: []}"));
  cluster.api.remove(binding_kind, binding);
  cluster.loop.advance(1s);
  EXPECT_EQ(cluster.api.find(policy_kind, policy)->at("spec"), spec);
  EXPECT_NE(cluster.api.find(binding_kind, binding), nullptr);
}

TEST(Guest, HasNoDefaultClassAndWarnsOfAnEndpointForPodsOnly) {
  TestCluster cluster(Flavor::guest);
  cluster.settings.cluster_endpoint = "https://kubernetes.default.svc:443";
  cluster.run().write_class("a", "spec: {monitoring: Basic}");
  EXPECT_EQ(cluster.of_class("default", "/spec"), "");
  EXPECT_TRUE(has(cluster.condition_of("a", "Ready"), "Write an EC2NodeClass"));

  cluster.api.create(GeneratedClass::kind, aws::class_object(R"({
    amiFamily: Custom, amiSelectorTerms: [{id: ami-0123456789abcdef0}],
    userData: '{"ignition": {}} {"ignition": {}}'})"));
  cluster.loop.advance(5s);
  EXPECT_TRUE(has(cluster.condition(aws::condition::validation_succeeded).message,
                  "starts as JSON but does not parse"));
  EXPECT_EQ(cluster.events("ClusterEndpointUnreachable"), "");
  cluster.edit_class("amiFamily: AL2");
  EXPECT_TRUE(has(cluster.events("ClusterEndpointUnreachable"), "only pods can resolve"));
}

}  // namespace
}  // namespace tenon::openshift
