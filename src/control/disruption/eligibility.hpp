#pragma once

#include <map>
#include <optional>
#include <string>

#include "control/fleet.hpp"
#include "control/pod_rules.hpp"

namespace tenon::control {

// Why a node may not be disrupted voluntarily now, if that is so. It must have a claim and a Node.
[[nodiscard]] std::optional<std::string> disruption_blocker(const Context& context,
                                                            const PodBudgets& budgets,
                                                            const Machine& machine);

// Whether it has no pod that would need a place elsewhere.
[[nodiscard]] bool is_empty(const Cluster& cluster, const Machine& machine);

// What is left of each pool's disruption budgets at one moment.
class Allowances {
 public:
  Allowances(std::span<const Machine> machines, Time now);

  [[nodiscard]] std::int64_t allowed(const api::NodePool& pool, api::DisruptionReason reason) const;
  // Nodes that are going for any cause, or are not Ready. They count against every reason.
  [[nodiscard]] std::int64_t in_use(const api::NodePool& pool) const;
  // Counts one more node against the pool's budget, if there is room for it.
  [[nodiscard]] bool take(const api::NodePool& pool, api::DisruptionReason reason);

 private:
  struct Count {
    std::int64_t nodes = 0;
    std::int64_t in_use = 0;
  };
  [[nodiscard]] Count count_of(const api::NodePool& pool) const;

  std::map<std::string, Count, std::less<>> by_pool_;
  Time now_;
};

}  // namespace tenon::control
