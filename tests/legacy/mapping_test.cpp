#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "legacy/node_pool.hpp"
#include "tests/support/api_server.hpp"

namespace tenon::legacy {
namespace {

using testing::yaml;

const Settings usual{.cluster_name = "demo", .default_instance_profile = "nodes"};

// Maps an object whose spec is `base` with `spec` laid over it.
template <class Map>
auto mapped(std::string_view base, std::string_view spec, Map map) {
  json::Value merged = yaml(base);
  testing::merge_patch(merged, yaml(fmt::format("{{{}}}", spec)));
  return read_json(json::text(json::Object{{"metadata", yaml("name: web")}, {"spec", merged}}),
                   map);
}

Result<MappedPool> provisioner(std::string_view spec, const Settings& settings = usual) {
  return mapped("providerRef: {name: shared}", spec,
                [&](Field object) { return map_provisioner(object, settings); });
}

Result<MappedClass> node_template(std::string_view spec, const Settings& settings = usual) {
  return mapped("{subnetSelector: {a: b}, securityGroupSelector: {a: b}}", spec,
                [&](Field object) { return map_node_template(object["spec"], settings); });
}

Result<MappedPool> beta_pool(std::string_view spec) {
  return mapped("template: {spec: {nodeClassRef: {name: shared}}}", spec, map_beta_pool);
}

Result<MappedClass> beta_class(std::string_view spec) {
  return mapped(
      "{role: r, amiFamily: AL2023, subnetSelectorTerms: [{id: subnet-1}], "
      "securityGroupSelectorTerms: [{name: nodes}]}",
      spec, [](Field object) { return map_beta_class(object["spec"]); });
}

// The part of a mapped spec at a JSON pointer, or the error.
template <class T>
json::Value part(const Result<T>& result, std::string_view pointer) {
  if (!result) return json::Value(result.error().message);
  const json::Value spec = result->spec;
  boost::system::error_code missing;
  const json::Value* const found = spec.find_pointer(pointer, missing);
  return found == nullptr ? json::Value() : *found;
}

json::Value value(std::string_view text) { return yaml(fmt::format("value: {}", text))["value"]; }

#define EXPECT_PART(result, pointer, want) \
  EXPECT_EQ(json::text(part(result, pointer)), json::text(value(want)))

TEST(Provisioner, EveryOldDefaultIsWrittenOut) {
  EXPECT_EQ(provisioner("")->spec, yaml(R"(
    template:
      spec:
        nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: web}
        expireAfter: Never
        requirements:
          - {key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}
          - {key: kubernetes.io/arch, operator: In, values: [amd64]}
          - {key: kubernetes.io/os, operator: In, values: [linux]}
          - {key: karpenter.k8s.aws/instance-category, operator: In, values: [c, m, r]}
          - {key: karpenter.k8s.aws/instance-generation, operator: Gt, values: ["2"]}
    disruption:
      consolidationPolicy: WhenEmpty
      consolidateAfter: Never
      budgets:
        - {nodes: 100%, reasons: [Empty]}
        - {nodes: 10%, reasons: [Underutilized]}
        - {nodes: "0", reasons: [Drifted]})"));
  EXPECT_PART(provisioner("", {.drift = true}), "/disruption/budgets/2/nodes", "10%");
}

TEST(Provisioner, AKeyThatIsSetInAnySpellingGetsNoDefault) {
  const auto pool = provisioner(
      "labels: {karpenter.sh/capacity-type: spot}, requirements: ["
      "{key: beta.kubernetes.io/arch, operator: In, values: [arm64]},"
      "{key: karpenter.k8s.aws/instance.family, operator: NotIn, values: [a1]}]");
  EXPECT_PART(pool, "/template/spec/requirements",
              "[{key: kubernetes.io/arch, operator: In, values: [arm64]},"
              " {key: karpenter.k8s.aws/instance-family, operator: NotIn, values: [a1]},"
              " {key: kubernetes.io/os, operator: In, values: [linux]}]");
}

TEST(Provisioner, TimesAndLimitsMoveToTheirNewPlaces) {
  const auto pool = provisioner(
      "ttlSecondsAfterEmpty: 0, ttlSecondsUntilExpired: 604800, weight: 7, "
      "limits: {resources: {cpu: 100, memory: 1Ti}}");
  EXPECT_PART(pool, "/disruption/consolidateAfter", "0s");
  EXPECT_PART(pool, "/template/spec/expireAfter", "604800s");
  EXPECT_PART(pool, "/limits", "{cpu: '100', memory: 1Ti}");
  EXPECT_PART(pool, "/weight", "7");
  EXPECT_PART(provisioner("consolidation: {enabled: true}"), "/disruption/consolidationPolicy",
              "WhenEmptyOrUnderutilized");
  EXPECT_PART(provisioner("ttlSecondsUntilExpired: 99999999999"), "/template/spec/expireAfter",
              "Never");
}

TEST(Provisioner, ItsClassHasItsKubeletSettingsAndTheOldTags) {
  Settings settings = usual;
  settings.tags = R"({"team": "all", "env": "prod"})";
  settings.eni_limited_pod_density = false;
  const MappedPool pool =
      provisioner("kubeletConfiguration: {containerRuntime: containerd, kubeReserved: {cpu: 1}}",
                  settings)
          .value();
  const auto class_of = [&](std::string_view spec) {
    return class_for_provisioner("web", pool, node_template(spec, settings).value().spec, settings);
  };
  EXPECT_EQ(class_of("")["kubelet"], value("{kubeReserved: {cpu: '1'}, maxPods: 110}"));
  EXPECT_EQ(class_of("tags: {team: web, karpenter.sh/provisioner-name: other}")["tags"],
            value("{Name: karpenter.sh/provisioner-name/web, team: web, env: prod, "
                  "karpenter.sh/provisioner-name: web, karpenter.sh/managed-by: demo}"));
  EXPECT_EQ(class_of("tags: {Name: mine}")["tags"].at("Name"), "mine");
}

TEST(NodeTemplate, SelectorsBecomeTerms) {
  const std::pair<const char*, const char*> cases[] = {
      {"{env: 'a, b', tier: x}",
       "[{tags: {env: a, tier: x}, owner: self}, "
       "{tags: {env: a, tier: x}, owner: amazon}, "
       "{tags: {env: b, tier: x}, owner: self}, "
       "{tags: {env: b, tier: x}, owner: amazon}]"},
      {"{aws-ids: 'ami-1, ami-2,ami-1'}", "[{id: ami-1}, {id: ami-2}]"},
      {"{'aws::name': 'a,b'}", "[{name: a}, {name: b}]"},
      {"{Name: '*', 'aws::owners': '123'}", "[{tags: {Name: '*'}, owner: '123'}]"},
  };
  for (const auto& [selector, terms] : cases) {
    const auto node_class = node_template(fmt::format("amiSelector: {}", selector));
    EXPECT_PART(node_class, "/amiSelectorTerms", terms);
    EXPECT_PART(node_class, "/amiFamily", "AL2");
  }
  EXPECT_PART(node_template("subnetSelector: {a: 'x,y'}"), "/subnetSelectorTerms",
              "[{tags: {a: x}}, {tags: {a: 'y'}}]");
}

TEST(NodeTemplate, KeepsTheOldDefaultsAndRoundsDisksUp) {
  const auto plain = node_template("");
  EXPECT_PART(plain, "/instanceProfile", "nodes");
  EXPECT_PART(plain, "/amiSelectorTerms", "[{alias: al2@latest}]");
  EXPECT_PART(plain, "/metadataOptions/httpPutResponseHopLimit", "2");
  const std::pair<const char*, const char*> sizes[] = {
      {"100G", "94Gi"}, {"1.5Gi", "2Gi"}, {"21474836480", "20Gi"}, {"64T", "64000G"}};
  for (const auto& [written, size] : sizes) {
    EXPECT_PART(node_template(fmt::format(
                    "blockDeviceMappings: [{{deviceName: d, ebs: {{volumeSize: {}}}}}]", written)),
                "/blockDeviceMappings/0/ebs/volumeSize", size);
  }
  const auto ubuntu = node_template("amiFamily: Ubuntu, amiSelector: {aws-ids: ami-1}");
  EXPECT_PART(ubuntu, "/amiFamily", "AL2");
  EXPECT_PART(ubuntu, "/blockDeviceMappings/0/deviceName", "/dev/sda1");
}

TEST(NodeTemplate, OnlyADefaultedFamilyMovesOnWhenAl2Ends) {
  const struct {
    const char* spec;
    int minor;
    const char* alias;
    std::size_t warnings;
  } cases[] = {{"", 32, "al2@latest", 0},
               {"", 33, "al2023@latest", 1},
               {"amiFamily: AL2", 33, "al2@latest", 1},
               {"userData: echo", 33, "al2@latest", 1},
               {"amiFamily: Bottlerocket", 33, "bottlerocket@latest", 0}};
  for (const auto& c : cases) {
    auto node_class = node_template(c.spec);
    suit_version(*node_class, c.minor);
    EXPECT_PART(node_class, "/amiSelectorTerms/0/alias", c.alias);
    EXPECT_EQ(node_class->warnings.size(), c.warnings) << c.spec;
  }
}

TEST(Beta, KeepsItsMeaning) {
  EXPECT_EQ(beta_pool("")->spec, yaml(R"(
    template:
      spec:
        nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: shared}
        requirements: []
        expireAfter: 720h
    disruption: {consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 0s})"));
  const auto off = beta_pool(
      "disruption: {consolidationPolicy: WhenUnderutilized, consolidateAfter: Never, "
      "expireAfter: Never, budgets: [{nodes: '3'}]}");
  EXPECT_PART(off, "/disruption/consolidateAfter", "Never");
  EXPECT_PART(off, "/disruption/budgets", "[{nodes: '3'}]");
  EXPECT_PART(off, "/template/spec/expireAfter", "Never");
  EXPECT_PART(beta_class(""), "/amiSelectorTerms", "[{alias: al2023@latest}]");
  EXPECT_PART(beta_class(""), "/metadataOptions/httpPutResponseHopLimit", "2");
  EXPECT_PART(beta_class("amiSelectorTerms: [{id: ami-1}]"), "/amiFamily", "AL2023");
}

TEST(Mapping, WhatCannotBeKeptNamesItsFieldAndTheFix) {
  const auto refusal = [](const auto& result) { return result ? "none" : result.error().message; };
  const struct {
    std::string message;
    const char* field;
    const char* fix;
  } cases[] = {
      {refusal(node_template("launchTemplate: mine")), "spec.launchTemplate", "move its AMI"},
      {refusal(node_template("amiFamily: Ubuntu")), "spec.amiFamily",
       "select one with amiSelector"},
      {refusal(node_template("amiFamily: Custom")), "spec.amiFamily", "select one"},
      {refusal(node_template("", {})), "spec.instanceProfile", "aws.defaultInstanceProfile"},
      {refusal(node_template("subnetSelector: {aws-ids: subnet-1}")), "spec.subnetSelector.aws-ids",
       "by ids alone"},
      {refusal(node_template("subnetSelector: {a: '1,2,3,4,5,6', b: '1,2,3,4,5,6'}")),
       "spec.subnetSelector", "more than 30"},
      {refusal(node_template("subnetSelector: {a: ' '}")), "spec.subnetSelector.a", "give a value"},
      {refusal(node_template("tags: {karpenter.sh/nodepool: x}")), "spec.tags", "remove it"},
      {refusal(node_template("detailedMonitoring: 'yes'")), "spec.detailedMonitoring", "true"},
      {refusal(provisioner("kubeletConfiguration: {containerRuntime: dockerd}")),
       "spec.kubeletConfiguration.containerRuntime", "remove"},
      {refusal(provisioner("kubeletConfiguration: {kubeReserved: {memory: 1GB}}")),
       "spec.kubeletConfiguration.kubeReserved.memory", "500Mi"},
      {refusal(provisioner("providerRef: null")), "spec.providerRef", "exactly one"},
      {refusal(provisioner("provider: {}")), "spec.providerRef", "exactly one"},
      {refusal(provisioner("providerRef: null, provider: {subnets: {a: b}}")),
       "spec.provider.subnets", "subnetSelector"},
      {refusal(provisioner("ttlSecondsAfterEmpty: 1, consolidation: {enabled: true}")),
       "spec.ttlSecondsAfterEmpty", "keep one"},
      {refusal(provisioner("ttlSecondAfterEmpty: 1")), "spec.ttlSecondAfterEmpty",
       "ttlSecondsAfterEmpty"},
      {refusal(provisioner("taints: [{key: a}]")), "spec.taints[0]", "add NoSchedule"},
      {refusal(provisioner(
           "taints: [{key: a, effect: NoExecute}], startupTaints: [{key: a, effect: NoExecute}]")),
       "spec.startupTaints[0]", "keep one"},
      {refusal(
           provisioner("requirements: [{key: karpenter.k8s.aws/instance-pods, operator: Exists}]")),
       "spec.requirements[0]", "remove it"},
      {refusal(provisioner("labels: {karpenter.sh/colour: red}")), "spec.labels", "restricted"},
      {refusal(beta_pool("disruption: {consolidationPolicy: WhenEmpty}")),
       "spec.disruption.consolidateAfter", "write a duration"},
      {refusal(beta_class("instanceProfile: p")), "spec.role", "exactly one"},
  };
  for (const auto& c : cases) {
    EXPECT_TRUE(c.message.starts_with(fmt::format("{}: ", c.field)) && c.message.contains(c.fix))
        << c.field << " gave " << c.message;
  }
}

}  // namespace
}  // namespace tenon::legacy
