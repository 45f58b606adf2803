#include "control/lifecycle/drain.hpp"

#include <ranges>

#include <gtest/gtest.h>

#include "tests/support/api_server.hpp"

namespace tenon::control {
namespace {

const Time now = *parse_time("2026-01-01T12:00:00Z");

const std::map<std::string, std::string> specimens{
    {"app", "{}"},
    {"slow", "spec: {terminationGracePeriodSeconds: 600}"},
    {"daemon", "metadata: {ownerReferences: [{apiVersion: apps/v1, kind: DaemonSet}]}"},
    {"critical", "spec: {priorityClassName: system-cluster-critical}"},
    {"high-priority", "spec: {priority: 2000000000}"},
    {"mirror", "metadata: {ownerReferences: [{apiVersion: v1, kind: Node}]}"},
    {"tolerant", "spec: {tolerations: [{operator: Exists}]}"},
    {"finished", "status: {phase: Succeeded}"},
    {"stopping", "metadata: {deletionTimestamp: '2026-01-01T12:05:00Z'}"},
    {"stuck", "metadata: {deletionTimestamp: '2026-01-01T11:58:59Z'}"},
};

api::PodPtr specimen(const std::string& name) {
  json::Value pod = testing::yaml(fmt::format("{{metadata: {{name: {}}}, spec: {{}}}}", name));
  testing::merge_patch(pod, testing::yaml(specimens.at(name)));
  api::PodShapes shapes;
  return std::make_shared<const api::Pod>(
      read_json(json::text(pod), [&](Field root) { return api::read_pod(root, shapes); }).value());
}

TEST(Drain, TakesTiersInOrderAndKeepsTheDeadline) {
  const struct {
    std::vector<std::string> pods;
    std::optional<Duration> time_left;
    std::string want;
  } cases[] = {
      {{"critical", "daemon", "app", "high-priority"},
       {},
       "4 awaited; evict app; evict high-priority"},
      {{"critical", "daemon"}, {}, "2 awaited; evict daemon"},
      {{"stopping", "daemon"}, {}, "2 awaited"},
      {{"stuck", "daemon"}, {}, "1 awaited; evict daemon"},
      {{"mirror", "tolerant", "finished"}, 0s, "0 awaited"},
      {{"app", "slow"}, 2min, "2 awaited; evict app; delete slow in 120"},
      {{"app", "critical"}, 10s, "2 awaited; delete app in 10; delete critical in 10"},
      {{"stopping"}, 1min, "1 awaited; delete stopping in 60"},
      {{"stopping"}, 5min, "1 awaited"},
      {{"app"}, -1min, "1 awaited; delete app in 1"},
  };
  for (const auto& c : cases) {
    const auto pods = c.pods | std::views::transform(specimen) | std::ranges::to<std::vector>();
    const DrainStep step =
        next_drain_step(pods, c.time_left.transform([](Duration left) { return now + left; }), now);
    std::string got = fmt::format("{} awaited", step.awaited);
    for (const api::PodPtr& pod : step.evict) got += "; evict " + pod->meta.name;
    for (const auto& [pod, grace] : step.remove)
      got += fmt::format("; delete {} in {}", pod->meta.name, grace);
    EXPECT_EQ(got, c.want);
  }
}

}  // namespace
}  // namespace tenon::control
