#include "tests/support/world.hpp"

#include "base/file.hpp"
#include "control/preview/dry_run.hpp"
#include "control/reconcilers.hpp"

namespace tenon::testing {

struct World::Controller {
  explicit Controller(World& world)
      : random(++world.starts_),
        client(world.loop, world.api, world.config),
        context{
            {world.loop, random, metrics, client, events, cluster}, world.cloud, world.settings},
        scope(world.loop) {
    scope.spawn(run());
  }

  Task<> run() {
    cluster.start(context.settings.gates);
    while (cluster.problem()) co_await sleep(context.loop, 10ms);
    if (context.settings.dry_run) {
      dry_run.emplace(context);
    } else {
      reconcilers.emplace(context);
    }
  }

  Random random;
  Metrics metrics;
  kube::Client client;
  kube::Recorder events{client};
  control::Cluster cluster{client};
  control::Context context;
  std::optional<control::Reconcilers> reconcilers;
  std::optional<control::DryRun> dry_run;
  Scope scope;
};

World::World() {
  // TENON_TEST_LOG=1 shows what the controller does.
  const std::vector<std::string> outputs(environment("TENON_TEST_LOG") ? 1 : 0, "stderr");
  log::configure(log::Level::info, outputs, "").value();
}

World::~World() = default;

void World::start() {
  crash();
  controller_ = std::make_unique<Controller>(*this);
}

void World::crash() {
  controller_.reset();
  cloud.forget_listeners();
}

std::string World::metrics() const {
  std::string text = controller_->metrics.render();
  if (!controller_->reconcilers) return text;
  GaugeTableReader reader(controller_->reconcilers->gauge_tables());
  for (std::string piece = reader.next(); !piece.empty(); piece = reader.next()) text += piece;
  return text;
}

}  // namespace tenon::testing
