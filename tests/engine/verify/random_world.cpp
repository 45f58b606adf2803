#include <algorithm>

#include "tests/engine/verify/world.hpp"

namespace tenon::engine::small {
namespace {

template <class T = std::string>
T one_of(const Pick& pick, std::initializer_list<std::type_identity_t<T>> options) {
  return options.begin()[pick(static_cast<int>(options.size()))];
}

bool one_in(const Pick& pick, int chances) { return pick(chances) == chances - 1; }

std::string app_name(int number) { return std::string(1, static_cast<char>('p' + number)); }

std::string random_selector(const Pick& pick) {
  return fmt::format("nodeSelector: {{{}}}\n",
                     one_of(pick, {"topology.kubernetes.io/zone: b", "kubernetes.io/arch: amd64",
                                   "kubernetes.io/arch: arm64", "team: first", "team: second"}));
}

Pods random_app(const Pick& pick, int number, int apps, bool entangled, int& rules_left) {
  Pods pods{.app = app_name(number),
            .requests = one_of(
                pick, {"cpu: 500m", "cpu: 1", "cpu: 1500m", "cpu: 3", "cpu: 250m, memory: 3Gi"}),
            .host_port = one_in(pick, 8) ? 80 : 0,
            .claims = one_in(pick, 6) ? one_of(pick, {"new", "a", "c"}) : ""};
  if (one_in(pick, 4)) pods.spec += random_selector(pick);
  if (one_in(pick, 2)) pods.spec += "tolerations: [{operator: Exists}]\n";

  const auto key = [&] { return one_of(pick, {"zone", "host"}); };
  const auto target = [&] {
    return one_in(pick, 3) && entangled ? app_name(pick(apps)) : pods.app;
  };
  if (one_in(pick, 2) && rules_left-- > 0) {
    const std::string over = key();
    const std::string whom = target();
    pods.spec += spread(over, whom,
                        one_of(pick, {"", "", "maxSkew: 2", "minDomains: 3",
                                      "nodeTaintsPolicy: Honor", "nodeAffinityPolicy: Ignore"}));
  }
  const int kind = pick(5);
  if (kind == 2) {
    pods.spec +=
        "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
        "{nodeSelectorTerms: ["
        "{matchExpressions: [{key: topology.kubernetes.io/zone, operator: NotIn, values: [a]}]}, "
        "{matchExpressions: [{key: kubernetes.io/arch, operator: In, values: [arm64]}]}]}}}\n";
  } else if (kind > 2 && rules_left-- > 0) {
    const std::string over = key();
    pods.spec += (kind == 3 || !entangled ? anti_affinity : affinity)(over, target());
  }
  return pods;
}

}  // namespace

World random_world(const Pick& pick, const Mix& mix) {
  World world;
  const std::string claim = one_of(
      pick,
      {"", "", "requirements: [{key: topology.kubernetes.io/zone, operator: In, values: [a, b]}]",
       "requirements: [{key: kubernetes.io/arch, operator: NotIn, values: [arm64]}]"});
  world.add_pool("first", claim,
                 one_in(pick, 5) && mix.entangled
                     ? one_of(pick, {"limits: {cpu: 8}", "limits: {nodes: 2}"})
                     : "");
  if (one_in(pick, 3)) {
    world.add_pool("second", one_of(pick, {"", "taints: [{key: second, effect: NoSchedule}]"}));
  }
  if (one_in(pick, 2)) {
    const std::string selector = one_in(pick, 2) ? random_selector(pick) : "";
    world.add_daemon({.app = "agent",
                      .requests = "cpu: 500m",
                      .spec = mix.entangled || !selector.contains("zone") ? selector : "",
                      .host_port = one_in(pick, 6) ? 80 : 0});
  }

  std::vector<Pods> apps(1 + pick(mix.most_apps));
  const auto app_count = static_cast<int>(apps.size());
  int rules_left = mix.most_topology_rules;
  for (int i = 0; i < app_count; ++i)
    apps[i] = random_app(pick, i, app_count, mix.entangled, rules_left);

  // Bound pods obey no rule, as after a node is lost or a label changes.
  for (int node = pick(3); node > 0; --node) {
    const std::string name = fmt::format("n{}", node);
    const std::string zone = one_of(pick, {"a", "b", "c"});
    world.add_node(name, zone, one_of<int>(pick, {2, 4}));
    for (int pods = pick(3); pods > 0; --pods) world.add(apps[pick(app_count)], name);
  }
  std::vector<int> counts(apps.size());
  for (int pods = pick(mix.most_waiting); pods >= 0; --pods) ++counts[pick(app_count)];
  for (int i = 0; i < app_count; ++i) {
    apps[i].count = counts[i];
    if (counts[i] > 0) world.add(apps[i]);
  }
  return world;
}

Plan random_plan(const Pick& pick, const World& world) {
  using Names = std::vector<std::string>;
  const Snapshot& snapshot = world.snapshot;
  Plan plan;
  for (PodIndex pod = 0; pod < snapshot.waiting.size(); ++pod) {
    const int choice = pick(6);
    if (choice == 5) {
      plan.left_over.push_back({{pod}});
    } else if (choice == 4 && !snapshot.nodes.empty()) {
      plan.placements.push_back({pod, NodeIndex(pick(static_cast<int>(snapshot.nodes.size())))});
    } else if (choice >= 2 && !plan.new_nodes.empty()) {
      plan.new_nodes[pick(static_cast<int>(plan.new_nodes.size()))].pods.push_back(pod);
    } else {
      const auto types =
          one_of<Names>(pick, {{"large"}, {"small"}, {"medium", "small"}, {"large", "medium"}});
      const auto zones = one_of<Names>(pick, {{"a"}, {"b"}, {"a"}, {"b"}, {"c"}, {"a", "b"}});
      plan.new_nodes.push_back(
          world.new_node({pod}, types, zones, pick(static_cast<int>(snapshot.pools.size()))));
    }
  }
  return plan;
}

}  // namespace tenon::engine::small
