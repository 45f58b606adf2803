#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "base/time.hpp"

namespace tenon {

using Callback = std::move_only_function<void()>;

class Clock {
 public:
  virtual ~Clock() = default;

  [[nodiscard]] virtual Time now() const = 0;
  [[nodiscard]] virtual Instant steady() const = 0;
};

// Threads for work that would hold up the loop. A long search never delays a blocking call.
enum class Lane { engine, blocking };

// The one thread that owns all state. Everything here is called from that thread.
class Loop : public Clock {
 public:
  // A callback that has yet to run. Destroying or replacing the timer calls it off.
  class [[nodiscard]] Timer {
   public:
    Timer() = default;
    Timer(Timer&& other) noexcept : loop_(std::exchange(other.loop_, nullptr)), key_(other.key_) {}
    Timer& operator=(Timer&& other) noexcept;
    ~Timer();

    [[nodiscard]] bool pending() const;
    [[nodiscard]] Instant due() const { return key_.first; }

   private:
    friend class Loop;
    using Key = std::pair<Instant, std::uint64_t>;
    Timer(Loop& loop, Key key) : loop_(&loop), key_(key) {}

    Loop* loop_ = nullptr;
    Key key_;
  };

  // Callbacks that are due together run in the order in which they were added.
  Timer after(Duration delay, Callback callback);

  // Runs `work` on another thread, then `done` on this one.
  virtual void offload(Lane lane, Callback work, Callback done) = 0;

 protected:
  // Called when the earliest timer has become earlier.
  virtual void wake_at(Instant due) = 0;
  // Runs the timers that are due and were added before this call.
  void run_due_timers();
  [[nodiscard]] std::optional<Instant> next_due() const;

 private:
  std::map<Timer::Key, Callback> timers_;
  std::uint64_t added_ = 0;
};

}  // namespace tenon
