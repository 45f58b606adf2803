#include "kube/work_queue.hpp"

#include "runtime/log.hpp"

namespace tenon::kube {
namespace {

// The watch is about to show what we missed.
constexpr Backoff stale_retry{.first = 20ms, .longest = 10s};

}  // namespace

Next Next::or_sooner(Next other) const {
  return !delay || (other.delay && *other.delay < *delay) ? other : *this;
}

WorkQueue::WorkQueue(Loop& loop, Options options, Reconcile reconcile)
    : loop_(loop), options_(std::move(options)), reconcile_(std::move(reconcile)), scope_(loop) {
  if (options_.metrics == nullptr) return;
  metrics_.emplace(*options_.metrics, options_.name);
  options_.metrics->on_scrape(std::bind_front(&WorkQueue::export_gauges, this));
}

void WorkQueue::start() {
  started_ = true;
  dispatch_soon();
}

void WorkQueue::add(const api::ObjectKey& key) {
  Entry& entry = entries_[key];
  entry.changed = entry.running;
  if (entry.queued || entry.running || entry.backing_off) return;
  entry.queued = true;
  entry.timer = {};
  entry.since = loop_.steady();
  if (metrics_) metrics_->added();
  ready_.push_back(key);
  dispatch_soon();
}

void WorkQueue::add_after(const api::ObjectKey& key, Duration delay) {
  Entry& entry = entries_[key];
  if (entry.queued || entry.backing_off) return;
  if (entry.timer.pending() && entry.timer.due() - loop_.steady() <= delay) return;
  entry.timer = loop_.after(delay, [this, key] { add(key); });
}

void WorkQueue::retry_now(const api::ObjectKey& key) {
  entries_[key].backing_off = false;
  add(key);
}

void WorkQueue::dispatch_soon() {
  if (!started_ || ready_.empty() || dispatch_.pending()) return;
  dispatch_ = loop_.after(0s, [this] {
    // A bounded slice, so that a long queue of quick keys does not starve the loop.
    for (int count = 0; count < 256 && !ready_.empty(); ++count) {
      if (scope_.size() >= options_.concurrency) return;
      api::ObjectKey key = std::move(ready_.front());
      ready_.pop_front();
      scope_.spawn(run(std::move(key)));
    }
    dispatch_soon();
  });
}

Task<> WorkQueue::run(api::ObjectKey key) {
  Entry& entry = entries_.at(key);
  entry.queued = false;
  entry.running = true;
  if (metrics_) metrics_->started(loop_.steady() - entry.since);
  entry.since = loop_.steady();
  const Result<Next> next = co_await reconcile_(key);
  entry.running = false;
  dispatch_soon();

  if (next) entry.failures = 0;
  const bool stale =
      failed_with(next, ErrorKind::conflict) || failed_with(next, ErrorKind::not_found);
  if (metrics_) {
    using enum QueueMetrics::Outcome;
    metrics_->finished(next ? (next->delay ? requeue_after : success) : (stale ? requeue : error),
                       loop_.steady() - entry.since);
  }
  if (!next && !stale) {
    log::error("reconcile failed", next.error(),
               {{"controller", options_.name}, {options_.kind, log::named(key.name, key.ns)}});
    entry.backing_off = true;
    entry.timer =
        loop_.after(options_.backoff.after(++entry.failures), [this, key] { retry_now(key); });
  } else if (stale) {
    add_after(key, stale_retry.after(++entry.failures));
  } else if (entry.changed) {
    add(key);
  } else if (next->delay) {
    add_after(key, *next->delay);
  } else if (!entry.timer.pending()) {
    entries_.erase(key);
  }
}

void WorkQueue::export_gauges(const Metrics::SetGauge& set) const {
  std::vector<Duration> running;
  for (const auto& [key, entry] : entries_) {
    if (entry.running) running.push_back(loop_.steady() - entry.since);
  }
  metrics_->export_gauges(set, started_ ? ready_.size() : 0, options_.concurrency, running);
}

}  // namespace tenon::kube
