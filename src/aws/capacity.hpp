#pragma once

#include "api/resources.hpp"
#include "aws/hardware.hpp"
#include "aws/node_class.hpp"

namespace tenon::aws {

struct Overheads {
  double vm_memory_fraction = 0.075;  // What the hypervisor and the kernel keep.
  std::int64_t reserved_enis = 0;     // Network interfaces that hold no pods.
};

struct NodeSize {
  api::Resources capacity;
  api::Resources allocatable;

  bool operator==(const NodeSize&) const = default;
};

// Predicts what the kubelet of such a node will report. Resources that it lacks are left out.
[[nodiscard]] NodeSize predict_size(const Hardware& hardware, const ClassSpec& spec,
                                    const Overheads& overheads);

// How many volumes the EBS driver is expected to allow on such a node, erring low.
[[nodiscard]] std::int64_t predict_volume_limit(const Hardware& hardware, const ClassSpec& spec);

// The bytes that a quantity or a percentage of `capacity` keeps free; nullopt if it is neither.
[[nodiscard]] std::optional<std::int64_t> eviction_threshold(std::string_view text,
                                                             std::int64_t capacity);

}  // namespace tenon::aws
