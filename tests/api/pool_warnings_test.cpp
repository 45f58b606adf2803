#include "api/pool_warnings.hpp"

#include <ranges>

#include <gtest/gtest.h>

#include "api/keys.hpp"
#include "base/yaml.hpp"

namespace tenon::api {
namespace {

using Reasons = std::vector<std::string>;

NodePool pool_of(std::string_view claim, std::string_view spec = "",
                 std::string_view kind = "EC2NodeClass") {
  const std::string text = fmt::format(
      "spec: {{template: {{metadata: {{labels: {{team: a}}}}, spec: {{nodeClassRef: {{group: "
      "karpenter.k8s.aws, kind: {}, name: default}}, {}}}}}, {}}}",
      kind, claim, spec);
  return read_json(parse_yaml(text).value().at(0).json, read_node_pool).value();
}

Reasons reasons_of(const NodePool& pool) {
  return pool_warnings(pool) | std::views::transform(&Warning::reason) | std::ranges::to<Reasons>();
}

TEST(Misspellings, MisplacedLabelsAreMergedAndTheTemplatesWin) {
  const NodePool pool = pool_of("nodeLabels: {team: b, one: x}", "labels: {team: c, two: z}");
  EXPECT_EQ(pool.template_labels, (Labels{{"team", "a"}, {"one", "x"}, {"two", "z"}}));
  EXPECT_EQ(reasons_of(pool), Reasons(2, "MisplacedLabels"));
  EXPECT_FALSE(pool_problems(pool_of("nodeLabels: {karpenter.sh/nodepool: x}")).empty());
}

TEST(Misspellings, ExpiryInItsBetaPlaceCountsUnlessTheTemplateHasItsOwn) {
  const auto expiry = [](std::string_view claim, std::string_view beta) {
    const NodePool pool = pool_of(claim, fmt::format("disruption: {{expireAfter: {}}}", beta));
    EXPECT_EQ(reasons_of(pool), Reasons{"MisplacedExpireAfter"});
    return pool.template_spec.expire_after;
  };
  EXPECT_EQ(expiry("", "24h"), 24h);
  EXPECT_EQ(expiry("expireAfter: 720h", "Never"), std::nullopt);
  EXPECT_EQ(expiry("expireAfter: 48h", "24h"), 48h);
  EXPECT_EQ(expiry("expireAfter: Never", "24h"), std::nullopt);
}

TEST(Misspellings, OnlyKeysWithAClearMeaningAreRead) {
  const struct {
    const char* written;
    const char* read;
  } cases[] = {
      {"karpenter.sh/instance-family", "karpenter.k8s.aws/instance-family"},
      {"karpenter.sh/instance-size", "karpenter.k8s.aws/instance-size"},
      {"karpenter.k8s.aws/instance.gpu.name", "karpenter.k8s.aws/instance-gpu-name"},
      {"karpenter.sh/instance-colour", nullptr},
      {"karpenter.k8s.aws/instance.colour", nullptr},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.written);
    const NodePool pool =
        pool_of(fmt::format("requirements: [{{key: {}, operator: Exists}}]", c.written));
    EXPECT_EQ(pool.template_spec.requirements[0].key, c.read ? c.read : c.written);
    EXPECT_EQ(pool_problems(pool).empty(), c.read != nullptr);
    EXPECT_EQ(pool.misspellings.size(), c.read ? 1U : 0U);
  }
}

TEST(Misspellings, TheWrapperKindMeansItsEc2NodeClass) {
  const NodePool pool = pool_of("", "", "OpenshiftEC2NodeClass");
  EXPECT_EQ(pool.template_spec.node_class, pool_of("").template_spec.node_class);
  EXPECT_EQ(reasons_of(pool), Reasons{"WrongNodeClassKind"});
}

TEST(Misspellings, TheHashIsThatOfTheTextAsKarpenterReadsIt) {
  const std::string plain = pool_of("").template_hash;
  EXPECT_EQ(
      pool_of("nodeLabels: {a: b}", "labels: {c: d}, disruption: {expireAfter: 1h}").template_hash,
      plain);

  const NodePool tainted =
      pool_of("startupTaints: [{key: karpenter.sh/unregistered, effect: NoExecute}]");
  EXPECT_TRUE(tainted.template_spec.startup_taints.empty());
  EXPECT_EQ(reasons_of(tainted), Reasons{"IgnoredStartupTaint"});
  EXPECT_NE(tainted.template_hash, plain);
}

TEST(PoolWarnings, SayWhichDisruptionTheBudgetsLeaveUnlimited) {
  const struct {
    const char* disruption;
    std::size_t warnings;
  } cases[] = {
      {"", 0},
      {"budgets: []", 0},
      {"budgets: [{nodes: 100%, reasons: [Empty, Drifted]}]", 1},
      {"budgets: [{nodes: 100%, reasons: [Empty, Drifted]}], consolidationPolicy: WhenEmpty", 0},
      {"budgets: [{nodes: 100%, reasons: [Empty, Drifted]}, {nodes: '1'}]", 0},
      {"budgets: [{nodes: '1', reasons: [Empty]}]", 2},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.disruption);
    EXPECT_EQ(reasons_of(pool_of("", fmt::format("disruption: {{{}}}", c.disruption))),
              Reasons(c.warnings, "UnlimitedDisruption"));
  }
}

}  // namespace
}  // namespace tenon::api
