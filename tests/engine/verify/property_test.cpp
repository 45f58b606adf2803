#include <ranges>

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "engine/verify.hpp"
#include "tests/engine/verify/brute_force.hpp"
#include "tests/engine/verify/world.hpp"

namespace tenon::engine::small {
namespace {

// Choices are read off generated tapes, which shrink toward zeros and so toward a plain case. Each
// of RapidCheck's hundred tests takes several. 840 divides evenly by every number up to 8.
void check(int worlds, const std::function<void(const Pick&)>& property) {
  const auto tapes = rc::gen::container<std::vector<int>>(
      120, rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, 840)));
  EXPECT_TRUE(rc::check([&] {
    for (int i = 0; i < worlds / 100; ++i) {
      const std::vector<int> tape = *tapes.as("tape");
      std::size_t next = 0;
      property([&](int below) { return tape[next++ % tape.size()] % below; });
    }
  }));
}

void require(bool holds, const World& world, const Plan& plan, const std::string& otherwise) {
  if (!holds) RC_FAIL(world.describe(plan) + otherwise);
}

std::string first_fault(const World& world, const Plan& plan) {
  const std::vector<Fault> faults = verify(world.snapshot, plan);
  return faults.empty() ? "" : faults.front().message;
}

TEST(VerifierProperty, NeverFaultsAPlanThatComesTrue) {
  check(1000, [](const Pick& pick) {
    const World world = random_world(pick, {});
    const Plan plan = random_plan(pick, world);
    const std::string fault = first_fault(world, plan);
    require(fault.empty() || !comes_true(world.snapshot, plan), world, plan, fault);
  });
}

// The verifier takes rules one by one, so it passes two that each allow an order, but not the same.
TEST(VerifierProperty, FaultsEveryPlanThatBreaksOneRule) {
  check(1000, [](const Pick& pick) {
    const World world = random_world(pick, {.most_topology_rules = 1});
    const Plan plan = random_plan(pick, world);
    require(!first_fault(world, plan).empty() || comes_true(world.snapshot, plan), world, plan,
            "passed the verifier");
  });
}

std::vector<PodIndex> placed_pods(const Plan& plan) {
  std::vector<PodIndex> pods;
  for (const NewNode& node : plan.new_nodes) pods.append_range(node.pods);
  for (const Placement& placement : plan.placements) pods.push_back(placement.pod);
  return pods;
}

TEST(EngineProperty, PlansPassTheVerifier) {
  check(500, [](const Pick& pick) {
    const World world = random_world(pick, {.most_waiting = 40, .most_apps = 6});
    const Plan plan = make_plan(world.snapshot);
    const std::string fault = first_fault(world, plan);
    require(fault.empty(), world, plan, fault);
  });
}

TEST(EngineProperty, PlansComeTrue) {
  check(500, [](const Pick& pick) {
    const World world = random_world(pick, {.most_waiting = 6});
    Plan plan = make_plan(world.snapshot);
    // To try every launch of every node would take minutes.
    for (NewNode& node : plan.new_nodes | std::views::drop(2)) {
      node = world.new_node(node.pods, {node.type->name}, {node.offering->market->zone}, node.pool);
    }
    require(comes_true(world.snapshot, plan), world, plan, "no order of pods works");
  });
}

TEST(EngineProperty, TheBoundIsNeverAboveTheOptimum) {
  check(300, [](const Pick& pick) {
    const World world = random_world(pick, {});
    const Plan plan = make_plan(world.snapshot);
    const api::PriceMicros least = *optimum(world.snapshot, placed_pods(plan), plan.cost_micros);
    require(plan.lower_bound_micros <= least, world, plan,
            fmt::format("the bound is {}, but {} is possible", plan.lower_bound_micros, least));
  });
}

// A pod with a spread or an affinity gets its zone before the nodes are chosen, at some cost.
TEST(EngineProperty, TheCostIsNearTheOptimum) {
  check(300, [](const Pick& pick) {
    World world = random_world(pick, {.most_topology_rules = 0, .entangled = false});
    world.snapshot.nodes.clear();  // Unlike kube-scheduler, the engine shuns overcommitted ones.
    const Plan plan = make_plan(world.snapshot);
    const api::PriceMicros least = *optimum(world.snapshot, placed_pods(plan), plan.cost_micros);
    require(plan.cost_micros <= least + least / 10, world, plan,
            fmt::format("it costs {}, but {} is possible", plan.cost_micros, least));
  });
}

// Where rules are entangled, an early pod can take the only place that a later one had.
TEST(EngineProperty, NoPodIsLeftThatCouldBePlacedAsWell) {
  check(300, [](const Pick& pick) {
    const World world = random_world(pick, {.entangled = false});
    const Plan plan = make_plan(world.snapshot);
    for (const LeftOver& left : plan.left_over) {
      std::vector<PodIndex> pods = placed_pods(plan);
      pods.push_back(left.pods.front());
      require(!optimum(world.snapshot, pods), world, plan, "one more pod can be placed");
    }
  });
}

TEST(EngineProperty, TheOrderOfInputChangesNothing) {
  check(300, [](const Pick& pick) {
    World world = random_world(pick, {.most_waiting = 20, .most_apps = 5});
    const std::string before = world.describe(make_plan(world.snapshot));
    const auto shuffle = [&](auto& items) {
      for (int i = 1; i < std::ssize(items); ++i) std::swap(items[i], items[pick(i + 1)]);
    };
    shuffle(world.snapshot.waiting);
    shuffle(world.snapshot.nodes);
    shuffle(world.snapshot.pools);
    for (ExistingNode& node : world.snapshot.nodes) shuffle(node.pods);
    const Plan plan = make_plan(world.snapshot);
    require(world.describe(plan) == before, world, plan, "differs from\n" + before);
  });
}

}  // namespace
}  // namespace tenon::engine::small
