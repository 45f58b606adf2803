#include "runtime/loop.hpp"

#include <algorithm>

namespace tenon {

Loop::Timer& Loop::Timer::operator=(Timer&& other) noexcept {
  Timer replaced(std::move(*this));
  loop_ = std::exchange(other.loop_, nullptr);
  key_ = other.key_;
  return *this;
}

Loop::Timer::~Timer() {
  // Taken out before it is destroyed, since what a callback holds may own other timers.
  if (loop_ != nullptr) loop_->timers_.extract(key_);
}

bool Loop::Timer::pending() const { return loop_ != nullptr && loop_->timers_.contains(key_); }

Loop::Timer Loop::after(Duration delay, Callback callback) {
  constexpr Duration century = 100 * 365 * 24h;
  const Timer::Key key(steady() + std::clamp<Duration>(delay, 0s, century), added_++);
  const auto added = timers_.emplace(key, std::move(callback)).first;
  if (added == timers_.begin()) wake_at(key.first);
  return {*this, key};
}

void Loop::run_due_timers() {
  const Timer::Key limit(steady(), added_);
  while (!timers_.empty() && timers_.begin()->first < limit) {
    timers_.extract(timers_.begin()).mapped()();
  }
}

std::optional<Instant> Loop::next_due() const {
  if (timers_.empty()) return std::nullopt;
  return timers_.begin()->first.first;
}

}  // namespace tenon
