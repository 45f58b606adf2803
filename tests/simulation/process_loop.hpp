#pragma once

#include <list>

#include "tests/simulation/stage.hpp"

namespace tenon::simulation {

// One process's share of virtual time. It can be paused, its wall clock can be wrong, and the work
// that it offloads takes a while.
class ProcessLoop final : public Loop {
 public:
  explicit ProcessLoop(Stage& stage) : stage_(stage) {}

  [[nodiscard]] Time now() const override { return stage_.loop.now() + clock_error; }
  [[nodiscard]] Instant steady() const override { return stage_.loop.steady(); }

  void offload(Lane /*lane*/, Callback work, Callback done) override {
    work();
    offloaded_.remove_if([](const Timer& timer) { return !timer.pending(); });
    offloaded_.push_back(after(stage_.up_to(slowest_work), std::move(done)));
  }

  // As SIGSTOP, and later SIGCONT.
  void pause(Duration duration) {
    paused_until_ = steady() + duration;
    arm();
  }

  Duration clock_error{};
  Duration slowest_work = 20ms;

 private:
  void wake_at(Instant /*due*/) override { arm(); }

  void arm() {
    if (!next_due()) return;
    alarm_ = stage_.loop.after(std::max(*next_due(), paused_until_) - steady(), [this] {
      run_due_timers();
      arm();
    });
  }

  Stage& stage_;
  Instant paused_until_;
  Timer alarm_;
  std::list<Timer> offloaded_;
};

}  // namespace tenon::simulation
