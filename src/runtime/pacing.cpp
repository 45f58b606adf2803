#include "runtime/pacing.hpp"

#include <algorithm>

#include "runtime/async.hpp"

namespace tenon {

Duration Backoff::after(int failures) const {
  Duration delay = first;
  for (int failure = 1; failure < failures && delay < longest; ++failure) delay *= 2;
  return std::min(delay, longest);
}

RateLimiter::RateLimiter(Loop& loop, double per_second, double burst)
    : loop_(loop),
      per_second_(per_second),
      burst_(burst),
      tokens_(burst),
      refilled_at_(loop.steady()) {}

void RateLimiter::refill() {
  const Instant now = loop_.steady();
  tokens_ =
      std::min(burst_, tokens_ + per_second_ * seconds(now - std::exchange(refilled_at_, now)));
}

Task<> RateLimiter::acquire(double tokens) {
  refill();
  tokens_ -= tokens;
  if (tokens_ >= 0) co_return;
  co_await sleep(loop_, std::chrono::ceil<Duration>(-tokens_ / per_second_ * 1.0s));
}

bool RateLimiter::try_acquire(double tokens) {
  refill();
  if (tokens_ < tokens) return false;
  tokens_ -= tokens;
  return true;
}

}  // namespace tenon
