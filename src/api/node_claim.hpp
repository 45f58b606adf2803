#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "api/conditions.hpp"
#include "api/metadata.hpp"
#include "api/resources.hpp"
#include "api/selector.hpp"
#include "api/taints.hpp"

namespace tenon::api {

struct NodeClassRef {
  std::string group;
  std::string kind;
  std::string name;

  // `karpenter.k8s.aws/ec2nodeclass`: the label that holds `name` on claims and nodes.
  [[nodiscard]] std::string label_key() const;
  bool operator==(const NodeClassRef&) const = default;
};

// What a NodeClaim asks for, and what a NodePool's template gives to each of its claims.
struct ClaimSpec {
  NodeClassRef node_class;
  std::vector<Expression> requirements;
  std::vector<Taint> taints;
  std::vector<Taint> startup_taints;
  std::optional<Duration> expire_after = 720h;  // Unset is `Never`.
  std::optional<Duration> termination_grace_period;
  Resources requests;
};

namespace condition {
inline constexpr std::string_view launched = "Launched";
inline constexpr std::string_view registered = "Registered";
inline constexpr std::string_view initialized = "Initialized";
inline constexpr std::string_view consolidatable = "Consolidatable";
inline constexpr std::string_view drifted = "Drifted";
inline constexpr std::string_view disruption_reason = "DisruptionReason";
inline constexpr std::string_view drained = "Drained";
inline constexpr std::string_view volumes_detached = "VolumesDetached";
inline constexpr std::string_view instance_terminating = "InstanceTerminating";
inline constexpr std::string_view consistent = "ConsistentStateFound";
}  // namespace condition

struct NodeClaim {
  static constexpr Kind kind{"karpenter.sh/v1", "NodeClaim", "nodeclaims"};
  static constexpr std::array readiness{condition::launched, condition::registered,
                                        condition::initialized};

  Metadata meta;
  ClaimSpec spec;
  std::string provider_id;
  std::string node_name;
  std::string image_id;
  Resources capacity;
  Resources allocatable;
  std::optional<Time> last_pod_event;
  Conditions conditions;

  [[nodiscard]] bool is(std::string_view type) const { return is_true(conditions, type); }
  // Empty for a claim that a user made without a pool.
  [[nodiscard]] std::string_view pool_name() const;
};

using ClaimPtr = std::shared_ptr<const NodeClaim>;

[[nodiscard]] ClaimSpec read_claim_spec(Field spec);
[[nodiscard]] NodeClaim read_node_claim(Field object);
[[nodiscard]] json::Object to_json(const ClaimSpec& spec);

// A duration, or `Never`, which gives nullopt.
[[nodiscard]] std::optional<Duration> read_duration_or_never(Field field, Duration fallback);

}  // namespace tenon::api
