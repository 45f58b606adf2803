#include "runtime/async.hpp"

namespace tenon {

// Lives in the waiting task's frame, so cancelling the task takes it off the list.
struct Signal::Waiter {
  Waiter(Signal& awaited, std::optional<Duration> limit) : signal(&awaited), timeout(limit) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter() {
    if (listed) signal->waiters_.erase(place);
  }

  bool await_ready() const { return false; }
  void await_suspend(std::coroutine_handle<> waiting) {
    task = waiting;
    place = signal->waiters_.insert(signal->waiters_.end(), this);
    listed = true;
    if (timeout) wake_after(*timeout);
  }
  bool await_resume() const { return notified; }

  void wake_after(Duration delay) {
    timer = signal->loop_.after(delay, [waiting = task] { waiting.resume(); });
  }

  Signal* signal;
  std::optional<Duration> timeout;
  std::coroutine_handle<> task;
  std::list<Waiter*>::iterator place;
  Loop::Timer timer;
  bool listed = false;
  bool notified = false;
};

Signal::~Signal() {
  for (Waiter* const waiter : waiters_) waiter->listed = false;
}

void Signal::notify() {
  for (Waiter* const waiter : std::exchange(waiters_, {})) {
    waiter->listed = false;
    waiter->notified = true;
    waiter->wake_after(0s);
  }
}

Task<> Signal::wait() {
  Waiter waiter(*this, std::nullopt);
  co_await waiter;
}

Task<bool> Signal::wait_for(Duration timeout) {
  Waiter waiter(*this, timeout);
  co_return co_await waiter;
}

Task<> sleep(Loop& loop, Duration delay) {
  Signal never(loop);
  co_await never.wait_for(delay);
}

// A coroutine that nobody awaits. It frees itself when it ends.
struct Scope::Root {
  struct promise_type {
    promise_type(Scope& owner, Task<>& /*task*/) : scope(owner) {}
    promise_type(const promise_type&) = delete;
    promise_type& operator=(const promise_type&) = delete;
    ~promise_type() {
      scope.running_.erase(place);
      if (scope.running_.empty()) scope.idle_.notify();
    }

    Root get_return_object() {
      place = scope.running_.insert(scope.running_.end(),
                                    std::coroutine_handle<promise_type>::from_promise(*this));
      return {};
    }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() noexcept { std::terminate(); }

    Scope& scope;
    std::list<std::coroutine_handle<>>::iterator place;
  };
};

Scope::Root Scope::run(Task<> task) {
  Task<> owned = std::move(task);
  co_await owned;
}

Scope::~Scope() {
  while (!running_.empty()) running_.back().destroy();
}

void Scope::spawn(Task<> task) { run(std::move(task)); }

Task<> Scope::join() {
  while (!running_.empty()) co_await idle_.wait();
}

}  // namespace tenon
