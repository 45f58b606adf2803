#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "control/services.hpp"

namespace tenon::control {

// Whether a drain would evict the pod. Those that tolerate the taint would only come back.
[[nodiscard]] bool is_evictable(const api::Pod& pod);

// `api::protection_of` now, with an event on a pod whose annotation is a duration or is invalid.
[[nodiscard]] api::Protection announce_protection(const Services& services, const api::Pod& pod);

// The cluster's PodDisruptionBudgets at one moment, ready for many questions.
class PodBudgets {
 public:
  explicit PodBudgets(const Cluster& cluster);

  // Why the eviction API would refuse this pod now, if it would.
  [[nodiscard]] std::optional<std::string> refusal(const api::Pod& pod) const;
  // Whether it would refuse for as long as the budgets stay as they are.
  [[nodiscard]] bool never_allow(const api::Pod& pod) const;

 private:
  using Budget = std::shared_ptr<const api::PodDisruptionBudget>;

  // Those that stand in the way of an eviction when they are used up.
  [[nodiscard]] const std::vector<Budget>& covering(const api::Pod& pod) const;

  std::map<std::string, std::vector<Budget>> by_namespace_;
  mutable std::map<std::shared_ptr<const api::PodShape>, std::vector<Budget>> by_shape_;
};

}  // namespace tenon::control
