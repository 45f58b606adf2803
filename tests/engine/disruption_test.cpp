#include <random>
#include <ranges>
#include <set>

#include <gtest/gtest.h>

#include "api/keys.hpp"
#include "engine/disruption/advance.hpp"
#include "engine/disruption/search.hpp"
#include "engine/disruption/toll.hpp"
#include "engine/verify.hpp"
#include "tests/engine/verify/world.hpp"

namespace tenon::engine::disruption {
namespace {

using api::DisruptionReason;

// Nodes of the small catalogue, in one pool.
class Estate {
 public:
  explicit Estate(std::string_view claim = "", std::string_view spec = "") {
    world.add_pool("default", claim, spec);
  }

  void add_node(const std::string& name, std::string_view type, std::string_view zone = "a") {
    const Pool& pool = world.snapshot.pools.front();
    const api::InstanceType& bought = *pool.catalog->find(type);
    const api::Offering& offering = *std::ranges::find(
        bought.offerings, zone, [](const api::Offering& each) { return each.market->zone; });
    api::Labels labels = pool.pool->node_labels();
    api::overlay(labels, *bought.labels);
    api::overlay(labels, offering.market->labels);
    world.snapshot.nodes.push_back({.name = name,
                                    .labels = std::make_shared<const api::Labels>(labels),
                                    .allocatable = bought.allocatable});
    standings.push_back({pool.pool, offering.price_micros, DisruptionReason::underutilized});
  }

  // Sells everything as Spot, with that many more types between `small` and `medium`.
  void make_spot(int more_types) {
    api::Catalog catalog = small::catalog();
    for (int i = 0; i < more_types; ++i) {
      api::InstanceType type = catalog.types.back();
      type.name = fmt::format("small{:02}", i);
      api::Labels labels = *type.labels;
      api::put(labels, api::label::instance_type, type.name);
      type.labels = std::make_shared<const api::Labels>(labels);
      for (api::Offering& offering : type.offerings) offering.price_micros += 100 * (i + 1);
      catalog.types.push_back(std::move(type));
    }
    for (std::size_t zone = 0; zone < 3; ++zone) {
      auto market = std::make_shared<api::Market>(*catalog.types[0].offerings[zone].market);
      market->capacity_type = api::CapacityType::spot;
      api::put(market->labels, api::label::capacity_type, "spot");
      for (api::InstanceType& type : catalog.types) type.offerings[zone].market = market;
    }
    world.snapshot.pools.front().catalog = std::make_shared<const api::Catalog>(catalog);
  }

  [[nodiscard]] Survey survey() const { return {world.snapshot, standings, spot_to_spot}; }
  [[nodiscard]] Findings search() { return find_moves(survey(), {}, cache); }
  [[nodiscard]] Progress advance(std::vector<Move> target, std::int64_t budget) {
    Allowance allowance;
    allowance.set("default", DisruptionReason::underutilized, budget);
    return disruption::advance(survey(), std::move(target), allowance, cache);
  }

  // Makes the step, after a check by the verifier alone. Gives the rest of its move.
  Move take(Step step) {
    Snapshot before = world.snapshot;
    Plan plan;
    for (Replacement& each : step.now.replacements) {
      plan.new_nodes.emplace_back(each.node).pods.clear();
    }
    for (const auto& [pod, from, to] : step.now.transfers) {
      std::erase(before.nodes[position(from)].pods, pod);
      before.nodes[position(from)].deleting = true;
      if (const Replacement* const each = step.now.replacement(to)) {
        plan.new_nodes[each - step.now.replacements.data()].pods.push_back(before.waiting.size());
      } else {
        plan.placements.push_back({before.waiting.size(), position(to)});
      }
      before.waiting.push_back({pod});
    }
    for (const Fault& fault : verify(before, plan)) ADD_FAILURE() << fault.message;

    for (const Replacement& each : step.now.replacements) {
      const std::string name = fmt::format("launched-{}", ++launches);
      add_node(name, each.node.type->name, each.node.offering->market->zone);
      step.now.redirect(each.name, name);
      step.rest.redirect(each.name, name);
    }
    for (const auto& [pod, from, to] : step.now.transfers) {
      world.snapshot.nodes[position(to)].pods.push_back(pod);
    }
    for (const Leaver& leaver : step.now.leavers) {
      const auto at = static_cast<std::ptrdiff_t>(position(leaver.name));
      standings.erase(standings.begin() + at);
      world.snapshot.nodes.erase(world.snapshot.nodes.begin() + at);
    }
    return std::move(step.rest);
  }

