#include "aws/client.hpp"
#include "aws/takeover/read_only.hpp"
#include "kube/fence.hpp"
#include "tests/aws/rig.hpp"

namespace tenon::aws {
namespace {

// Stops the provider, and leaves an instance that nothing ties to a claim, as Karpenter's are at
// first. Gives its provider ID.
std::string leave_unrecorded(Rig& rig) {
  const api::ClaimPtr claim = rig.launched();
  rig.crash();
  rig.account().tags.at(rig.instance_of(*claim).id).erase(std::string(tag::launch_token));
  rig.api.patch(api::NodeClaim::kind, claim->meta.key(), yaml("metadata: {finalizers: null}"));
  rig.api.remove(api::NodeClaim::kind, claim->meta.key());
  return claim->provider_id;
}

TEST(TakeOver, AnUnrecordedInstanceGoesToOneClaimThatItSuits) {
  Rig rig;
  const std::string left = leave_unrecorded(rig.with_class());
  const std::string unsuited = rig.add_claim("{instance-type: [c5.large]}");
  const std::string first = rig.add_claim();
  const std::string second = rig.add_claim();
  rig.start();

  EXPECT_NE(rig.launch(unsuited)->provider_id, left);
  EXPECT_EQ(rig.launch(first)->provider_id, left);
  EXPECT_NE(rig.launch(second)->provider_id, left);
  EXPECT_EQ(rig.live_instances(), 3);
}

TEST(TakeOver, AnInstanceThatEc2ListsLateIsStillAdopted) {
  Rig rig;
  rig.with_class().launched();
  rig.fault({.kind = Trouble::lag, .delay = 6s});
  const std::string left = leave_unrecorded(rig);
  const std::string name = rig.add_claim();
  rig.start();
  EXPECT_EQ(rig.loop.run(rig.launch_patiently(name))->provider_id, left);
}

TEST(TakeOver, AnInstanceThatIsOlderThanTheClaimIsNotItsOwn) {
  Rig rig;
  const std::string left = leave_unrecorded(rig.with_class());
  rig.loop.advance(5min);
  const std::string name = rig.add_claim();
  rig.start();
  EXPECT_NE(rig.launch(name)->provider_id, left);
}

TEST(TakeOver, AClassWithUnknownFieldsDriftsNoNode) {
  Rig rig;
  const std::string name = rig.with_class().launched()->meta.name;
  rig.crash();
  const json::Object karpenters =
      yaml(fmt::format("metadata: {{annotations: {{{}: '42'}}}}", annotation::class_hash));
  rig.api.patch(NodeClass::kind, {.name = "default"}, karpenters);
  rig.api.patch(api::NodeClaim::kind, {.name = name}, karpenters);
  rig.edit_class("{metadataOptions: {newer: true}}");
  rig.start();
  rig.loop.advance(10s);

  EXPECT_FALSE(rig.loop.run(rig.cloud().drift(rig.claim(name))).value());
  EXPECT_EQ(api::value_of(rig.node_class()->meta.annotations, annotation::class_hash_version),
            "v5-tenon");
  EXPECT_TRUE(has(rig.events("UnknownField"), "spec.metadataOptions.newer"));
}

TEST(TakeOver, OnlyReadsPassWithoutTheLease) {
  Rig rig;
  std::set<std::string> writes;
  rig.intercept = [&](const HttpRequest& request) {
    if (!only_reads(request)) writes.insert(request.body.substr(0, request.body.find('&')));
    return std::nullopt;
  };
  rig.with_class().launched();
  EXPECT_EQ(writes, (std::set<std::string>{"Action=AddRoleToInstanceProfile", "Action=CreateFleet",
                                           "Action=CreateInstanceProfile",
                                           "Action=CreateLaunchTemplate", "Action=RunInstances"}));
}

TEST(TakeOver, AWriteThatIsHeldBackIsKnownAsSuch) {
  Rig rig;
  rig.start();
  sandbox::InProcessClient link(rig.aws);
  kube::Fence fence(link, [] { return true; }, only_reads);
  Client client({rig.loop, rig.services().random, rig.services().metrics, fence}, "us-east-1");
  EXPECT_TRUE(rig.loop.run(client.ec2(Query("DescribeSubnets"))));
  EXPECT_EQ(rig.loop.run(client.ec2(Query("CreateTags"))).error().code, log::not_leading);
}

}  // namespace
}  // namespace tenon::aws
