#include <gtest/gtest.h>

#include "api/budgets.hpp"
#include "api/node_pool.hpp"
#include "api/pod.hpp"
#include "base/yaml.hpp"

namespace tenon::api {
namespace {

template <class Read>
auto from_yaml(std::string_view text, Read read) {
  return read_json(parse_yaml(text).value().at(0).json, read).value();
}

NodePool pool_with(std::string_view claim_spec, std::string_view metadata = "{}",
                   std::string_view rest = "") {
  return from_yaml(
      fmt::format(
          "spec: {{template: {{metadata: {}, spec: {{nodeClassRef: {{group: karpenter.k8s.aws, "
          "kind: EC2NodeClass, name: default}}, {}}}}}, {}}}",
          metadata, claim_spec, rest),
      read_node_pool);
}

Pod pod_from(std::string_view text) {
  PodShapes shapes;
  return from_yaml(text, [&](Field root) { return salvage_pod(root, shapes); });
}

TEST(PoolHash, EqualsKarpenters) {
  const struct {
    const char* spec;
    const char* metadata;
    const char* want;
  } cases[] = {
      {"", "{}", "6821555240594823858"},
      {"expireAfter: 43200m, requirements: [{key: a, operator: Exists}]", "{}",
       "6821555240594823858"},
      {"expireAfter: Never", "{}", "17369979337536258260"},
      {"taints: []", "{}", "17700736223175069915"},
      {"", "{labels: {}}", "1287117484082965808"},
      {"taints: [{key: gpu, value: 'true', effect: NoSchedule}], startupTaints: [{key: boot, "
       "effect: NoExecute}], "
       "terminationGracePeriod: 1h",
       "{labels: {team: a}, annotations: {x: 'y'}}", "6575474575565426291"},
      {"taints: [{key: b, value: c, effect: NoExecute}, {key: a, effect: NoSchedule}], "
       "terminationGracePeriod: 0s",
       "{}", "9681366746187747658"},
  };
  for (const auto& c : cases)
    EXPECT_EQ(pool_with(c.spec, c.metadata).template_hash, c.want) << c.spec;
}

TEST(PoolProblems, NameTheFieldAndTheCause) {
  const struct {
    const char* requirement;
    const char* want;
  } cases[] = {
      {"{key: karpenter.k8s.aws/instance-cpu, operator: Gte, values: ['4']}", ""},
      {"{key: node-role.kubernetes.io/worker, operator: Exists}", ""},
      {"{key: karpenter.sh/capacity-type, operator: In, values: [spot, cheap]}", ""},
      {"{key: karpenter.sh/capacity-type, operator: In, values: [cheap]}",
       "of on-demand, spot and reserved"},
      {"{key: karpenter.k8s.aws/instance-colour, operator: Exists}", "is restricted"},
      {"{key: karpenter.sh/nodepool, operator: Exists}", "is set by Tenon"},
      {"{key: a, operator: In, values: ['not a value']}", "is not a valid value"},
      {"{key: a, operator: Gt, values: [many]}", "exactly one whole number"},
      {"{key: a, operator: In, values: [b], minValues: 2}", "as minValues says"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.requirement);
    const auto problems =
        pool_problems(pool_with(fmt::format("requirements: [{}]", c.requirement)));
    ASSERT_EQ(problems.size(), *c.want == '\0' ? 0U : 1U);
    for (const std::string& problem : problems) {
      EXPECT_TRUE(problem.starts_with("spec.template.spec.requirements[0]: ") &&
                  problem.contains(c.want))
          << problem;
    }
  }
}

TEST(Budgets, GiveTheSmallestActiveOne) {
  const Time monday_noon = *parse_time("2026-03-02T12:00:00Z");
  constexpr std::int64_t unreadable = -1;
  const struct {
    const char* budgets;
    std::int64_t want;
  } cases[] = {
      {"null", 2},
      {"[]", no_budget_limit},
      {"[{nodes: 50%}, {nodes: '3'}]", 3},
      {"[{nodes: '0', reasons: [Drifted]}]", no_budget_limit},
      {"[{nodes: '0', reasons: []}]", no_budget_limit},
      {"[{nodes: '0', schedule: '0 12 * * *', duration: 1m}]", 0},
      {"[{nodes: '0', schedule: '0 11 * * *', duration: 1h}]", no_budget_limit},
      {"[{nodes: '0', schedule: '0 9 ? * MON-fri', duration: 8h}]", 0},
      {"[{nodes: '0', schedule: '0 9 * * 0,6', duration: 8h}]", no_budget_limit},
      {"[{nodes: '0', schedule: '0 9 15 * 1', duration: 8h}]", 0},
      {"[{nodes: '0', schedule: '5/10 * * mar *', duration: 6m}]", 0},
      {"[{nodes: '0', schedule: '@monthly', duration: 36h1m}]", 0},
      {"[{nodes: '0', schedule: '0 0 30 2 *', duration: 100000h}]", no_budget_limit},
      {"[{nodes: '9', reasons: [Drifted], schedule: '0 25 * * *', duration: 1h}]", unreadable},
      {"[{nodes: '9', schedule: '* * * * * *', duration: 1h}]", unreadable},
      {"[{nodes: lots}]", unreadable},
  };
  for (const auto& c : cases) {
    const NodePool pool =
        pool_with("", "{}", fmt::format("disruption: {{budgets: {}}}", c.budgets));
    EXPECT_EQ(
        allowed_disruptions(pool, DisruptionReason::empty, 11, monday_noon).value_or(unreadable),
        c.want)
        << c.budgets;
  }
}

TEST(Conditions, ReadyFollowsItsDependenciesAtTheCurrentGeneration) {
  const Time created = *parse_time("2026-01-01T00:00:00Z");
  constexpr std::array<std::string_view, 2> needs{"A", "B"};
  const auto ready = [](const ConditionEditor& editor) {
    return *find_condition(editor.conditions(), "Ready");
  };

  ConditionEditor first({.generation = 1, .created_at = created}, {}, needs, created + 1h);
  first.set("A", Status::unknown, "Waiting");
  EXPECT_EQ(find_condition(first.conditions(), "A")->changed_at, created);
  first.set("A", Status::no, "Broken");
  EXPECT_EQ(ready(first).message, "A=False, B=Unknown");
  EXPECT_EQ(ready(first).reason, "UnhealthyDependents");
  first.set("A", Status::yes);
  first.set("B", Status::yes);
  EXPECT_TRUE(is_ready({.generation = 1}, first.conditions()));
  EXPECT_FALSE(is_ready({.generation = 2}, first.conditions()));

  ConditionEditor second({.generation = 2}, first.conditions(), needs, created + 2h);
  second.set("A", Status::yes);
  EXPECT_EQ(ready(second).message, "B=Unknown");
  second.set("B", Status::yes);
  EXPECT_EQ(ready(second).changed_at, created + 1h);
}

TEST(Pod, RequestsAreWhatTheSchedulerCharges) {
  const auto cpu = [](std::string_view amount, std::string_view more = "") {
    return fmt::format("{{name: c, resources: {{requests: {{cpu: {}}}}}, {}}}", amount, more);
  };
  const std::string sidecar = cpu("1", "restartPolicy: Always");
  const std::string resized = "containerStatuses: [{name: c, resources: {requests: {cpu: 2}}}]";
  const struct {
    std::string pod;
    std::int64_t want;
  } cases[] = {
      {fmt::format("spec: {{containers: [{}, {}]}}", cpu("0.5"), cpu("250m")), 750},
      {"spec: {containers: [{resources: {limits: {cpu: 2}}}]}", 2000},
      {fmt::format("spec: {{initContainers: [{}], containers: [{}]}}", cpu("3"), cpu("1")), 3000},
      {fmt::format("spec: {{initContainers: [{}, {}], containers: [{}]}}", sidecar, cpu("3"),
                   cpu("1")),
       4000},
      {fmt::format("spec: {{initContainers: [{}, {}], containers: [{}]}}", cpu("3"), sidecar,
                   cpu("1")),
       3000},
      {fmt::format("spec: {{resources: {{requests: {{cpu: 5}}}}, overhead: {{cpu: 100m}}, "
                   "containers: [{}]}}",
                   cpu("1")),
       5100},
      {fmt::format("{{spec: {{containers: [{}]}}, status: {{{}}}}}", cpu("1"), resized), 2000},
      {fmt::format("{{spec: {{containers: [{}]}}, status: {{{}, conditions: [{{type: "
                   "PodResizePending, reason: Infeasible}}]}}}}",
                   cpu("9"), resized),
       2000},
  };
  for (const auto& c : cases)
    EXPECT_EQ(pod_from(c.pod).shape->requests.get("cpu"), c.want) << c.pod;
}

TEST(Pod, ReplicasShareOneShape) {
  PodShapes shapes;
  const auto shape_of = [&](std::string_view name, std::string_view volume) {
    return from_yaml(
               fmt::format("{{metadata: {{name: {}}}, spec: {{volumes: [{}]}}}}", name, volume),
               [&](Field root) { return read_pod(root, shapes); })
        .shape;
  };
  const auto first = shape_of("a", "{name: token-x1, projected: {}}");
  EXPECT_EQ(first, shape_of("b", "{name: token-y2, projected: {}}"));
  EXPECT_EQ(shape_of("c", "{name: scratch, ephemeral: {}}")->volume_claims,
            std::vector<std::string>{"c-scratch"});
}

TEST(Pod, OneFromANewerKubernetesKeepsItsNode) {
  const Pod pod = pod_from("spec: {nodeName: n1, tolerations: [{operator: Resembles}]}");
  EXPECT_EQ(pod.node_name, "n1");
  EXPECT_TRUE(pod.unreadable.starts_with("spec.tolerations[0].operator: ")) << pod.unreadable;
}

TEST(Pod, ANominationIsOursOnlyIfWeSetIt) {
  for (const auto& [manager, ours] : {std::pair{"tenon", true}, {"kube-scheduler", false}}) {
    EXPECT_EQ(pod_from(fmt::format("{{metadata: {{managedFields: [{{manager: {}, fieldsV1: "
                                   "{{'f:status': {{'f:nominatedNodeName': {{}}}}}}}}]}}, "
                                   "spec: {{}}, status: {{nominatedNodeName: n1}}}}",
                                   manager))
                  .steered,
              ours);
  }
}

TEST(Pod, DoNotDisruptIsTrueOrAPositiveDuration) {
  const Time now = *parse_time("2026-01-01T01:00:00Z");
  const struct {
    const char* value;
    bool in_force;
    bool invalid;
  } cases[] = {{"true", true, false}, {"1.5h", true, false},  {"1h", false, false},
               {"True", false, true}, {"false", false, true}, {"0s", false, true}};
  for (const auto& c : cases) {
    const Protection got = protection_of(
        pod_from(fmt::format(
            "{{metadata: {{annotations: {{karpenter.sh/do-not-disrupt: '{}'}}}}, spec: {{}}, "
            "status: {{startTime: '2026-01-01T00:00:00Z'}}}}",
            c.value)),
        now);
    EXPECT_EQ(std::pair(got.in_force, got.invalid), std::pair(c.in_force, c.invalid)) << c.value;
  }
}

}  // namespace
}  // namespace tenon::api
