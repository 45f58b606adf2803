#pragma once

#include "runtime/loop.hpp"
#include "runtime/task.hpp"

namespace tenon {

// Delays that double with each failure in a row.
struct Backoff {
  Duration first = 1s;
  Duration longest = 1min;

  // The delay after the given failure, counted from 1.
  [[nodiscard]] Duration after(int failures) const;
};

// A token bucket. Callers are served in the order in which they ask.
class RateLimiter {
 public:
  RateLimiter(Loop& loop, double per_second, double burst);

  Task<> acquire(double tokens = 1);
  [[nodiscard]] bool try_acquire(double tokens = 1);

 private:
  void refill();

  Loop& loop_;
  double per_second_;
  double burst_;
  double tokens_;  // Negative while callers wait.
  Instant refilled_at_;
};

}  // namespace tenon
