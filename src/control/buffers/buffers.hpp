#pragma once

#include <map>
#include <optional>
#include <set>

#include "control/fleet.hpp"
#include "kube/work_queue.hpp"

namespace tenon::control {

// Turns each CapacityBuffer into placeholders, and says in its status how they have fared. What a
// buffer refers to is polled, since a watch would hold every Deployment and ReplicaSet in memory.
class Buffers {
 public:
  Buffers(Context& context, Fleet& fleet);

  // Until the buffers that were there at the start have placeholders, or for a few seconds.
  Task<> await_first_reading();

 private:
  struct Source {
    api::PodShape shape;
    std::int64_t generation = 0;
    std::optional<std::int64_t> scale;
  };
  struct Outcome {
    std::int64_t generation = 0;  // The buffer's.
    Instant stale_at;
    Result<api::CapacityBuffer::Resolution> resolution;  // An error's code is the reason.
  };

  void watch();
  void report_soon();
  void mark_read(const api::ObjectKey& key);
  Task<Result<kube::Next>> reconcile(api::ObjectKey key);
  Task<Result<Source>> fetch(api::BufferPtr buffer);
  Task<Result<api::CapacityBuffer::Resolution>> resolve(api::BufferPtr buffer);
  void judge(const api::ObjectKey& key, const Outcome& outcome, api::ConditionEditor& conditions);

  Context& context_;
  Fleet& fleet_;
  std::map<api::ObjectKey, Outcome> outcomes_;
  std::set<api::ObjectKey> unread_;
  Loop::Timer report_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::control
