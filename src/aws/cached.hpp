#pragma once

#include <functional>

#include "base/result.hpp"
#include "runtime/async.hpp"

namespace tenon::aws {

// A value that is loaded on demand, by one call however many ask, and again once it is old. While
// loading fails, the last good value stands.
template <class T>
class Cached {
 public:
  using Load = std::function<Task<Result<T>>()>;

  Cached(Loop& loop, Duration lifetime, Load load)
      : loop_(loop), lifetime_(lifetime), load_(std::move(load)), loading_(loop) {}

  Task<Result<T>> get() {
    const Duration wait = error_ || expired_ ? shortest_gap : lifetime_;
    if (loading_.size() == 0 && (!tried_at_ || loop_.steady() >= *tried_at_ + wait)) {
      loading_.spawn(load());
    }
    co_await loading_.join();
    if (value_) co_return *value_;
    co_return std::unexpected(*error_);
  }

  // Makes the value old before its time.
  void expire() { expired_ = true; }
  // Why the last load failed, if it did.
  [[nodiscard]] const std::optional<Error>& error() const { return error_; }

 private:
  static constexpr Duration shortest_gap = 5s;

  Task<> load() {
    Result<T> loaded = co_await load_();
    tried_at_ = loop_.steady();
    expired_ = false;
    error_ = loaded ? std::nullopt : std::optional(loaded.error());
    if (loaded) value_ = std::move(*loaded);
  }

  Loop& loop_;
  Duration lifetime_;
  Load load_;
  std::optional<T> value_;
  std::optional<Error> error_;
  std::optional<Instant> tried_at_;
  bool expired_ = false;
  Scope loading_;
};

}  // namespace tenon::aws
