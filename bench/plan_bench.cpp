#include <benchmark/benchmark.h>

#include "bench/memory.hpp"
#include "bench/workloads.hpp"
#include "engine/verify.hpp"

namespace tenon::bench {
namespace {

// Times `make_plan`, and reports a figure only for a plan that is valid and places every pod.
void measure(benchmark::State& state, const engine::Snapshot& snapshot,
             engine::OfferCache* cache = nullptr) {
  engine::Plan plan;
  const MemoryGrowth growth;
  while (state.KeepRunning()) plan = engine::make_plan(snapshot, {.cache = cache});
  state.counters["MiB"] = growth.peak_mib();

  if (const auto faults = engine::verify(snapshot, plan); !faults.empty()) {
    return state.SkipWithError(faults.front().message);
  }
  if (!plan.left_over.empty()) return state.SkipWithError(plan.left_over.front().reason);
  state.counters["nodes"] = static_cast<double>(plan.new_nodes.size());
  state.counters["cost"] = api::dollars(plan.cost_micros);
  if (plan.lower_bound_micros > 0) {
    state.counters["over_bound_%"] =
        100 * (api::dollars(plan.cost_micros) / api::dollars(plan.lower_bound_micros) - 1);
  }
}

void plan(benchmark::State& state, engine::Snapshot (*workload)(int)) {
  measure(state, workload(static_cast<int>(state.range(0))));
}

// The rounds that a controller runs all day, with its cache.
void next_round(benchmark::State& state, bool bound) {
  engine::OfferCache cache;
  const engine::Snapshot first = topology(static_cast<int>(state.range(0)));
  engine::Snapshot next =
      after(first, engine::make_plan(first, {.cache = &cache, .effort = 0}), bound);
  if (bound) next.waiting = batch(5).waiting;
  measure(state, next, &cache);
}

constexpr auto ms = benchmark::kMillisecond;

BENCHMARK_CAPTURE(plan, replicas, replicas)->Unit(ms)->Arg(10)->Arg(500)->Arg(1'000'000);
BENCHMARK_CAPTURE(plan, services, services)
    ->Unit(ms)
    ->Arg(50)
    ->RangeMultiplier(10)
    ->Range(1000, 1'000'000);
BENCHMARK_CAPTURE(plan, batch, batch)->Unit(ms)->Arg(500);
BENCHMARK_CAPTURE(plan, training, training)->Unit(ms)->Arg(500);
BENCHMARK_CAPTURE(plan, topology, topology)->Unit(ms)->Arg(5000)->Arg(20'000)->Arg(100'000);
BENCHMARK_CAPTURE(plan, all_different, all_different)
    ->Unit(ms)
    ->RangeMultiplier(10)
    ->Range(1000, 1'000'000);
BENCHMARK_CAPTURE(next_round, all_in_flight, false)->Unit(ms)->Arg(5000);
BENCHMARK_CAPTURE(next_round, five_more_pods, true)->Unit(ms)->Arg(5000)->Arg(100'000);

}  // namespace
}  // namespace tenon::bench
