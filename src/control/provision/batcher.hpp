#pragma once

#include <string>
#include <unordered_set>

#include "runtime/async.hpp"

namespace tenon::control {

// Gathers a burst of triggers into one round, since pods that are planned together pack better.
class Batcher {
 public:
  Batcher(Loop& loop, Duration idle, Duration longest)
      : loop_(loop), idle_(idle), longest_(longest), triggered_(loop) {}

  // One object extends a window only once, however often it changes.
  void trigger(const std::string& uid);

  // Ends once there has been a trigger, and then no new one for the idle time or the window has
  // reached its longest. With `patience`, it also ends when no trigger comes for that long.
  Task<> wait(std::optional<Duration> patience);

 private:
  Loop& loop_;
  Duration idle_;
  Duration longest_;
  std::unordered_set<std::string> seen_;
  Instant first_at_;
  Instant last_at_;
  Signal triggered_;
};

}  // namespace tenon::control
