#include <gtest/gtest.h>

#include "api/keys.hpp"
#include "tests/control/disruption/disruption_world.hpp"

namespace tenon::testing {
namespace {

// Objects as a newer Karpenter might write them.
class ForeignObjects : public ::testing::Test, public DisruptionWorld {
 protected:
  void stamp(const api::Kind& kind, const std::string& name, std::string_view version) {
    api.patch(
        kind, {"", name},
        yaml(fmt::format("metadata: {{annotations: {{{}: '42', {}: {}}}}}",
                         api::annotation::pool_hash, api::annotation::pool_hash_version, version)));
  }
};

TEST_F(ForeignObjects, UnknownFieldsAreKeptAndCauseNoDriftEitherWay) {
  add_frozen_pool("default");
  deploy_on("small", "web", 1, "1");
  const std::string name = claims().at(0)->meta.name;
  crash();
  edit_pool("default", "spec: {template: {spec: {newer: true}}}");
  api.patch(api::NodeClaim::kind, {"", name}, yaml("{spec: {newer: 1}, status: {newer: 2}}"));
  stamp(api::NodePool::kind, "default", "v3");
  stamp(api::NodeClaim::kind, name, "v3");
  start();
  ASSERT_TRUE(comes_to_rest());

  EXPECT_EQ(cloud.launches, 1);
  EXPECT_EQ(conditions(api::condition::drifted), "");
  EXPECT_TRUE(events("UnknownField").contains("spec.template.spec.newer"));
  const json::Value claim = *api.find(api::NodeClaim::kind, {"", name});
  EXPECT_EQ(claim.at_pointer("/spec/newer"), 1);
  EXPECT_EQ(claim.at_pointer("/status/newer"), 2);
  // Karpenter stamps claims afresh when it finds a version that is not its own.
  EXPECT_EQ(cluster.pools.named("default")->meta.annotations.at(
                std::string(api::annotation::pool_hash_version)),
            "v3-tenon");
}

TEST_F(ForeignObjects, AClaimWithAnUnknownHashVersionDoesNotDrift) {
  add_frozen_pool("default");
  deploy_on("small", "web", 1, "1");
  stamp(api::NodeClaim::kind, claims().at(0)->meta.name, "v9");
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(cloud.launches, 1);
}

TEST(ForeignObject, ThatCannotBeReadKeepsItsNodeAndStopsNoOther) {
  for (const api::Kind& kind : {api::NodePool::kind, api::NodeClaim::kind, api::Node::kind}) {
    SCOPED_TRACE(kind.name);
    DisruptionWorld world;
    world.add_frozen_pool("odd", "{expireAfter: 20m}");
    world.deploy_on("small", "old", 1, "1");
    const api::ClaimPtr claim = world.claims().at(0);
    const std::string name = kind.name == "NodePool" ? "odd"
                             : kind.name == "Node"   ? claim->node_name
                                                     : claim->meta.name;
    world.api.patch(kind, {"", name},
                    yaml("spec: {taints: [{key: a, effect: Newer}], weight: heavy}"));
    world.add_pool("default", "{weight: 1}");
    world.deploy("new", 1, "4");
    world.run_for(1h);

    EXPECT_EQ(world.running("new"), 1);
    EXPECT_TRUE(world.cloud.instances.contains(claim->provider_id));
    const json::Object* const stored = world.api.find(api::NodeClaim::kind, claim->meta.key());
    ASSERT_NE(stored, nullptr);
    EXPECT_FALSE(stored->at("metadata").as_object().contains("deletionTimestamp"));
  }
}

}  // namespace
}  // namespace tenon::testing
