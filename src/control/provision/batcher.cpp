#include "control/provision/batcher.hpp"

#include <algorithm>

namespace tenon::control {

void Batcher::trigger(const std::string& uid) {
  if (!seen_.insert(uid).second) return;
  last_at_ = loop_.steady();
  if (seen_.size() > 1) return;
  first_at_ = last_at_;
  triggered_.notify();
}

Task<> Batcher::wait(std::optional<Duration> patience) {
  if (seen_.empty()) {
    if (patience) {
      co_await triggered_.wait_for(*patience);
    } else {
      co_await triggered_.wait();
    }
  }
  while (!seen_.empty()) {
    const Duration left = std::min(last_at_ + idle_, first_at_ + longest_) - loop_.steady();
    if (left <= 0s) break;
    co_await sleep(loop_, left);
  }
  seen_ = {};
}

}  // namespace tenon::control
