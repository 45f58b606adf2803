#include "tests/simulation/users.hpp"

#include <array>

#include "aws/node_class.hpp"

namespace tenon::simulation {

using testing::yaml;

Users::Users(Stage& stage, Referee& referee) : stage_(stage), referee_(referee) {
  stage.api.create(aws::NodeClass::kind, yaml(fmt::format(R"(
    metadata: {{name: default}}
    spec:
      role: KarpenterNodeRole-demo
      userData: "#!/bin/sh\necho {}"
      amiSelectorTerms: [{{alias: al2023@latest}}]
      subnetSelectorTerms: [{{tags: {{karpenter.sh/discovery: demo}}}}]
      securityGroupSelectorTerms: [{{tags: {{karpenter.sh/discovery: demo}}}}])",
                                                          canary)));
  if (stage.percent(60)) pools_.emplace_back("limited");
  for (const std::string& name : pools_) add_pool(name);
  for (int count = 1 + stage.below(4); count > 0; --count) add_app();
}

std::string Users::budgets(bool may_be_zero) {
  constexpr std::array sizes{"1", "1", "2", "3", "10%", "50%"};
  return fmt::format("budgets: [{{nodes: '{}'}}]",
                     may_be_zero && stage_.percent(20) ? "0" : stage_.one_of(sizes));
}

void Users::add_pool(const std::string& name) {
  Stage& dice = stage_;
  std::string spec = fmt::format("disruption: {{consolidateAfter: {}, ",
                                 dice.one_of(std::array{"0s", "30s", "2m"}));
  constexpr std::array policies{"WhenEmptyOrUnderutilized", "WhenEmptyOrUnderutilized", "WhenEmpty",
                                "Balanced"};
  spec += fmt::format("consolidationPolicy: {}, ", dice.one_of(policies));
  spec += budgets(false) + "}, ";
  if (name != pools_.front()) {
    spec += fmt::format("weight: 10, limits: {{cpu: {}}}, ", 4 + 2 * dice.below(8));
  }
  spec += fmt::format(
      "template: {{spec: {{requirements: [{{key: karpenter.sh/capacity-type, operator: In, "
      "values: [{}]}}], ",
      dice.one_of(std::array{"on-demand", "on-demand", "spot", "spot, on-demand"}));
  if (dice.percent(15)) spec += "expireAfter: 25m, ";
  if (dice.percent(20)) spec += "terminationGracePeriod: 3m, ";
  spec += "}}";
  stage_.tell(fmt::format("a user adds pool {}: {}", name, spec));
  stage_.add_pool(name, '{' + spec + '}');
}

void Users::edit_pool(const std::string& name, std::string_view spec) {
  stage_.tell(fmt::format("a user edits pool {}: {}", name, spec));
  stage_.api.patch(api::NodePool::kind, {"", name}, {{"spec", yaml(spec)}});
}

void Users::add_app() {
  Stage& dice = stage_;
  App& app = apps_.emplace_back(fmt::format("app{}", apps_.size()), 12, dice.percent(20));
  std::string spec = fmt::format("terminationGracePeriodSeconds: {}, ", 1 + 15 * dice.below(3));
  if (dice.percent(30)) {
    app.most_replicas = 6;
    spec += fmt::format(
        "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
        "[{{topologyKey: kubernetes.io/hostname, labelSelector: {{matchLabels: {{app: "
        "{}}}}}}}]}}}}, ",
        app.name);
  }
  if (dice.percent(25)) spec += "nodeSelector: {topology.kubernetes.io/zone: us-east-1b}";
  const std::string cpu = fmt::format("{}m", 250 * (1 + dice.below(12)));
  const std::string memory = fmt::format("{}Gi", 1 + dice.below(6));
  const int replicas = 1 + dice.below(app.most_replicas);
  const std::string pod =
      fmt::format("{{metadata: {{annotations: {{{}}}}}, spec: {{{}}}}}",
                  app.pinned ? "karpenter.sh/do-not-disrupt: 'true'" : "", spec);
  stage_.tell(
      fmt::format("a user deploys {} x {} ({}, {}): {}", replicas, app.name, cpu, memory, pod));
  stage_.deploy(app.name, replicas, cpu, memory, pod);
  if (dice.percent(40)) stage_.protect(app.name, 1 + dice.below(2));
}

void Users::delete_node() {
  if (stage_.cluster.claims.size() == 0) return;
  const api::ClaimPtr claim = stage_.one_of(stage_.claims());
  referee_.excuse(claim->provider_id);
  if (claim->node_name.empty() || stage_.percent(50)) {
    stage_.tell("a user deletes claim " + claim->meta.name);
    stage_.api.remove(api::NodeClaim::kind, claim->meta.key());
  } else {
    stage_.tell("a user deletes the Node of " + claim->meta.name);
    stage_.api.remove(api::Node::kind, {"", claim->node_name});
  }
}

// Kubernetes deletes the claims of a pool that is gone.
void Users::replace_pool() {
  const std::string name = stage_.one_of(pools_);
  stage_.tell("a user deletes pool " + name);
  stage_.api.remove(api::NodePool::kind, {"", name});
  add_pool(name);
}

void Users::act() {
  Stage& dice = stage_;
  const int roll = dice.below(100);
  const std::string pool = dice.one_of(pools_);
  if (roll < 50) {
    const App app = dice.one_of(apps_);
    const int replicas = dice.percent(25) ? 0 : dice.below(app.most_replicas + 1);
    stage_.tell(fmt::format("a user scales {} to {}", app.name, replicas));
    stage_.scale(app.name, replicas);
  } else if (roll < 60) {
    if (apps_.size() < 6) add_app();
  } else if (roll < 70) {
    edit_pool(pool, fmt::format("template: {{metadata: {{labels: {{v: v{}}}}}}}", dice.below(3)));
  } else if (roll < 80) {
    edit_pool(pool, fmt::format("disruption: {{{}}}", budgets(true)));
  } else if (roll < 85) {
    stage_.tell("a user edits the class");
    stage_.api.patch(aws::NodeClass::kind, {"", "default"},
                     yaml(fmt::format("spec: {{tags: {{v: v{}}}}}", dice.below(3))));
  } else if (roll < 97) {
    delete_node();
  } else {
    replace_pool();
  }
}

void Users::go_home() {
  for (const std::string& name : pools_) {
    std::string spec = fmt::format("disruption: {{{}}}", budgets(false));
    if (stage_.cluster.pools.named(name)->template_spec.expire_after < 1h) {
      spec += "\ntemplate: {spec: {expireAfter: 720h}}";
    }
    edit_pool(name, spec);
  }
  for (const App& app : apps_) {
    if (app.pinned) stage_.scale(app.name, 0);
  }
}

}  // namespace tenon::simulation
