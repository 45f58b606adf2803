#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "api/metadata.hpp"
#include "base/result.hpp"
#include "kube/queue_metrics.hpp"
#include "runtime/async.hpp"
#include "runtime/pacing.hpp"

namespace tenon::kube {

// When a reconciler wants to see a key again, if nothing changes first.
struct Next {
  std::optional<Duration> delay;

  [[nodiscard]] static Next done() { return {}; }
  [[nodiscard]] static Next after(Duration delay) { return {delay}; }
  [[nodiscard]] Next or_sooner(Next other) const;
};

// Reconciles keys from current state, one run per key at a time. It owns the retries: an error is
// logged and tried again after a back-off that no change cuts short, so a reconciler whose own
// writes wake it cannot spin. A conflict or a vanished object is retried soon, and quietly.
class WorkQueue {
 public:
  using Reconcile = std::function<Task<Result<Next>>(api::ObjectKey)>;
  struct Options {
    std::string name;       // For logs and metrics: `nodeclaim.lifecycle`.
    std::string_view kind;  // For logs: what the keys name.
    std::size_t concurrency = 16;
    Backoff backoff;
    Metrics* metrics = nullptr;  // The queue must outlive its last scrape.
  };

  WorkQueue(Loop& loop, Options options, Reconcile reconcile);

  // Keys that are added before this wait for it.
  void start();
  void add(const api::ObjectKey& key);
  void add_after(const api::ObjectKey& key, Duration delay);
  // Ends a back-off early, for a change that may have removed the cause.
  void retry_now(const api::ObjectKey& key);

 private:
  struct Entry {
    bool queued = false;
    bool running = false;
    bool changed = false;  // It was added while it ran.
    bool backing_off = false;
    int failures = 0;
    Instant since;  // When it was queued, or began to run.
    Loop::Timer timer;
  };

  void dispatch_soon();
  Task<> run(api::ObjectKey key);
  void export_gauges(const Metrics::SetGauge& set) const;

  Loop& loop_;
  Options options_;
  Reconcile reconcile_;
  std::optional<QueueMetrics> metrics_;
  bool started_ = false;
  std::map<api::ObjectKey, Entry> entries_;
  std::deque<api::ObjectKey> ready_;
  Loop::Timer dispatch_;
  Scope scope_;
};

}  // namespace tenon::kube
