#pragma once

#include "control/context.hpp"

namespace tenon::control {

// Removes claims whose instance has gone, and this cluster's instances that no claim accounts for.
// It acts only on a complete and current view of both.
class GarbageCollector {
 public:
  explicit GarbageCollector(Context& context);

 private:
  Task<> run();
  Task<Result<>> collect();
  Task<Result<>> remove_lost_claim(api::ClaimPtr claim);
  Task<Result<>> remove_orphan(Instance instance);
  [[nodiscard]] bool is_orphan(const Instance& instance) const;

  Context& context_;
  Scope scope_;
};

}  // namespace tenon::control
