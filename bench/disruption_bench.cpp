#include <random>

#include <benchmark/benchmark.h>

#include "api/keys.hpp"
#include "bench/workloads.hpp"
#include "engine/disruption/search.hpp"

namespace tenon::bench {
namespace {

using engine::disruption::Survey;

// Services on nodes of at most 32 CPUs, of whose pods `percent_left` remain.
Survey thinned_cluster(int pods, int percent_left) {
  engine::Snapshot snapshot = services(pods * 100 / percent_left);
  auto pool = std::make_shared<api::NodePool>(*snapshot.pools.front().pool);
  pool->template_spec.requirements.push_back(
      {"karpenter.k8s.aws/instance-cpu", api::Operator::lt, {"33"}});
  snapshot.pools.front().pool = pool;
  for (engine::WaitingPod& waiting : snapshot.waiting) {
    auto pod = std::make_shared<api::Pod>(*waiting.pod);
    pod->meta.uid = pod->meta.name;
    waiting.pod = std::move(pod);
  }
  const engine::Plan plan = engine::make_plan(snapshot, {.effort = 0});

  Survey survey{after(snapshot, plan, true)};
  std::minstd_rand random(pods);
  for (engine::ExistingNode& node : survey.snapshot.nodes) {
    std::erase_if(node.pods, [&](const api::PodPtr&) {
      return std::cmp_greater_equal(random() % 100, percent_left);
    });
    const api::Offering* const offering =
        offering_of(*snapshot.pools.front().catalog, *node.labels);
    survey.nodes.push_back({.pool = pool,
                            .price_micros = offering->price_micros,
                            .may_go = api::DisruptionReason::underutilized});
  }
  return survey;
}

void disruption_search(benchmark::State& state, int percent_left) {
  const Survey survey = thinned_cluster(static_cast<int>(state.range(0)), percent_left);
  engine::disruption::Findings findings;
  while (state.KeepRunning()) {
    engine::OfferCache cache;
    findings = find_moves(survey, {}, cache);
  }
  state.counters["nodes"] = static_cast<double>(survey.nodes.size());
  state.counters["kept"] = static_cast<double>(findings.stays.size());
  for (const engine::disruption::Move& move : findings.moves) {
    state.counters["removed"].value += static_cast<double>(move.leavers.size());
    state.counters["moved"].value += static_cast<double>(move.transfers.size());
    state.counters["saving"].value += api::dollars(move.saving_micros());
  }
}

BENCHMARK_CAPTURE(disruption_search, halved, 50)
    ->Unit(benchmark::kMillisecond)
    ->Arg(500)
    ->Arg(100'000);
BENCHMARK_CAPTURE(disruption_search, thinned, 64)->Unit(benchmark::kMillisecond)->Arg(100'000);
BENCHMARK_CAPTURE(disruption_search, packed, 100)
    ->Unit(benchmark::kMillisecond)
    ->Arg(500)
    ->Arg(100'000);

}  // namespace
}  // namespace tenon::bench
