#include "tests/simulation/run.hpp"

#include "tests/simulation/machines.hpp"
#include "tests/simulation/troubles.hpp"
#include "tests/simulation/users.hpp"

namespace tenon::simulation {
namespace {

// A node that never joins, and the pause of its pool, take this long between them.
constexpr Duration longest_recovery = 3h;

cli::RunOptions choose_options(Stage& stage) {
  cli::RunOptions options{
      .control = {.steering = stage.percent(85), .spot_to_spot = stage.percent(50)},
      .aws = {.cluster_name = "demo", .eks_control_plane = true, .interruption_queue = "demo"},
      .lease_namespace = "kube-system"};
  if (stage.percent(50)) options.control.calm_period = 0s;
  return options;
}

// Kubernetes' garbage collector.
void delete_orphaned_claims(Stage& stage) {
  for (const api::ClaimPtr& claim : stage.claims()) {
    const api::PoolPtr pool = stage.cluster.pools.named(claim->pool_name());
    if (!pool || pool->meta.uid != claim->meta.owners.front().uid) {
      stage.api.remove(api::NodeClaim::kind, claim->meta.key());
    }
  }
}

}  // namespace

Outcome run(std::uint64_t seed, bool verbose) {
  Stage stage(seed, verbose);
  Referee referee(stage);
  stage.account().on_instance = [&](sandbox::Instance& instance) {
    referee.judge_instance(instance);
    reflect_in_cluster(stage, instance);
  };
  Users users(stage, referee);
  std::list<Replica> replicas;
  const cli::RunOptions options = choose_options(stage);
  replicas.emplace_back(stage, referee, "first", options);
  if (stage.percent(60)) replicas.emplace_back(stage, referee, "second", options);
  Troubles troubles(stage, referee, replicas);

  const auto run_for = [&](Duration duration) {
    stage.run_for(duration);
    delete_orphaned_claims(stage);
    stage.api.requests.clear();
  };
  // Many short stories try more mixes of faults than a few long ones.
  const Duration turmoil = 2min + stage.up_to(seed % 10 == 0 ? 28min : 4min);
  for (const Instant calm = stage.loop.steady() + turmoil;
       stage.loop.steady() < calm && stage.violations.empty(); run_for(stage.up_to(40s))) {
    if (stage.percent(40)) users.act();
    if (stage.percent(50)) troubles.strike();
  }
  troubles.heal();
  users.go_home();

  const Instant deadline = stage.loop.steady() + longest_recovery;
  run_for(1min);
  for (std::string unrest; stage.violations.empty() && !(unrest = referee.unrest()).empty();) {
    if (stage.loop.steady() > deadline) stage.blame("long after the last fault, " + unrest);
    run_for(30s);
  }
  for (const Replica& replica : replicas) {
    if (replica.metrics().contains("tenon_plan_faults_total")) {
      stage.blame("the verifier refused part of a plan");
    }
  }
  return {stage.violations, stage.digest, stage.account().instances.size(), stage.evictions};
}

}  // namespace tenon::simulation
