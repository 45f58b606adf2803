#pragma once

#include <limits>
#include <list>
#include <memory>
#include <optional>
#include <type_traits>
#include <vector>

#include "runtime/loop.hpp"
#include "runtime/task.hpp"

// Ways for tasks to wait. Each wakes its task from the loop, never from inside the caller, and each
// may be destroyed in mid-wait.
namespace tenon {

// A zero or negative delay just lets other work run.
Task<> sleep(Loop& loop, Duration delay);

// Wakes every task that is waiting at that moment.
class Signal {
 public:
  explicit Signal(Loop& loop) : loop_(loop) {}
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;
  ~Signal();

  void notify();
  Task<> wait();
  // False if the time ran out first.
  Task<bool> wait_for(Duration timeout);

 private:
  struct Waiter;

  Loop& loop_;
  std::list<Waiter*> waiters_;
};

// A value that a callback or another task supplies once. Copies share it.
template <class T>
class Promise {
 public:
  explicit Promise(Loop& loop) : state_(std::make_shared<State>(loop)) {}

  void set(T value) const {
    state_->value.emplace(std::move(value));
    state_->arrived.notify();
  }
  // For one task only, as the value is moved out.
  Task<T> get() const { return take(state_); }

 private:
  struct State {
    explicit State(Loop& loop) : arrived(loop) {}
    Signal arrived;
    std::optional<T> value;
  };

  static Task<T> take(std::shared_ptr<State> state) {
    if (!state->value) co_await state->arrived.wait();
    co_return std::move(*state->value);
  }

  std::shared_ptr<State> state_;
};

// Runs `work` on another thread. It must own what it touches, since it outlives a cancelled task.
template <class Work, class T = std::invoke_result_t<Work&>>
Task<T> offload(Loop& loop, Lane lane, Work work) {
  const Promise<T> promise(loop);
  auto result = std::make_shared<std::optional<T>>();
  loop.offload(
      lane, [result, job = std::move(work)]() mutable { result->emplace(job()); },
      [result, promise] { promise.set(std::move(**result)); });
  return promise.get();
}

// Owns tasks that run side by side, and cancels those that are left when it is destroyed. Declare
// it after the members that its tasks use.
class Scope {
 public:
  explicit Scope(Loop& loop) : idle_(loop) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

  // Runs the task at once, up to its first wait.
  void spawn(Task<> task);
  // Waits until no task is left.
  Task<> join();
  [[nodiscard]] std::size_t size() const { return running_.size(); }

 private:
  struct Root;
  Root run(Task<> task);

  std::list<std::coroutine_handle<>> running_;
  Signal idle_;
};

namespace detail {
template <class T>
Task<> store(Task<T> task, std::optional<T>& slot) {
  slot.emplace(co_await task);
}

template <class T>
Task<> work_off(std::vector<Task<T>>& tasks, std::vector<std::optional<T>>& slots,
                std::size_t& next) {
  while (next < tasks.size()) {
    const std::size_t at = next++;
    co_await store(std::move(tasks[at]), slots[at]);
  }
}
}  // namespace detail

// Runs the tasks side by side, `at_once` at most, and gives their results in the same order.
template <class T>
Task<std::vector<T>> all_of(Loop& loop, std::vector<Task<T>> tasks,
                            std::size_t at_once = std::numeric_limits<std::size_t>::max()) {
  std::vector<std::optional<T>> slots(tasks.size());
  std::size_t next = 0;
  Scope scope(loop);
  while (next < tasks.size() && scope.size() < at_once) {
    scope.spawn(detail::work_off(tasks, slots, next));
  }
  co_await scope.join();
  std::vector<T> results;
  results.reserve(slots.size());
  for (auto& slot : slots) results.push_back(std::move(*slot));
  co_return results;
}

}  // namespace tenon
