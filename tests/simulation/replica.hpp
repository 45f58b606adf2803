#pragma once

#include <memory>
#include <optional>
#include <string>

#include "cli/run/controller.hpp"
#include "tests/simulation/link.hpp"
#include "tests/simulation/process_loop.hpp"

namespace tenon::simulation {

// A pod that runs `tenon run`, and is started again whenever that ends.
class Replica {
 public:
  Replica(Stage& stage, Referee& referee, std::string name, cli::RunOptions options);

  void kill();
  // As SIGTERM.
  void terminate();
  [[nodiscard]] std::string metrics() const { return controller_ ? controller_->metrics() : ""; }

  const std::string name;
  ProcessLoop loop;
  Link link;

 private:
  void start();
  Task<> end_after(Task<> task);

  Stage& stage_;
  cli::RunOptions options_;
  Random random_;
  std::unique_ptr<cli::Controller> controller_;
  std::optional<Scope> scope_;
  Loop::Timer next_;
};

}  // namespace tenon::simulation