  [[nodiscard]] api::PriceMicros bill() const {
    return std::ranges::fold_left(standings | std::views::transform(&Standing::price_micros), 0,
                                  std::plus());
  }

  small::World world;
  std::vector<Standing> standings;
  bool spot_to_spot = false;
  OfferCache cache;
  int launches = 0;

 private:
  [[nodiscard]] NodeIndex position(const std::string& name) const {
    const auto& nodes = world.snapshot.nodes;
    return std::ranges::find(nodes, name, &ExistingNode::name) - nodes.begin();
  }
};

std::vector<std::string> listed_types(const Move& move) {
  const auto& rules = move.replacements.at(0).node.requirements;
  return std::ranges::find(rules, api::label::instance_type, &api::Expression::key)->values;
}

TEST(DisruptionSearch, EmptiesTheNodeWhosePodsCostLeastToMove) {
  for (const bool first_matters : {false, true}) {
    Estate estate;
    for (const char* name : {"first", "second"}) {
      estate.add_node(name, "medium");
      const bool matters = (name == std::string("first")) == first_matters;
      estate.world.add({name, 2, "cpu: 1", matters ? "priority: 1000000000" : ""}, name);
    }
    const Findings findings = estate.search();
    ASSERT_EQ(findings.moves.size(), 1);
    EXPECT_EQ(findings.moves[0].leavers.at(0).name, first_matters ? "second" : "first");
  }
}

TEST(DisruptionSearch, ALeanFleetAsksMoreOfAMoveUnlessThePoolSaysOtherwise) {
  Estate estate;
  estate.add_node("only", "large");
  const api::PriceMicros price = estate.standings[0].price_micros;
  Survey survey = estate.survey();
  EXPECT_TRUE(is_lean(survey, {}, price * 96 / 100));
  EXPECT_FALSE(is_lean(survey, {}, price * 95 / 100));
  const Move booked{.leavers = {{"only", "default", price / 2}}};
  EXPECT_TRUE(is_lean(survey, {&booked, 1}, price / 2));

  EXPECT_EQ(Balance(survey, false).toll(0), price / 10);
  EXPECT_EQ(Balance(survey, true).toll(0), price * 3 / 10);
  auto pool = std::make_shared<api::NodePool>(*survey.nodes[0].pool);
  api::put(pool->meta.annotations, min_saving_annotation, "20%");
  survey.nodes[0].pool = pool;
  EXPECT_EQ(Balance(survey, true).toll(0), price / 5);
}

TEST(DisruptionSearch, SplitsOneNodeIntoSeveral) {
  Estate estate;
  estate.add_node("big", "large");
  estate.world.add({"web", 6, "cpu: 1"}, "big");
  const Findings findings = estate.search();
  ASSERT_EQ(findings.moves.size(), 1);
  EXPECT_EQ(findings.moves[0].replacements.size(), 2);
  EXPECT_EQ(findings.moves[0].saving_micros(), 70'000);
}

TEST(DisruptionSearch, KeepsAPreferenceThatIsMet) {
  Estate estate;
  for (const char* name : {"one", "two"}) {
    estate.add_node(name, "small");
    estate.world.add(
        {"web", 1, "cpu: 100m",
         "affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: "
         "[{weight: 1, podAffinityTerm: {topologyKey: kubernetes.io/hostname, "
         "labelSelector: {matchLabels: {app: web}}}}]}}"},
        name);
  }
  EXPECT_TRUE(estate.search().moves.empty());
  estate.world.snapshot.policy.respect_preferences = false;
  EXPECT_EQ(estate.search().moves.size(), 1);
}

TEST(DisruptionSearch, PutsNoPodsOnANodeWhosePodsAreChanging) {
  Estate estate;
  for (const char* name : {"quiet", "busy"}) {
    estate.add_node(name, "small");
    estate.world.add({name, 1}, name);
  }
  estate.standings[1].may_go.reset();
  EXPECT_EQ(estate.search().moves.size(), 1);
  estate.standings[1].settled = false;
  EXPECT_TRUE(estate.search().moves.empty());
}

TEST(DisruptionSearch, ReplacesASpotNodeOnlyWithTheGateAndFifteenCheaperTypes) {
  const struct {
    bool gate;
    int more_types;
    const char* stays;
  } cases[] = {{false, 20, "needs the feature gate SpotToSpotConsolidation"},
               {true, 12, "needs 15 cheaper types, and there are 14"},
               {true, 20, nullptr}};
  for (const auto& c : cases) {
    Estate estate;
    estate.spot_to_spot = c.gate;
    estate.make_spot(c.more_types);
    estate.add_node("big", "large");
    estate.world.add({"web", 1, "cpu: 500m", "nodeSelector: {topology.kubernetes.io/zone: a}"},
                     "big");
    const Findings findings = estate.search();
    if (c.stays != nullptr) {
      EXPECT_TRUE(findings.stays.at(0).reason.contains(c.stays)) << findings.stays[0].reason;
    } else {
      EXPECT_EQ(listed_types(findings.moves.at(0)).size(), 15);
    }
  }
}

TEST(DisruptionSearch, KeepsMinValuesAmongTheCheaperTypes) {
  for (const int min_values : {2, 3}) {
    Estate estate(
        fmt::format("requirements: [{{key: node.kubernetes.io/instance-type, operator: Exists, "
                    "minValues: {}}}, "
                    "{{key: topology.kubernetes.io/zone, operator: In, values: [a]}}]",
                    min_values));
    estate.add_node("big", "large");
    estate.world.add({"web", 1}, "big");
    EXPECT_EQ(estate.search().moves.size(), min_values == 2 ? 1 : 0);
  }
}

TEST(DisruptionSearch, BalancedRefusesToMoveMostPodsForLittleOfThePrice) {
  for (const bool balanced : {false, true}) {
    Estate estate("", balanced ? "disruption: {consolidationPolicy: Balanced}" : "");
    estate.add_node("crowded", "medium");
    estate.add_node("full", "large");
    estate.world.add({"web", 8, "cpu: 200m"}, "crowded");
    estate.world.add({"big", 1, "cpu: 8"}, "full");
    EXPECT_EQ(estate.search().moves.size(), balanced ? 0 : 1);
  }
}

TEST(DisruptionSearch, EachBalancedPoolScoresItsShareOfTheSaving) {
  Estate estate("", "disruption: {consolidationPolicy: Balanced}");
  for (const char* name : {"own", "idle", "other"}) estate.add_node(name, "medium");
  estate.world.add({"web", 2, "cpu: 200m"}, "own");
  auto plain = std::make_shared<api::NodePool>();
  plain->meta.name = "plain";
  estate.standings[2].pool = plain;
  const Survey survey = estate.survey();
  const api::PriceMicros price = survey.nodes[0].price_micros;

  // Half of the saving is a quarter of the pool's price, for three quarters of its cost to move.
  const std::vector<Score> scores = Balance(survey).scores(std::vector<NodeIndex>{0, 2}, price);
  ASSERT_EQ(scores.size(), 1);
  EXPECT_EQ(scores[0].pool_name, "default");
  EXPECT_DOUBLE_EQ(scores[0].value, 1.0 / 3);
  EXPECT_FALSE(scores[0].is_enough());
}

TEST(DisruptionAdvance, MendsAMoveWhoseRoomHasBeenTakenOrCallsItOff) {
  Estate estate;
  estate.add_node("going", "medium");
  estate.add_node("host", "large");
  estate.world.add({"web", 2, "cpu: 1"}, "going");
  estate.world.add({"big", 1, "cpu: 6"}, "host");
  const std::vector<Move> target = estate.search().moves;
  ASSERT_TRUE(target.at(0).replacements.empty());
  EXPECT_EQ(estate.advance(target, 0).later.size(), 1);

  estate.world.add({"late", 1, "cpu: 2"}, "host");
  EXPECT_EQ(listed_types(estate.advance(target, 1).steps.at(0).now),
            std::vector<std::string>{"small"});
  estate.world.add({"later", 1, "cpu: 2"}, "going");
  EXPECT_EQ(estate.advance(target, 1).called_off.size(), 1);
}

// Pods lie wherever they fit, with no regard for their rules, as after years of change.
Estate random_estate(unsigned seed) {
  std::mt19937 random(seed);
  const auto below = [&](std::size_t count) { return random() % count; };
  const std::string rules[] = {"",
                               "",
                               "",
                               small::spread("zone", "APP"),
                               small::spread("host", "APP"),
                               small::anti_affinity("host", "APP"),
                               small::anti_affinity("zone", "APP"),
                               small::affinity("zone", "APP"),
                               "nodeSelector: {kubernetes.io/arch: amd64}"};
  std::vector<small::Pods> apps;
  for (int app = 0; app < 5; ++app) {
    const std::string name = fmt::format("app{}", app);
    std::string rule = rules[below(std::size(rules))];
    if (const auto at = rule.find("APP"); at != std::string::npos) rule.replace(at, 3, name);
    apps.push_back({name, 1, fmt::format("cpu: {}m", 200 + 200 * below(5)), rule});
  }
  Estate estate;
  for (auto node = 2 + below(10); node > 0; --node) {
    const std::string name = fmt::format("node{}", node);
    const auto size = below(3);
    estate.add_node(name, std::array{"small", "medium", "large"}[size],
                    std::string(1, "abc"[below(3)]));
    for (auto pod = 1 + below(2 << size); pod > 0; --pod) estate.world.add(apps[below(5)], name);
  }
  return estate;
}

TEST(DisruptionProperty, EveryStepHoldsWithinItsBudgetAndTheBillOnlyFallsToARest) {
  int searches_with_moves = 0;
  for (unsigned seed = 1; seed <= 30; ++seed) {
    SCOPED_TRACE(seed);
    Estate estate = random_estate(seed);
    const std::int64_t budget = 1 + seed % 3;
    for (int round = 0;; ++round) {
      ASSERT_LT(round, 8) << "no point of rest";
      std::vector<Move> target = estate.search().moves;
      const api::PriceMicros bill = estate.bill();
      std::set<api::PodPtr> moved;
      while (!target.empty()) {
        Progress progress = estate.advance(target, budget);
        target = std::move(progress.later);
        std::int64_t going = 0;
        for (const Step& step : progress.steps) {
          going += std::ssize(step.now.leavers);
          for (const Transfer& transfer : step.now.transfers) moved.insert(transfer.pod);
          if (Move rest = estate.take(step); !rest.leavers.empty()) target.push_back(rest);
        }
        ASSERT_LE(going, budget);
      }
      if (moved.empty()) break;
      ++searches_with_moves;
      EXPECT_LT(estate.bill(), bill);
    }
  }
  EXPECT_GT(searches_with_moves, 20);
}

}  // namespace
}  // namespace tenon::engine::disruption
