#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "api/node_pool.hpp"
#include "runtime/pacing.hpp"

namespace tenon::control {

// Whether each pool's latest nodes have joined the cluster. A pool whose nodes keep failing to
// join is paused for longer and longer, so that other pools get its pods and the bill stays small.
class PoolHealth {
 public:
  struct Verdict {
    api::Status status = api::Status::unknown;
    std::string reason;
    std::string message;
  };

  PoolHealth(const Clock& clock, Backoff pauses) : clock_(clock), pauses_(pauses) {}

  void on_change(std::function<void(const api::ObjectKey&)> listener) {
    listener_ = std::move(listener);
  }

  void joined(const api::NodePool& pool);
  void timed_out(const api::NodePool& pool, const api::NodeClaim& claim, std::string reason,
                 std::string message);
  // The pool or its class has changed, so what happened before says nothing about it.
  void reset(const api::NodePool& pool);
  void forget(const std::string& uid) { by_uid_.erase(uid); }

  [[nodiscard]] const Verdict& verdict(const api::NodePool& pool) { return history(pool).verdict; }
  [[nodiscard]] std::optional<Time> paused_until(const api::NodePool& pool);

 private:
  struct History {
    std::deque<bool> joined;  // The last four outcomes.
    Verdict verdict;
    int pauses = 0;
    Time paused_until;

    // Gives whether at least two of them are failures.
    bool record(bool outcome);
  };

  History& history(const api::NodePool& pool);

  const Clock& clock_;
  Backoff pauses_;
  std::map<std::string, History> by_uid_;
  std::function<void(const api::ObjectKey&)> listener_ = [](const api::ObjectKey&) {};
};

}  // namespace tenon::control
