#include <gtest/gtest.h>

#include "base/text.hpp"
#include "tests/control/disruption/disruption_world.hpp"

namespace tenon::testing {
namespace {

class DryRun : public ::testing::Test, public DisruptionWorld {
 protected:
  DryRun() { add_frozen_pool("default"); }

  void switch_to(bool dry_run) {
    settings.dry_run = dry_run;
    start();
    api.requests.clear();
  }

  [[nodiscard]] double gauge(std::string_view series) const {
    const std::string all = metrics();
    for (const std::string_view line : split(all, '\n')) {
      if (line.starts_with(series)) return parse_number(line.substr(series.size() + 1)).value();
    }
    return -1;
  }
};

TEST_F(DryRun, ProjectsTheBillThatARealRunThenReachesAndWritesNothing) {
  deploy_on("large", "web", 2, "500m");
  allow();
  run_for(1s);  // For the pool to be Ready at its new generation.
  switch_to(true);
  deploy("big", 1, "8");
  run_for(10min);

  EXPECT_DOUBLE_EQ(gauge(R"(tenon_dry_run_cost{fleet="current"})"), 0.37);
  EXPECT_EQ(gauge(R"(tenon_dry_run_nodes{action="launch"})"), 2);
  EXPECT_EQ(gauge(R"(tenon_dry_run_nodes{action="remove"})"), 1);
  EXPECT_EQ(gauge(R"(tenon_dry_run_pods{outcome="moved"})"), 2);
  const double projected = gauge(R"(tenon_dry_run_cost{fleet="projected"})");
  for (const std::string& request : api.requests)
    EXPECT_TRUE(request.starts_with("GET ")) << request;
  EXPECT_EQ(cloud.launches, 1);

  switch_to(false);
  ASSERT_TRUE(comes_to_rest());
  EXPECT_NEAR(bill(), projected, 1e-9);
}

TEST_F(DryRun, CountsTheNodesThatATakeOverWouldFindDrifted) {
  deploy_on("small", "web", 1, "1");
  switch_to(true);
  run_for(1min);
  EXPECT_EQ(gauge(R"(tenon_dry_run_nodes{action="drift"})"), 0);
  edit_pool("default", "spec: {template: {metadata: {labels: {team: a}}}}");
  run_for(1min);
  EXPECT_EQ(gauge(R"(tenon_dry_run_nodes{action="drift"})"), 1);
  EXPECT_EQ(conditions("Drifted"), "");
}

}  // namespace
}  // namespace tenon::testing
