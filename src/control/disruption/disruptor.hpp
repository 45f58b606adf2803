#pragma once

#include <map>
#include <string>

#include "control/disruption/eligibility.hpp"

namespace tenon::control {

// Removes nodes that have stayed empty, within their pools' budgets.
class Disruptor {
 public:
  Disruptor(Context& context, Fleet& fleet);

 private:
  Task<> run();
  Task<> turn();
  [[nodiscard]] bool is_candidate(const Machine& machine, const PodBudgets& budgets);
  Task<Result<>> remove(Machine machine);
  Task<Result<>> mark_and_delete(Machine machine);
  Task<Result<>> unmark(Machine machine);

  Context& context_;
  Fleet& fleet_;
  std::map<std::string, Instant> candidate_since_;
  Scope scope_;
};

}  // namespace tenon::control
