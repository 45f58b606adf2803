#include <gtest/gtest.h>

#include "api/keys.hpp"
#include "tests/engine/scene.hpp"

namespace tenon::engine::small {
namespace {

constexpr std::string_view zone = api::label::zone;
constexpr std::string_view cpus = "karpenter.k8s.aws/instance-cpu";
constexpr std::string_view tainted = "taints: [{key: gpu, effect: NoSchedule}]";
constexpr const char* tolerant = "tolerations: [{operator: Exists}]\n";

std::string in_zone(std::string_view name) {
  return fmt::format("nodeSelector: {{{}: {}}}\n", zone, name);
}
std::string needs(const std::string& lines) { return fmt::format("requirements: [{}]", lines); }

std::string prefers(std::string_view kind, std::string_view term) {
  return fmt::format(
      "affinity: {{{}: {{preferredDuringSchedulingIgnoredDuringExecution: [{}]}}}}\n", kind, term);
}
std::string prefers_zone(std::string_view name, int weight = 1) {
  return fmt::format("{{weight: {}, preference: {{matchExpressions: [{}]}}}}", weight,
                     is(zone, "In", name));
}
std::string about(std::string_view key, std::string_view app) {
  return fmt::format(
      "{{weight: 1, podAffinityTerm: {{topologyKey: {}, labelSelector: {{matchLabels: {{app: "
      "{}}}}}}}}}",
      key, app);
}

// Each starts with pool `main` over the small catalogue, unless `pool` is null.
struct Case {
  const char* name;
  void (*build)(Scene&);
  const char* outcome;
  const char* reason = nullptr;  // A part of the first one.
  const char* pool = "";
};

void run(std::initializer_list<Case> cases) {
  for (const Case& each : cases) {
    SCOPED_TRACE(each.name);
    Scene scene;
    if (each.pool != nullptr) scene.add_pool("main", each.pool);
    each.build(scene);
    EXPECT_EQ(scene.outcome(), each.outcome);
    const Plan plan = scene.plan();
    if (each.reason != nullptr) {
      ASSERT_FALSE(plan.left_over.empty());
      EXPECT_TRUE(plan.left_over.front().reason.contains(each.reason))
          << plan.left_over.front().reason;
    }
    scene.launch(plan);
    EXPECT_TRUE(scene.plan().new_nodes.empty());
  }
}

TEST(Rules, RequestsAndDaemons) {
  run({
      {"an exact fit", [](Scene& s) { s.add({"web", 4}); }, "main/small: 4 web"},
      {"one millicore more", [](Scene& s) { s.add({"web", 1, "cpu: 2001m"}); },
       "main/medium: 1 web"},
      {"daemons take room",
       [](Scene& s) {
         s.add_daemon({"logs"});
         s.add({"web", 4});
       },
       "main/medium: 4 web"},
      {"only on the types that they select",
       [](Scene& s) {
         s.add_daemon({"logs", 1, "cpu: 1", "nodeSelector: {kubernetes.io/arch: arm64}"});
         s.add({"web", 4});
       },
       "main/small: 4 web"},
      {"a daemon that might land counts in full",
       [](Scene& s) {
         s.add_daemon({"logs", 1, "cpu: 1", in_zone("b")});
         s.add({"web", 4});
       },
       "main/medium: 4 web"},
      {"a daemon kept off by a taint takes nothing",
       [](Scene& s) {
         s.add_daemon({"logs"});
         s.add({"web", 4, "cpu: 500m", tolerant});
       },
       "main/small: 4 web", nullptr, tainted.data()},
      {"too large", [](Scene& s) { s.add({"web", 1, "cpu: 9"}); }, "left: 1 web",
       "needs cpu=9, but the nearest type that suits it in NodePool main, large, has cpu=8"},
      {"an unknown resource", [](Scene& s) { s.add({"web", 1, "example.com/fpga: 1"}); },
       "left: 1 web", "example.com/fpga=1"},
      {"an absurd pod stalls no other",
       [](Scene& s) {
         s.add({"huge", 3, "cpu: 9e18, memory: 9e18"});
         s.add({"fussy", 1, "cpu: 1", any_of(std::vector(500, is(zone, "In", "a")))});
         s.add({"web"});
       },
       "left: 1 fussy 3 huge, main/small: 1 web", "the limit is 200"},
      {"no pool", [](Scene& s) { s.add({"web"}); }, "left: 1 web", "no NodePool is ready", nullptr},
  });
}

TEST(Rules, LabelsAndTaints) {
  run({
      {"a selector pins the zone", [](Scene& s) { s.add({"web", 1, "cpu: 1", in_zone("b")}); },
       "main/small@b: 1 web"},
      {"an unknown zone", [](Scene& s) { s.add({"web", 1, "cpu: 1", in_zone("z")}); },
       "left: 1 web", "NodePool main offers only a, b, c"},
      {"a custom label that no pool gives",
       [](Scene& s) { s.add({"web", 1, "cpu: 1", "nodeSelector: {disk: ssd}"}); }, "left: 1 web",
       "gives its nodes no such label"},
      {"NotIn passes without the label",
       [](Scene& s) { s.add({"web", 1, "cpu: 1", any_of({is("disk", "NotIn", "ssd")})}); },
       "main/small: 1 web"},
      {"a contradiction is not DoesNotExist",
       [](Scene& s) {
         s.add(
             {"web", 1, "cpu: 1", any_of({is("disk", "NotIn", "x") + "," + is("disk", "Exists")})});
       },
       "left: 1 web"},
      {"pods choose the value of an open label",
       [](Scene& s) {
         s.add({"one", 1, "cpu: 1", "nodeSelector: {tenant: one}"});
         s.add({"two", 1, "cpu: 2", "nodeSelector: {tenant: two}"});
         s.add({"any", 1, "cpu: 1"});
       },
       "main/small: 1 any 1 one, main/small: 1 two", nullptr,
       "requirements: [{key: tenant, operator: Exists}]"},
      {"bounds",
       [](Scene& s) {
         s.stock({{"m.2", 2, 0.1}, {"m.4", 4, 0.2}, {"m.8", 8, 0.4}});
         s.add({"web", 1, "cpu: 1", any_of({is(cpus, "Gt", "'2'") + "," + is(cpus, "Lt", "'8'")})});
       },
       "main/m.4: 1 web"},
      {"required terms go in order, not by price",
       [](Scene& s) {
         s.add({"web", 1, "cpu: 1",
                any_of({is(zone, "In", "z"), is(zone, "In", "c"), is(zone, "In", "a")})});
       },
       "main/small@c: 1 web"},
      {"a pod that shuns pools",
       [](Scene& s) {
         s.add({"web", 1, "cpu: 1", any_of({is(api::label::node_pool, "DoesNotExist")})});
       },
       "silent: 1 web"},
      {"a hostname",
       [](Scene& s) { s.add({"web", 1, "cpu: 1", "nodeSelector: {kubernetes.io/hostname: x}"}); },
       "left: 1 web", "restricted"},
      {"a taint", [](Scene& s) { s.add({"web"}); }, "left: 1 web",
       "does not tolerate the taint gpu:NoSchedule", tainted.data()},
      {"a startup taint", [](Scene& s) { s.add({"web"}); }, "main/small: 1 web", nullptr,
       "startupTaints: [{key: cni, effect: NoSchedule}]"},
  });
}

TEST(Rules, ExistingNodes) {
  run({
      {"they fill first",
       [](Scene& s) {
         s.add_node("n1", "a", 1);
         s.add({"web", 3});
       },
       "main/small: 1 web, n1: 2 web"},
      {"initialised ones before others",
       [](Scene& s) {
         s.add_node("n1", "a", 2).initialized = false;
         s.add_node("n2", "a", 2);
         s.add({"web"});
       },
       "n2: 1 web"},
      {"a deleting one takes none",
       [](Scene& s) {
         s.add_node("n1", "a", 2).deleting = true;
         s.add({"web"});
       },
       "main/small: 1 web"},
      {"nor one that is overcommitted in anything",
       [](Scene& s) {
         s.add_node("n1", "a", 2);
         s.add({"old", 1, "example.com/fpga: 1"}, "n1");
         s.add({"web"});
       },
       "main/small: 1 web"},
      {"room is held for daemons yet to come",
       [](Scene& s) {
         s.add_node("n1", "a", 1);
         s.add_daemon({"logs"});
         s.add({"web", 2});
       },
       "main/small: 1 web, n1: 1 web"},
      {"they take the pods that save the most",
       [](Scene& s) {
         s.add_node("n1", "a", 3);
         s.add({"big", 1, "cpu: 2"});
         s.add({"web", 2, "cpu: 1500m"});
       },
       "main/small: 1 big, n1: 2 web"},
      {"a pod keeps its planned node",
       [](Scene& s) {
         s.add_node("n1", "a", 2);
         s.add_node("n2", "a", 2);
         s.add({"web"});
         s.snapshot.waiting[0].planned_node = "n2";
       },
       "n2: 1 web"},
      {"but not against its spread",
       [](Scene& s) {
         s.add_node("n1", "a", 4);
         s.add({"web", 2, "cpu: 1", spread("zone", "web")});
         for (WaitingPod& each : s.snapshot.waiting) each.planned_node = "n1";
       },
       "main/small@b: 1 web, n1: 1 web"},
  });
}

TEST(Rules, PortsAndVolumes) {
  run({
      {"one host port to a node", [](Scene& s) { s.add({"web", 2, "cpu: 1", "", 80}); },
       "main/small: 1 web, main/small: 1 web"},
      {"a daemon's port",
       [](Scene& s) {
         s.add_node("n1", "a", 8);
         s.add_daemon({"proxy", 1, "cpu: 1", "", 80});
         s.add({"web", 1, "cpu: 1", "", 80});
       },
       "left: 1 web", "a DaemonSet may take host port 80"},
      {"a volume's zone", [](Scene& s) { s.add({"db", 1, "cpu: 1", "", 0, "b"}); },
       "main/small@b: 1 db"},
      {"attach limits hold on new nodes",
       [](Scene& s) { s.add({"db", 3, "cpu: 100m", "", 0, "new"}); }, "main/medium: 3 db"},
      {"a shared volume attaches once",
       [](Scene& s) {
         s.add_node("n1", "a", 1);
         s.add({"db", 1, "cpu: 100m", "", 0, "a"}, "n1");
         const std::string claim = s.snapshot.storage.claims.begin()->first.name;
         s.add({"backup", 2, "cpu: 100m",
                "volumes: [{name: v, persistentVolumeClaim: {claimName: " + claim + "}}]"});
       },
       "n1: 2 backup"},
      {"a missing claim",
       [](Scene& s) {
         s.add(
             {"db", 1, "cpu: 1", "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"});
       },
       "left: 1 db", "PersistentVolumeClaim data cannot be used: it does not exist"},
      {"a volume does not shrink the zones of a spread",
       [](Scene& s) { s.add({"db", 2, "cpu: 1", spread("zone", "db"), 0, "a"}); },
       "left: 1 db, main/small@a: 1 db", "a has 1, b has 0, c has 0"},
  });
}

TEST(Rules, Spread) {
  run({
      {"over zones", [](Scene& s) { s.add({"web", 6, "cpu: 1", spread("zone", "web")}); },
       "main/small@a: 2 web, main/small@b: 2 web, main/small@c: 2 web"},
      {"bound pods count",
       [](Scene& s) {
         s.add_node("n1", "a", 8);
         s.add({"web"}, "n1");
         s.add({"web", 2, "cpu: 1", spread("zone", "web")});
       },
       "main/small@b: 1 web, main/small@c: 1 web"},
      {"over hosts, whose minimum is zero",
       [](Scene& s) { s.add({"web", 2, "cpu: 1", spread("host", "web")}); },
       "main/small: 1 web, main/small: 1 web"},
      {"a selector limits the domains",
       [](Scene& s) { s.add({"web", 2, "cpu: 1", spread("zone", "web") + in_zone("a")}); },
       "main/small@a: 2 web"},
      {"unless the policy ignores it",
       [](Scene& s) {
         s.add_node("n1", "b", 8);
         s.add({"web", 2, "cpu: 1",
                spread("zone", "web", "nodeAffinityPolicy: Ignore") + in_zone("a")});
       },
       "left: 1 web, main/small@a: 1 web"},
      {"a counted pod keeps out of the only zone that the owner has",
       [](Scene& s) {
         s.add({"db", 1, "cpu: 2"});
         s.add({"db", 1, "cpu: 2", spread("zone", "db"), 0, "a"});
       },
       "main/small@a: 1 db, main/small@b: 1 db"},
      {"minDomains",
       [](Scene& s) { s.add({"web", 4, "cpu: 1", spread("zone", "web", "minDomains: 4")}); },
       "left: 1 web, main/small@a: 1 web, main/small@b: 1 web, main/small@c: 1 web",
       "minDomains is 4"},
      {"free pods leave a pinned zone's share to the pinned",
       [](Scene& s) {
         s.add({"web", 4, "cpu: 1", spread("zone", "web")});
         s.add({"web", 2, "cpu: 1", spread("zone", "web"), 0, "a"});
       },
       "main/small@a: 2 web, main/small@b: 2 web, main/small@c: 2 web"},
      {"a zone that only a pool that they cannot use names",
       [](Scene& s) {
         s.add_pool("other", tainted);
         s.stock({{"m.2", 2, 0.1}}, "abcd");
         s.add({"web", 6, "cpu: 1", spread("zone", "web")});
       },
       "main/small@a: 2 web, main/small@b: 2 web, main/small@c: 2 web"},
      {"over the values of a pool's own label",
       [](Scene& s) {
         s.add({"web", 4, "cpu: 1",
                "topologySpreadConstraints: [{topologyKey: cell, maxSkew: 1, labelSelector: "
                "{matchLabels: {app: web}}}]"});
       },
       "main/small: 2 web, main/small: 2 web", nullptr,
       "requirements: [{key: cell, operator: In, values: [one, two]}]"},
      {"over a label that no node has",
       [](Scene& s) {
         s.add({"web", 1, "cpu: 1",
                "topologySpreadConstraints: [{topologyKey: rack, maxSkew: 1, labelSelector: {}}]"});
       },
       "left: 1 web", "needs the label rack"},
  });
}

TEST(Rules, Affinity) {
  run({
      {"anti-affinity takes all zones in one round",
       [](Scene& s) { s.add({"db", 4, "cpu: 1", anti_affinity("zone", "db")}); },
       "left: 1 db, main/small@a: 1 db, main/small@b: 1 db, main/small@c: 1 db",
       "anti-affinity to pods with app In [db]"},
      {"a bound pod's anti-affinity keeps others out",
       [](Scene& s) {
         s.add_node("n1", "a", 8);
         s.add({"db", 1, "cpu: 1", anti_affinity("host", "web")}, "n1");
         s.add({"web"});
       },
       "main/small: 1 web"},
      {"affinity follows a bound pod",
       [](Scene& s) {
         s.add_node("n1", "b", 1);
         s.add({"db", 1, "cpu: 1"}, "n1");
         s.add({"web", 1, "cpu: 1", affinity("zone", "db")});
       },
       "main/small@b: 1 web"},
      {"and a waiting one",
       [](Scene& s) {
         s.add({"web", 1, "cpu: 3", affinity("host", "db")});
         s.add({"db", 1, "cpu: 1"});
       },
       "main/medium: 1 db 1 web"},
      {"which goes where its follower can",
       [](Scene& s) {
         s.add({"db", 1, "cpu: 1"});
         s.add({"web", 1, "cpu: 1", affinity("zone", "db") + in_zone("b")});
       },
       "main/small@b: 1 db 1 web"},
      {"pods that match themselves start in one zone",
       [](Scene& s) { s.add({"web", 2, "cpu: 5", affinity("zone", "web")}); },
       "main/large@a: 1 web, main/large@a: 1 web"},
      {"nothing to follow", [](Scene& s) { s.add({"web", 1, "cpu: 1", affinity("zone", "db")}); },
       "left: 1 web", "none is running or planned"},
  });
}

TEST(Rules, Preferences) {
  run({
      {"a new node that meets one beats an existing node",
       [](Scene& s) {
         s.add_node("n1", "a", 8);
         s.add({"web", 1, "cpu: 1", prefers("nodeAffinity", prefers_zone("b"))});
       },
       "main/small@b: 1 web"},
      {"unless they are ignored",
       [](Scene& s) {
         s.snapshot.policy.respect_preferences = false;
         s.add_node("n1", "a", 8);
         s.add({"web", 1, "cpu: 1", prefers("nodeAffinity", prefers_zone("b"))});
       },
       "n1: 1 web"},
      {"the heaviest goes first",
       [](Scene& s) {
         s.add({"web", 1, "cpu: 1",
                prefers("nodeAffinity", prefers_zone("z", 9) + "," + prefers_zone("c", 5) + "," +
                                            prefers_zone("b"))});
       },
       "main/small@c: 1 web"},
      {"anti-affinity holds while it can",
       [](Scene& s) {
         s.add(
             {"web", 2, "cpu: 1", prefers("podAntiAffinity", about(api::label::hostname, "web"))});
       },
       "main/small: 1 web, main/small: 1 web"},
      {"and gives way at a limit",
       [](Scene& s) {
         s.add_pool("main", "", "limits: {nodes: 1}");
         s.add(
             {"web", 2, "cpu: 1", prefers("podAntiAffinity", about(api::label::hostname, "web"))});
       },
       "main/small: 2 web", nullptr, nullptr},
      {"ScheduleAnyway gives way",
       [](Scene& s) {
         s.add({"db", 2, "cpu: 1", spread("zone", "db", "whenUnsatisfiable: ScheduleAnyway"), 0,
                "a"});
       },
       "main/small@a: 2 db"},
      {"PreferNoSchedule is the last resort, whatever the weight",
       [](Scene& s) {
         s.add_pool("heavy", "taints: [{key: x, effect: PreferNoSchedule}]", "weight: 9");
         s.add({"web", 1, "cpu: 2"});
         s.add({"job", 1, "cpu: 2", "nodeSelector: {team: heavy}"});
       },
       "heavy/small: 1 job, main/small: 1 web"},
  });
}

TEST(Rules, WeightsAndLimits) {
  run({
      {"weight outranks price",
       [](Scene& s) {
         s.add_pool("heavy", needs(is(api::label::arch, "In", "arm64")), "weight: 9");
         s.add({"web"});
       },
       "heavy/large: 1 web"},
      {"equal weights go by price",
       [](Scene& s) {
         s.add_pool("zeta", needs(is(api::label::arch, "In", "arm64")));
         s.add({"web"});
       },
       "main/small: 1 web"},
      {"spare room in a lighter pool is used",
       [](Scene& s) {
         s.add_pool("heavy", "", "weight: 9");
         s.add({"web"});
         s.add({"job", 1, "cpu: 1", "nodeSelector: {team: main}"});
       },
       "main/small: 1 job 1 web"},
      {"a full pool passes pods on",
       [](Scene& s) {
         s.add_pool("heavy", "", "weight: 9, limits: {cpu: 4}");
         s.add({"web", 3, "cpu: 2"});
       },
       "heavy/medium: 2 web, main/small: 1 web"},
      {"nodes are counted within a round",
       [](Scene& s) {
         s.add_pool("main", "", "limits: {nodes: 1}");
         s.add({"web", 3, "cpu: 4"});
       },
       "left: 1 web, main/large: 2 web", "at its limit of nodes=1", nullptr},
      {"the most pods get in",
       [](Scene& s) {
         s.add_pool("main", "", "limits: {cpu: 4}");
         s.add({"big", 1, "cpu: 4"});
         s.add({"web", 4, "cpu: 1"});
       },
       "left: 1 big, main/medium: 4 web", nullptr, nullptr},
      {"but priority comes first",
       [](Scene& s) {
         s.add_pool("main", "", "limits: {cpu: 4}");
         s.add({"web", 4, "cpu: 1"});
         s.add({"big", 1, "cpu: 4", "priority: 9"});
       },
       "left: 4 web, main/medium: 1 big", nullptr, nullptr},
  });
}

TEST(Rules, WhatALaunchGives) {
  run({
      {"two small nodes can be cheaper than one large",
       [](Scene& s) {
         s.stock({{"m5dn.xlarge", 4, 0.272, 0.1348}, {"m5dn.2xlarge", 8, 0.544, 0.2903}});
         s.add({"web", 2, "cpu: 3"});
       },
       "main/spot:m5dn.xlarge: 1 web, main/spot:m5dn.xlarge: 1 web"},
      {"a tie goes to fewer nodes",
       [](Scene& s) {
         s.stock({{"m.2", 2, 0.1}, {"m.4", 4, 0.2}});
         s.add({"web", 2, "cpu: 2"});
       },
       "main/m.4: 2 web"},
      {"Spot that is dearer than On-Demand is not bought",
       [](Scene& s) {
         s.stock({{"m.2", 2, 0.1, 0.2}});
         s.add({"web"});
       },
       "main/m.2: 1 web"},
      {"plain pods do not get cheap accelerators or metal",
       [](Scene& s) {
         s.stock({{"m.2", 2, 0.1}, {"g.2", 2, 0.05, 0, 1}, {"m.metal", 8, 0.06}});
         s.add({"web"});
       },
       "main/m.2: 1 web"},
      {"but they fill an accelerated node",
       [](Scene& s) {
         s.stock({{"m.2", 2, 0.1}, {"g.2", 2, 0.5, 0, 1}});
         s.add({"web"});
         s.add({"ml", 1, "nvidia.com/gpu: 1"});
       },
       "main/g.2: 1 ml 1 web"},
      {"sold out",
       [](Scene& s) {
         s.stock(
             {{"m.2", 2, 0.1}, {.name = "m.8", .cpus = 8, .on_demand = 0.4, .available = false}});
         s.add({"web", 1, "cpu: 4"});
       },
       "left: 1 web", "sold out or not on offer, such as on-demand m.8"},
      {"a sold-out heavy pool is passed over",
       [](Scene& s) {
         s.add_pool("heavy", needs(is(api::label::capacity_type, "In", "spot")), "weight: 9");
         s.stock({{.name = "m.2", .cpus = 2, .on_demand = 0.1, .spot = 0.03, .available = false}});
         s.add({"web"});
       },
       "main/small: 1 web"},
      {"pods fall back from a reservation that is used up",
       [](Scene& s) {
         s.stock({{.name = "m.2", .cpus = 2, .on_demand = 0.1, .reserved_in_a = 1}});
         s.add({"web", 4, "cpu: 1"});
       },
       "main/m.2: 2 web, main/reserved:m.2@a: 2 web"},
  });
}

TEST(Rules, MinValues) {
  constexpr const char* two_types =
      "requirements: [{key: node.kubernetes.io/instance-type, operator: Exists, minValues: 2}]";
  run({
      {"a node stays small enough for two types", [](Scene& s) { s.add({"web", 2, "cpu: 4"}); },
       "main/medium: 1 web, main/medium: 1 web", nullptr, two_types},
      {"Strict fails", [](Scene& s) { s.add({"web", 1, "cpu: 5"}); }, "left: 1 web",
       "has minValues 2", two_types},
      {"BestEffort relaxes, in the first pool",
       [](Scene& s) {
         s.snapshot.policy.strict_min_values = false;
         s.add({"web", 1, "cpu: 5"});
       },
       "main/large: 1 web", nullptr, two_types},
  });
}

}  // namespace
}  // namespace tenon::engine::small
