#pragma once

#include <memory>

#include "runtime/loop.hpp"

namespace boost::asio {
class io_context;  // NOLINT(readability-identifier-naming)
}

namespace tenon {

// The real loop, on Asio. It must outlive all that uses it.
class SystemLoop final : public Loop {
 public:
  SystemLoop();
  ~SystemLoop() override;

  [[nodiscard]] Time now() const override;
  [[nodiscard]] Instant steady() const override;
  void offload(Lane lane, Callback work, Callback done) override;

  // Runs until `stop`, and may then be run again.
  void run();
  void stop();
  // Calls back on each SIGTERM or SIGINT.
  void on_termination(Callback callback);

  [[nodiscard]] boost::asio::io_context& io();

 private:
  void wake_at(Instant due) override;

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenon
