#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/node_claim.hpp"
#include "api/warning.hpp"

namespace tenon::api {

enum class DisruptionReason { empty, underutilized, drifted };
enum class ConsolidationPolicy { when_empty_or_underutilized, when_empty, balanced };

// `Empty`, `Underutilized` or `Drifted`.
[[nodiscard]] std::string_view name_of(DisruptionReason reason);

// Kept as text, so that one that cannot be understood blocks disruption and not the whole pool.
struct Budget {
  std::string nodes = "10%";
  std::optional<std::vector<DisruptionReason>> reasons;  // Unset applies to every reason.
  std::string schedule;
  std::string duration;
};

namespace condition {
inline constexpr std::string_view validation_succeeded = "ValidationSucceeded";
inline constexpr std::string_view node_class_ready = "NodeClassReady";
inline constexpr std::string_view registration_healthy = "NodeRegistrationHealthy";
inline constexpr std::string_view budgets_valid = "BudgetsValid";  // False or absent.
}  // namespace condition

struct NodePool {
  static constexpr Kind kind{"karpenter.sh/v1", "NodePool", "nodepools"};
  static constexpr std::array readiness{condition::validation_succeeded,
                                        condition::node_class_ready};

  Metadata meta;

  Labels template_labels;
  Labels template_annotations;
  ClaimSpec template_spec;
  std::string template_hash;
  std::vector<std::string> unhashed_fields;  // Those of a newer Karpenter, in the template.

  std::optional<Duration> consolidate_after = 0s;  // Unset is `Never`.
  ConsolidationPolicy policy = ConsolidationPolicy::when_empty_or_underutilized;
  std::vector<Budget> budgets{Budget{}};
  Resources limits;
  int weight = 0;
  std::optional<std::int64_t> replicas;  // Set on a static pool.
  std::vector<Warning> misspellings;     // What was read as it was meant, not as it was written.

  Resources status_resources;
  std::optional<std::int64_t> status_nodes;
  std::int64_t observed_class_generation = 0;
  Conditions conditions;

  // The labels that each of its nodes gets: the template's, the pool's name and the class's name.
  [[nodiscard]] Labels node_labels() const;
};

using PoolPtr = std::shared_ptr<const NodePool>;

// Applies the CRD's defaults, so that a file reads as its stored object would.
[[nodiscard]] NodePool read_node_pool(Field object);

// The rules that the CRD cannot or may not enforce. Each problem names its field and the fix.
[[nodiscard]] std::vector<std::string> pool_problems(const NodePool& pool);

}  // namespace tenon::api
