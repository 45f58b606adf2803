#pragma once

#include <cassert>

#include "runtime/async.hpp"

namespace tenon {

// A loop whose time moves only when it is told to. Offloaded work runs in place, so a run is
// repeated exactly.
class VirtualLoop final : public Loop {
 public:
  explicit VirtualLoop(Time start = std::chrono::sys_days{std::chrono::year{2026} / 1 / 1})
      : start_(start) {}

  [[nodiscard]] Time now() const override { return start_ + steady_.time_since_epoch(); }
  [[nodiscard]] Instant steady() const override { return steady_; }
  void offload(Lane lane, Callback work, Callback done) override;

  // Runs all that becomes due on the way.
  void advance(Duration duration);

  // Moves time on for as long as the task needs.
  template <class T>
  T run(Task<T> task) {
    std::optional<T> result;
    run(detail::store(std::move(task), result));
    return std::move(*result);
  }
  void run(Task<> task);

 private:
  void wake_at(Instant /*due*/) override {}
  void step();

  Time start_;
  Instant steady_;
  std::list<Timer> offloaded_;
};

}  // namespace tenon
