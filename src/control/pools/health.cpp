#include "control/pools/health.hpp"

#include <algorithm>

namespace tenon::control {

bool PoolHealth::History::record(bool outcome) {
  joined.push_back(outcome);
  if (joined.size() > 4) joined.pop_front();
  return std::ranges::count(joined, false) >= 2;
}

PoolHealth::History& PoolHealth::history(const api::NodePool& pool) {
  const auto [entry, is_new] = by_uid_.try_emplace(pool.meta.uid);
  History& found = entry->second;
  // After a restart, the stored condition is all that is left of the history.
  const auto* const stored = find_condition(pool.conditions, api::condition::registration_healthy);
  if (is_new && stored != nullptr && stored->status != api::Status::unknown) {
    found.verdict = {stored->status, stored->reason, stored->message};
    found.joined = stored->status == api::Status::yes ? std::deque{true} : std::deque{false, false};
  }
  return found;
}

void PoolHealth::joined(const api::NodePool& pool) {
  History& past = history(pool);
  past.pauses = 0;
  past.paused_until = {};
  if (past.record(true) || past.verdict.status == api::Status::yes) return;
  past.verdict = {.status = api::Status::yes};
  listener_(pool.meta.key());
}

void PoolHealth::timed_out(const api::NodePool& pool, const api::NodeClaim& claim,
                           std::string reason, std::string message) {
  History& past = history(pool);
  if (!past.record(false)) return;
  // Claims that fail together are one failed attempt.
  if (claim.meta.created_at + 1s >= past.paused_until) {
    past.paused_until = clock_.now() + pauses_.after(++past.pauses);
  }
  if (past.verdict.status == api::Status::no) return;
  past.verdict = {api::Status::no, std::move(reason), std::move(message)};
  listener_(pool.meta.key());
}

void PoolHealth::reset(const api::NodePool& pool) { by_uid_[pool.meta.uid] = {}; }

std::optional<Time> PoolHealth::paused_until(const api::NodePool& pool) {
  const Time until = history(pool).paused_until;
  return clock_.now() < until ? std::optional(until) : std::nullopt;
}

}  // namespace tenon::control
