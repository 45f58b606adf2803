#include "cli/plan/scenario.hpp"

#include <gtest/gtest.h>

#include "cli/plan/gated.hpp"
#include "cli/plan/report.hpp"
#include "engine/verify.hpp"

namespace tenon::cli {
namespace {

using Counts = std::map<std::string, int>;

// Each helper gives one YAML document. Arguments are more members of a flow map.
std::string object(std::string_view type, std::string_view meta, std::string_view rest) {
  const std::size_t space = type.find(' ');
  return fmt::format("{{apiVersion: {}, kind: {}, metadata: {{name: {}}},\n{}}}\n---\n",
                     type.substr(0, space), type.substr(space + 1), meta, rest);
}

std::string pod_spec(std::string_view more = "",
                     std::string_view resources = "requests: {cpu: 1}") {
  return fmt::format("spec: {{containers: [{{name: main, resources: {{{}}}}}], {}}}", resources,
                     more);
}

std::string workload(std::string_view kind, std::string_view meta, std::string_view spec,
                     const std::string& pod = pod_spec(), std::string_view status = "") {
  return object(fmt::format("{}/v1 {}", kind == "Job" ? "batch" : "apps", kind), meta,
                fmt::format("spec: {{template: {{{}}}, {}}}, status: {{{}}}", pod, spec, status));
}

std::string owned(std::string_view name, std::string_view kind, std::string_view owner) {
  return fmt::format(
      "{0}, namespace: default, uid: {0}, labels: {{pod-template-hash: h1}}, ownerReferences: "
      "[{{apiVersion: apps/v1, kind: {1}, name: {2}}}]",
      name, kind, owner);
}

std::string pod(std::string_view meta, std::string_view spec = "", std::string_view status = "") {
  return object("v1 Pod", meta, fmt::format("{}, status: {{{}}}", pod_spec(spec), status));
}

std::string node(std::string_view meta, std::string_view spec = "") {
  return object("v1 Node", meta,
                fmt::format("spec: {{{}}}, status: {{capacity: {{cpu: 4, pods: 10}}}}", spec));
}

std::string pool(std::string_view requirements = "", std::string_view spec = "") {
  return object("karpenter.sh/v1 NodePool", "main",
                fmt::format("spec: {{template: {{spec: {{nodeClassRef: {{group: karpenter.k8s.aws, "
                            "kind: EC2NodeClass, name: mine}}, requirements: [\n{}]}}}}, {}}}",
                            requirements, spec));
}

Result<Scenario> try_load(const std::string& text) {
  Manifests manifests;
  return manifests.add("in.yaml", text).and_then([&] {
    return make_scenario(manifests, {.prices = api::PriceList{{{"m5.xlarge", {192'000}}}}});
  });
}

Scenario load(const std::string& text) {
  auto scenario = try_load(text);
  if (!scenario) throw std::runtime_error(scenario.error().message);
  return std::move(*scenario);
}

// Waiting pods by owner, and bound ones by node.
Counts count_pods(const Scenario& scenario) {
  Counts counts;
  for (const std::string& owner : scenario.owners) ++counts[owner];
  for (const auto& each : scenario.snapshot.nodes)
    counts[each.name] = static_cast<int>(each.pods.size());
  return counts;
}

bool says(const Scenario& scenario, std::string_view words) {
  return std::ranges::any_of(scenario.notes.sentences(),
                             [&](const std::string& note) { return note.contains(words); });
}

const api::PodShape& shape(const Scenario& scenario, std::size_t pod = 0) {
  return *scenario.snapshot.waiting.at(pod).pod->shape;
}

TEST(Scenario, CountsEachPodOnce) {
  const std::string web = "Deployment/default/web";
  const std::string job = "Job/default/j";
  const std::string three = workload("Deployment", "web", "replicas: 3");
  const std::string replica_set =
      workload("ReplicaSet", owned("web-h1", "Deployment", "web"), "replicas: 3");
  const std::string live = pod(owned("web-h1-a", "ReplicaSet", "web-h1")) +
                           pod(owned("web-h1-b", "ReplicaSet", "web-h1"), "nodeName: n1");
  const struct {
    const char* name;
    std::string text;
    Counts want;
  } cases[] = {
      {"one replica unless told", workload("Deployment", "web", ""), {{web, 1}}},
      {"none", workload("Deployment", "web", "replicas: 0"), {}},
      {"the last definition",
       three + workload("Deployment", "web, namespace: default", "replicas: 5"),
       {{web, 5}}},
      {"another namespace",
       three + workload("Deployment", "web, namespace: b", ""),
       {{web, 3}, {"Deployment/b/web", 1}}},
      {"get all", three + replica_set + live, {{web, 3}}},
      {"get all,nodes", three + replica_set + live + node("n1"), {{web, 2}, {"n1", 1}}},
      {"get deployments,pods", three + live, {{web, 3}}},
      {"get replicasets,pods", replica_set + live, {{"ReplicaSet/default/web-h1", 3}}},
      {"get pods", live, {{"Pod/default/web-h1-a", 1}, {"Pod/default/web-h1-b", 1}}},
      {"scaled down",
       three + live + node("n1") + workload("Deployment", "web", "replicas: 1"),
       {{"n1", 1}}},
      {"a new template",
       three + live + node("n1") +
           workload("Deployment", "web", "replicas: 3", pod_spec("", "requests: {cpu: 2}")),
       {{web, 3}, {"n1", 0}}},
      {"a terminating pod holds its room, and is replaced",
       three + node("n1") +
           pod(owned("web-h1-a", "ReplicaSet", "web-h1") +
                   ", deletionTimestamp: '2026-01-01T00:00:00Z'",
               "nodeName: n1"),
       {{web, 3}, {"n1", 1}}},
      {"a finished pod", pod("p", "", "phase: Succeeded"), {}},
      {"daemon pods",
       pod(owned("d-a", "DaemonSet", "d"), "nodeName: n1") + pod(owned("d-b", "DaemonSet", "d")) +
           node("n1"),
       {{"n1", 1}}},
      {"a chart's test", pod("p, annotations: {helm.sh/hook: test}"), {}},
      {"a Job", workload("Job", "j", "parallelism: 4"), {{job, 4}}},
      {"few completions left",
       workload("Job", "j", "parallelism: 4, completions: 9", pod_spec(), "succeeded: 7"),
       {{job, 2}}},
      {"a suspended Job", workload("Job", "j", "suspend: true"), {}},
      {"a failed Job",
       workload("Job", "j", "", pod_spec(), "conditions: [{type: Failed, status: 'True'}]"),
       {}},
      {"another group's Job", object("batch.volcano.sh/v1alpha1 Job", "j", ""), {}},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    EXPECT_EQ(count_pods(load(c.text)), c.want);
  }
}

TEST(Scenario, ReplicasShareAShapeThatKnowsItsRevision) {
  const std::string spread = pod_spec(
      "topologySpreadConstraints: [{topologyKey: zone, labelSelector: {}, matchLabelKeys: "
      "[pod-template-hash]}]");
  const Scenario scenario = load(workload("Deployment", "a", "replicas: 2", spread) +
                                 workload("Deployment", "b", "", spread));
  EXPECT_EQ(&shape(scenario, 0), &shape(scenario, 1));
  const api::Selector& selector = *shape(scenario).spread.at(0).selector;
  EXPECT_TRUE(selector.matches(shape(scenario, 1).labels));
  EXPECT_FALSE(selector.matches(shape(scenario, 2).labels));
}

TEST(Scenario, ALimitRangeFillsInRequests) {
  const std::string range =
      object("v1 LimitRange", "r",
             "spec: {limits: [{type: Pod, max: {cpu: 9}}, {type: Container, defaultRequest: {cpu: "
             "0.25}, default: {cpu: 1, memory: 1Gi}}]}");
  const Scenario scenario = load(workload("Deployment", "a", "", pod_spec("", "")) +
                                 workload("Deployment", "b", "", pod_spec("", "limits: {cpu: 2}")) +
                                 workload("Job", "c, namespace: other", "", pod_spec("", "")) +
                                 workload("DaemonSet", "d", "", pod_spec("", "")) + range);
  EXPECT_EQ(describe(shape(scenario, 0).requests), "cpu=250m, memory=1Gi, pods=1");
  EXPECT_EQ(describe(shape(scenario, 1).requests), "cpu=2, memory=1Gi, pods=1");
  EXPECT_EQ(describe(shape(scenario, 2).requests), "pods=1");
  EXPECT_TRUE(says(scenario, "No CPU or memory is requested by Job/other/c:"));
  EXPECT_EQ(scenario.snapshot.daemons.at(0).shape->requests, shape(scenario, 0).requests);
}

TEST(Scenario, PriorityComesFromTheNamedOrTheDefaultClass) {
  const std::string_view type = "scheduling.k8s.io/v1 PriorityClass";
  const Scenario scenario = load(
      object(type, "low", "value: -5, globalDefault: true") + object(type, "high", "value: 7") +
      pod("a") + pod("b", "priorityClassName: high") + pod("c", "priorityClassName: gone"));
  EXPECT_EQ(shape(scenario, 0).priority, -5);
  EXPECT_EQ(shape(scenario, 1).priority, 7);
  EXPECT_EQ(shape(scenario, 2).priority, 0);
  EXPECT_TRUE(says(scenario, "No PriorityClass was given for gone"));
}

TEST(Scenario, AStatefulSetKeepsItsVolumesAndGetsNewOnes) {
  const Scenario scenario = load(
      workload(
          "StatefulSet", "db",
          "replicas: 2, ordinals: {start: 1}, volumeClaimTemplates: [{metadata: {name: data}}]",
          pod_spec("volumes: [{name: tmp, ephemeral: {volumeClaimTemplate: {spec: "
                   "{storageClassName: fast}}}}]")) +
      object("storage.k8s.io/v1 StorageClass",
             "gp3, annotations: {storageclass.kubernetes.io/is-default-class: 'true'}",
             "provisioner: ebs.csi.aws.com, volumeBindingMode: WaitForFirstConsumer") +
      object("v1 PersistentVolumeClaim", "data-db-1", "spec: {volumeName: pv}") +
      object("v1 PersistentVolume", "pv", ""));
  const engine::Storage& storage = scenario.snapshot.storage;
  EXPECT_EQ(shape(scenario, 1).volume_claims, (std::vector<std::string>{"db-2-tmp", "data-db-2"}));
  EXPECT_TRUE(storage.claims.at({"default", "data-db-1"})->bind_completed);
  EXPECT_EQ(storage.claims.at({"default", "data-db-2"})->storage_class, "gp3");
  EXPECT_TRUE(storage.classes.at("fast")->waits_for_consumer);
  EXPECT_TRUE(says(scenario, "No StorageClass was given for claims of fast"));
}

TEST(Scenario, AClaimTakesTheSmallestVolumeThatSuitsIt) {
  const auto volume = [](std::string_view name, std::string_view size) {
    return object(
        "v1 PersistentVolume", name,
        fmt::format("spec: {{storageClassName: manual, capacity: {{storage: {}}}}}", size));
  };
  const Scenario scenario =
      load(volume("a", "9Gi") + volume("b", "1Gi") + volume("c", "5Gi") +
           object("v1 PersistentVolumeClaim", "data",
                  "spec: {storageClassName: manual, resources: {requests: {storage: 2Gi}}}"));
  EXPECT_EQ(scenario.snapshot.storage.claims.at({"default", "data"})->volume_name, "c");
}

TEST(Scenario, NodesCountAgainstTheirPoolAndKeepTheirCordon) {
  const Scenario scenario = load(pool() + node("a, labels: {karpenter.sh/nodepool: main}") +
                                 node("b", "unschedulable: true"));
  EXPECT_EQ(describe(scenario.snapshot.pools.at(0).usage), "cpu=4, nodes=1, pods=10");
  EXPECT_EQ(describe(scenario.snapshot.nodes.at(1).taints.at(0)),
            "node.kubernetes.io/unschedulable:NoSchedule");
}

TEST(Scenario, APoolGetsItsClassAndItsZones) {
  const std::string in_zones =
      pool("{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1f, eu-west-1a]}");
  const Scenario scenario =
      load(in_zones + object("karpenter.k8s.aws/v1 EC2NodeClass", "mine",
                             "spec: {amiFamily: AL2023, kubelet: {maxPods: 7}}"));
  const api::InstanceType& type = scenario.snapshot.pools.at(0).catalog->types.at(0);
  EXPECT_EQ(type.allocatable.get("pods"), 7);
  for (const auto& offering : type.offerings) EXPECT_EQ(offering.market->zone, "us-east-1f");
  EXPECT_TRUE(says(scenario, "--region chooses another: eu-west-1a"));
  EXPECT_TRUE(says(load(pool()), "A default AL2023 class stands in for EC2NodeClass/mine"));
  EXPECT_TRUE(says(load(pod("p")), "No NodePool was given"));
}

TEST(Scenario, BadInputNamesFileLineAndField) {
  const std::pair<std::string, const char*> cases[] = {
      {pod("a") + workload("Deployment", "web", "", pod_spec("", "requests: {\nmemory: 1GB}")),
       "in.yaml:6: Deployment web: spec.template.spec.containers[0].resources.requests.memory: "
       "\"1GB\" is not a quantity"},
      {"{\"kind\": \"List\", \"items\": [\n{\"apiVersion\": \"v1\", \"kind\": "
       "\"Pod\",\n\"metadata\": {\"name\": \"p\"},\n\"spec\": []}]}",
       "in.yaml:4: Pod p: spec: expected a map"},
      {workload("Deployment", "web", "replicas: -1"),
       "in.yaml:2: Deployment web: spec.replicas: must not be negative"},
      {workload("Deployment", "web", "replicas: 2000000000"),
       "in.yaml:2: Deployment web: spec.replicas: this makes over"},
      {workload("Deployment", "web", "", "spec: {}"),
       "in.yaml:2: Deployment web: spec.template.spec.containers: this field is required"},
      {object("extensions/v1beta1 Deployment", "web", ""),
       "in.yaml:1: Deployment web: apiVersion: a Deployment is read as apps/v1"},
      {object("apps/v1 deployment", "web", ""),
       "in.yaml:1: deployment web: kind: write Deployment"},
      {object("apps/v1 Deploymnet", "web", ""),
       "in.yaml:1: Deploymnet web: kind: apps/v1 has no kind"},
      {object("karpenter.sh/v1 NodePool.", "a", ""),
       "in.yaml:1: NodePool. a: kind: karpenter.sh/v1 has no kind"},
      {"\nmetadata: {name: web}", "in.yaml:2: kind: this field is required"},
      {pod("~"), "in.yaml:1: Pod: metadata.name: this field is required"},
      {pool("{key: kubernetes.io/hostname, operator: Exists}"),
       "in.yaml:3: NodePool main: spec.template.spec.requirements[0]: label kubernetes.io/hostname "
       "is restricted"},
      {"{\"kind\": \"Pod\",\n\"metadata\": {", "in.yaml:2: did not find expected"},
      {"replicas: 3", "in.yaml:1: this is not a Kubernetes object"},
  };
  for (const auto& [text, want] : cases) {
    const auto scenario = try_load(text);
    ASSERT_FALSE(scenario) << want;
    EXPECT_TRUE(scenario.error().message.starts_with(want)) << scenario.error().message;
  }
}

TEST(Report, ShowsNodesCostsEstimatesAndWhatIsLeft) {
  const Scenario scenario =
      load(pool("{key: topology.kubernetes.io/zone, operator: In, values: [us-east-1a]}") +
           workload("Deployment", "web", "replicas: 4") + workload("Job", R"("big\e[2J")", "") +
           object("v1 Service", "web", ""));
  const api::InstanceType& type = scenario.snapshot.pools.at(0).catalog->types.at(0);
  const api::Offering& spot = *std::ranges::find_if(type.offerings, &api::Offering::estimated);
  const engine::NewNode launch{.type = &type, .offering = &spot, .requests = {{"cpu", 2000}}};
  engine::Plan plan{.new_nodes = {launch, launch},
                    .left_over = {{{4}, "too big"}},
                    .cost_micros = 153'600,
                    .lower_bound_micros = 128'000};
  plan.new_nodes[0].pods = {0, 1};
  plan.new_nodes[1].pods = {2, 3};

  EXPECT_EQ(plan_as_table(scenario, plan),
            R"(NODEPOOL  TYPE       ZONE        CAPACITY  NODES  PODS  CPU  MEMORY  $/HOUR   $/MONTH
main      m5.xlarge  us-east-1a  spot      2      4     51%  0%      ~0.1536  ~112.13
Total                                      2      4     51%  0%      ~0.1536  ~112.13

This is 20.0% above the lower bound of $0.1280 an hour, which no plan can beat.
~ marks an estimate; --prices gives your own prices.

Unschedulable:
  Job/default/big\u001b[2J (1 pod): too big

Notes:
  A default AL2023 class stands in for EC2NodeClass/mine.
  Skipped 1 Service.
)");
  Document document;
  const std::string text = plan_as_json(scenario, plan);
  const Field report = document.parse(text).value();
  EXPECT_TRUE(text.contains("\"cost\": 0.1536,"));
  EXPECT_TRUE(report["estimated"].boolean());
  EXPECT_EQ(report["nodes"].items().at(1)["pods"].text(),
            R"([{"owner":"Deployment/default/web","count":2}])");
  EXPECT_EQ(report["unschedulable"].items().at(0)["owner"].view(), "Job/default/big\x1b[2J");
  EXPECT_EQ(report["skipped"].text(), R"({"Service":1})");
}

TEST(Gated, StaticNodesAreFilledFirstAndBuffersAndOverlaysCount) {
  const std::string fixed = object(
      "karpenter.sh/v1 NodePool", "fixed",
      "spec: {replicas: 3, limits: {nodes: 2}, template: {spec: {requirements: [], nodeClassRef: "
      "{group: karpenter.k8s.aws, kind: EC2NodeClass, name: mine}}}}");
  const std::string overlay = object("karpenter.sh/v1alpha1 NodeOverlay", "deal",
                                     "spec: {price: '0.01', requirements: [{key: "
                                     "karpenter.sh/nodepool, operator: In, values: [fixed]}]}");
  const auto buffer = [](std::string_view name, std::string_view target) {
    return object(
        "autoscaling.x-k8s.io/v1beta1 CapacityBuffer", name,
        fmt::format("spec: {{percentage: 50, scalableRef: {{kind: Deployment, name: {}}}}}",
                    target));
  };
  Scenario scenario =
      load(pool("{key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}") + fixed +
           overlay + workload("Deployment", "web", "replicas: 4") + buffer("spare", "web") +
           buffer("lost", "absent") +
           node("old, labels: {karpenter.sh/nodepool: fixed, karpenter.sh/initialized: 'true'}",
                "unschedulable: true"));
  EXPECT_EQ(count_pods(scenario)["CapacityBuffer/default/spare"], 2);
  EXPECT_TRUE(says(scenario, "CapacityBuffer/default/lost"));
  EXPECT_TRUE(says(scenario, "feature gates"));

  engine::Plan plan = engine::make_plan(scenario.snapshot);
  EXPECT_TRUE(engine::verify(scenario.snapshot, plan).empty());
  include_static_nodes(scenario, plan);
  ASSERT_EQ(plan.new_nodes.size(), 2);
  EXPECT_EQ(scenario.snapshot.pools[plan.new_nodes[1].pool].pool->meta.name, "fixed");
  EXPECT_EQ(plan.new_nodes[1].pods.size(), 3);
  EXPECT_TRUE(plan.placements.empty());
  EXPECT_EQ(plan.cost_micros, 202'000);
}

}  // namespace
}  // namespace tenon::cli
