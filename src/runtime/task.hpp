#pragma once

#include <cassert>
#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

// Coroutines that know nothing of the loop under them, so that the same code runs on real and on
// virtual time, and no header needs Asio.
namespace tenon {

namespace detail {

template <class T>
struct Returned {
  std::optional<T> value;
  void return_value(T returned) { value.emplace(std::move(returned)); }
  T take() { return std::move(*value); }
};

template <>
struct Returned<void> {
  void return_void() {}
  void take() {}
};

}  // namespace detail

// Starts when it is awaited. Destroying it cancels it, with all that it awaits. Failures are
// values: an exception that leaves a task is a bug, and ends the process.
//
// Take arguments by value unless they outlive the task, and never make a capturing lambda a
// coroutine: its captures die first.
template <class T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : detail::Returned<T> {
    std::coroutine_handle<> waiter = std::noop_coroutine();

    Task get_return_object() { return Task(Handle::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    auto final_suspend() noexcept {
      struct ResumeWaiter : std::suspend_always {
        std::coroutine_handle<> await_suspend(Handle done) noexcept {
          return done.promise().waiter;
        }
      };
      return ResumeWaiter{};
    }
    void unhandled_exception() noexcept { std::terminate(); }
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, {})) {}
  Task& operator=(Task&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Task() {
    if (handle_) handle_.destroy();
  }

  bool await_ready() const noexcept { return false; }
  // A task that ends without waiting returns here, so a long loop of them cannot grow the stack.
  bool await_suspend(std::coroutine_handle<> waiter) {
    handle_.resume();
    if (handle_.done()) return false;
    handle_.promise().waiter = waiter;
    return true;
  }
  T await_resume() { return handle_.promise().take(); }

 private:
  using Handle = std::coroutine_handle<promise_type>;
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace tenon
