#include "tests/simulation/replica.hpp"

namespace tenon::simulation {

Replica::Replica(Stage& stage, Referee& referee, std::string pod_name, cli::RunOptions options)
    : name(std::move(pod_name)),
      loop(stage),
      link(stage, referee, loop, [this] { kill(); }),
      stage_(stage),
      options_(std::move(options)),
      random_(stage.random.next()) {
  start();
}

void Replica::start() {
  stage_.tell(name + " starts");
  kube::Config config = stage_.config;
  config.transport.ca = stage_.account().options.cluster.ca;
  controller_ = cli::Controller::create({loop, random_, link}, options_, config).value();
  scope_.emplace(loop).spawn(end_after(controller_->run()));
}

void Replica::kill() {
  if (!controller_) return;
  stage_.tell(name + " dies");
  scope_.reset();
  controller_.reset();
  next_ = stage_.loop.after(stage_.up_to(20s), [this] { start(); });
}

void Replica::terminate() {
  if (!controller_) return;
  stage_.tell(name + " is asked to stop");
  next_ = stage_.loop.after(10s, [this] { kill(); });
  scope_.emplace(loop).spawn(end_after(controller_->stop()));
}

Task<> Replica::end_after(Task<> task) {
  co_await task;
  next_ = stage_.loop.after(0s, [this] { kill(); });
}

}  // namespace tenon::simulation
