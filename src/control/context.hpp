#pragma once

#include "control/cloud.hpp"
#include "control/services.hpp"
#include "control/settings.hpp"
#include "kube/status.hpp"
#include "runtime/log.hpp"

namespace tenon::control {

// What the cloud-neutral reconcilers work with, and the few acts that several of them share.
struct Context : Services {
  Cloud& cloud;
  const Settings& settings;

  // Objects of other providers are left alone.
  [[nodiscard]] bool manages(const api::NodeClaim& claim) const;
  [[nodiscard]] bool manages(const api::NodePool& pool) const;
  [[nodiscard]] bool manages(const api::Node& node) const;

  // The pool that made the claim. A later pool of the same name is another pool.
  [[nodiscard]] api::PoolPtr pool_of(const api::NodeClaim& claim) const;

  // The class's catalogue with the pool's NodeOverlays applied. An error says what is missing.
  [[nodiscard]] Result<std::shared_ptr<const api::Catalog>> catalog_of(
      const api::NodePool& pool) const;
  [[nodiscard]] Result<std::shared_ptr<const api::Catalog>> catalog_of(
      const api::NodeClaim& claim) const;

  Task<Result<api::ClaimPtr>> update_status(api::ClaimPtr claim, kube::EditConditions edit,
                                            json::Object status = {}) const;
  Task<Result<api::ClaimPtr>> set_condition(api::ClaimPtr claim, std::string_view type,
                                            api::Status status, std::string reason = {},
                                            std::string message = {}) const;

  // Succeeds only if our picture of the cluster is current and the cloud answers. A node that goes
  // during an outage cannot be replaced, and the reason for its going may be the outage itself.
  Task<Result<>> check_safe_to_remove(api::ClaimPtr claim) const;
  // Deletes the claim, which starts its termination. `reason` is a metric's label, in snake case.
  Task<Result<>> remove_claim(api::ClaimPtr claim, std::string reason,
                              std::string detail = {}) const;
};

// Counts a claim that has just been deleted, and the pods that must leave it.
void count_disruption(const Services& services, const api::NodeClaim& claim,
                      const std::string& reason);

// The fields that identify a claim in a log line.
[[nodiscard]] json::Object log_fields(const api::NodeClaim& claim);

}  // namespace tenon::control
