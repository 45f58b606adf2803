#include "runtime/system_loop.hpp"

#include <csignal>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>

namespace tenon {

namespace asio = boost::asio;

struct SystemLoop::State {
  void await_signal() {
    signals.async_wait([this](const boost::system::error_code& error, int /*signal*/) {
      if (error) return;
      await_signal();
      on_signal();
    });
  }

  // Threads start on first use, so a short command pays for none.
  asio::thread_pool& pool(Lane lane) {
    std::optional<asio::thread_pool>& threads = lane == Lane::engine ? engine : blocking;
    if (!threads) threads.emplace(lane == Lane::engine ? 1 : 2);
    return *threads;
  }

  asio::io_context io{1};
  asio::steady_timer timer{io};
  asio::signal_set signals{io};
  Callback on_signal;
  std::optional<asio::thread_pool> engine, blocking;
};

SystemLoop::SystemLoop() : state_(std::make_unique<State>()) {
  // A peer that hangs up is an error to handle, not a reason to die.
  std::signal(SIGPIPE, SIG_IGN);
}

SystemLoop::~SystemLoop() = default;

Time SystemLoop::now() const { return std::chrono::system_clock::now(); }

Instant SystemLoop::steady() const { return std::chrono::steady_clock::now(); }

void SystemLoop::offload(Lane lane, Callback work, Callback done) {
  asio::post(state_->pool(lane),
             [&io = state_->io, job = std::move(work), then = std::move(done)]() mutable {
               std::exchange(job, nullptr)();
               asio::post(io, std::move(then));
             });
}

void SystemLoop::run() {
  const auto keep_running = asio::make_work_guard(state_->io);
  state_->io.restart();
  state_->io.run();
}

// Posted, so that a stop that is asked for before `run` is not lost.
void SystemLoop::stop() {
  asio::post(state_->io, [&io = state_->io] { io.stop(); });
}

void SystemLoop::on_termination(Callback callback) {
  const bool waiting = static_cast<bool>(state_->on_signal);
  state_->on_signal = std::move(callback);
  if (waiting) return;
  state_->signals.add(SIGTERM);
  state_->signals.add(SIGINT);
  state_->await_signal();
}

asio::io_context& SystemLoop::io() { return state_->io; }

void SystemLoop::wake_at(Instant due) {
  state_->timer.expires_at(due);
  state_->timer.async_wait([this](const boost::system::error_code& error) {
    if (error) return;
    run_due_timers();
    if (const auto next = next_due()) wake_at(*next);
  });
}

}  // namespace tenon
