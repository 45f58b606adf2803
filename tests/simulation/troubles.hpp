#pragma once

#include <list>
#include <vector>

#include "tests/simulation/replica.hpp"

namespace tenon::simulation {

// All that goes wrong. A seed picks a few kinds for its run: with every kind at once, little would
// get far enough to be hurt.
class Troubles {
 public:
  Troubles(Stage& stage, Referee& referee, std::list<Replica>& replicas);

  void strike();
  // Ends those that last.
  void heal();

 private:
  enum class Kind {
    crash,
    crash_at_writes,
    restart,
    pause,
    cut_off,
    lost_requests,
    lost_replies,
    refusals,
    slowness,
    stale_watches,
    broken_watches,
    clock_jump,
    aws_fault,
    interruption,
    count
  };

  void spoil(Replica& replica, Kind kind);
  void fail_aws();
  void interrupt();
  // Runs `end` after a while, or when all is healed.
  void until_later(Duration longest, std::function<void()> end);

  struct Ending {
    std::function<void()> end;
    Loop::Timer timer;
  };

  Stage& stage_;
  Referee& referee_;
  std::list<Replica>& replicas_;
  std::vector<Kind> kinds_;
  std::list<Ending> endings_;
};

}  // namespace tenon::simulation
