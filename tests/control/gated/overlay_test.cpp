#include <gtest/gtest.h>

#include "api/keys.hpp"
#include "tests/control/disruption/disruption_world.hpp"

namespace tenon::testing {
namespace {

class Overlay : public ::testing::Test, public DisruptionWorld {
 protected:
  Overlay() {
    settings.gates.node_overlay = true;
    start();
  }

  // `more` is members of its spec.
  void overlay(std::string_view name, std::string_view types, std::string_view more) {
    api.create(api::NodeOverlay::kind,
               yaml(fmt::format("{{metadata: {{name: {}}}, spec: {{requirements: [{{key: {}, "
                                "operator: In, values: [{}]}}], {}}}}}",
                                name, api::label::instance_type, types, more)));
  }
  [[nodiscard]] std::string status_of(const std::string& name) const {
    return json::text(api.find(api::NodeOverlay::kind, {"", name})->at("status"));
  }
  [[nodiscard]] bool costs(std::string_view dollars) const {
    return metrics().contains(fmt::format("cost_total{{nodepool=\"default\"}} {}\n", dollars));
  }
};

TEST_F(Overlay, ANodeStaysWhileItsOverlayMakesItTheCheapest) {
  add_frozen_pool("default");
  deploy_on("large", "web", 1, "1");
  overlay("deal", "large", "priceAdjustment: '-90%'");
  allow();
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(types(), Names{"large"});
  api.remove(api::NodeOverlay::kind, {"", "deal"});
  ASSERT_TRUE(comes_to_rest());
  EXPECT_EQ(types(), Names{"small"});
}

TEST_F(Overlay, TheHeaviestWinsAndAdjustmentsDoNotStack) {
  add_frozen_pool("default");
  deploy_on("small", "web", 1, "1");
  const struct {
    const char* spec;
    const char* cost;
  } cases[] = {{"priceAdjustment: '+50%', weight: 1", "0.15"},
               {"priceAdjustment: '+0.02', weight: 2", "0.12"},
               {"priceAdjustment: '-5', weight: 3", "0"},
               {"price: '2', weight: 4", "2"}};
  int count = 0;
  for (const auto& [spec, cost] : cases) {
    overlay(fmt::format("o{}", ++count), "small", spec);
    run_for(1s);
    EXPECT_TRUE(costs(cost)) << spec;
  }
}

TEST_F(Overlay, OneThatClashesOrIsInvalidIsLeftOutEverywhere) {
  add_frozen_pool("default");
  deploy_on("small", "web", 1, "1");
  overlay("a", "small, large", "price: '1'");
  overlay("b", "large", "price: '2'");
  overlay("c", "small", "price: '3', weight: 9, capacity: {cpu: 64}");
  run_for(1s);
  EXPECT_TRUE(costs("0.1"));
  EXPECT_TRUE(status_of("a").contains("Conflict"));
  EXPECT_TRUE(status_of("c").contains("cpu cannot be overlaid"));
  api.remove(api::NodeOverlay::kind, {"", "b"});
  run_for(1s);
  EXPECT_TRUE(costs("1"));
  EXPECT_FALSE(status_of("a").contains("Conflict"));
}

TEST_F(Overlay, CapacityLetsAPodAskForWhatNoTypeHas) {
  add_pool("default");
  deploy("fuse", 1, "1", "1Gi",
         "spec: {containers: [{name: main, resources: {requests: {example.com/fuse: 1}}}]}");
  run_for(30s);
  EXPECT_TRUE(claims().empty());
  cloud.launch_failure = Error{ErrorKind::unreachable, "no route"};
  overlay("fuse", "medium", "capacity: {example.com/fuse: 2}");
  run_for(1min);
  ASSERT_EQ(claims().size(), 1);
  const api::NodeClaim& claim = *claims().front();
  EXPECT_EQ(api::value_of(claim.meta.annotations, api::annotation::capacity_overlaid), "true");
  EXPECT_FALSE(
      api::Requirements(claim.spec.requirements).allows(api::label::instance_type, "small"));
}

TEST_F(Overlay, WithoutTheGateItChangesNothing) {
  settings.gates.node_overlay = false;
  start();
  overlay("deal", "small", "price: '9'");
  add_frozen_pool("default");
  deploy_on("small", "web", 1, "1");
  EXPECT_TRUE(costs("0.1"));
}

}  // namespace
}  // namespace tenon::testing
