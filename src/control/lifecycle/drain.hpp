#pragma once

#include <optional>
#include <span>
#include <vector>

#include "api/pod.hpp"

namespace tenon::control {

// What to do next about the pods on a node that is being drained.
struct DrainStep {
  struct Deletion {
    api::PodPtr pod;
    std::int64_t grace_seconds = 1;
  };

  std::size_t awaited = 0;         // The drain is over when none is.
  std::vector<api::PodPtr> evict;  // Of the first tier that has pods left.
  std::vector<Deletion> remove;    // They would not be gone by the deadline otherwise.
};

// Whether a drain waits for the pod to go. The others end with the instance.
[[nodiscard]] bool is_awaited(const api::Pod& pod, Time now);

// Ordinary pods go first, then daemons, then critical pods and critical daemons, so that each
// keeps what it depends on. A tier is open until its pods are gone.
[[nodiscard]] DrainStep next_drain_step(std::span<const api::PodPtr> pods,
                                        std::optional<Time> deadline, Time now);

}  // namespace tenon::control
