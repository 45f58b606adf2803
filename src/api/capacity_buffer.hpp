#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "api/conditions.hpp"
#include "api/resources.hpp"

namespace tenon::api {

namespace condition {
inline constexpr std::string_view ready_for_provisioning = "ReadyForProvisioning";
inline constexpr std::string_view provisioning = "Provisioning";
}  // namespace condition

// Room to keep free for pods that do not exist yet.
struct CapacityBuffer {
  static constexpr Kind kind{"autoscaling.x-k8s.io/v1beta1", "CapacityBuffer", "capacitybuffers"};
  static constexpr std::array<std::string_view, 0> readiness{};

  struct Workload {
    std::string group;
    std::string kind;
    std::string name;
  };
  // The status, less its conditions.
  struct Resolution {
    std::string strategy;
    std::string template_name;
    std::optional<std::int64_t> template_generation;
    std::optional<std::int64_t> replicas;

    bool operator==(const Resolution&) const = default;
  };

  Metadata meta;
  std::string strategy;
  std::string template_name;
  std::optional<Workload> workload;
  std::optional<std::int64_t> replicas;
  std::optional<std::int64_t> percentage;
  Resources limits;
  Resolution resolution;
  Conditions conditions;

  // How many pods with these requests it keeps room for. `scale` is its workload's replicas.
  [[nodiscard]] std::int64_t pod_count(const Resources& requests,
                                       std::optional<std::int64_t> scale) const;
};

using BufferPtr = std::shared_ptr<const CapacityBuffer>;

[[nodiscard]] CapacityBuffer read_capacity_buffer(Field object);
// As a merge patch, so what is unset is null.
[[nodiscard]] json::Object to_json(const CapacityBuffer::Resolution& resolution);

}  // namespace tenon::api
