#pragma once

#include <map>
#include <set>
#include <span>
#include <string>

#include "control/machine.hpp"
#include "engine/disruption/advance.hpp"

namespace tenon::control {

inline constexpr std::array disruption_reasons{api::DisruptionReason::empty,
                                               api::DisruptionReason::underutilized,
                                               api::DisruptionReason::drifted};

// The pools' disruption budgets at one moment.
class Allowances {
 public:
  // `taken` names the nodes of the steps that are under way.
  Allowances(const Cluster& cluster, std::span<const Machine> machines,
             const std::set<std::string>& taken, Time now);

  [[nodiscard]] std::int64_t allowed(std::string_view pool, api::DisruptionReason reason) const;
  // Nodes that are going for any cause, or are not Ready. They count against every reason.
  [[nodiscard]] std::int64_t in_use(std::string_view pool) const;
  [[nodiscard]] engine::disruption::Allowance left() const;
  // Each pool and reason that allows nothing at all now.
  [[nodiscard]] std::set<std::pair<std::string, api::DisruptionReason>> closed() const;

 private:
  struct Count {
    std::int64_t nodes = 0;
    std::int64_t in_use = 0;
    std::map<api::DisruptionReason, std::int64_t> allowed;
  };

  std::map<std::string, Count, std::less<>> by_pool_;
};

}  // namespace tenon::control
