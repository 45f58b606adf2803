#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/instance_type.hpp"
#include "api/node_claim.hpp"
#include "base/result.hpp"
#include "runtime/task.hpp"

namespace tenon::control {

// What a launch tells about the node to come.
struct Launched {
  std::string provider_id;
  std::string image_id;
  api::Labels labels;
  api::Labels annotations;
  api::Resources capacity;
  api::Resources allocatable;
};

struct Instance {
  std::string provider_id;
  std::string pool_name;
  Time launched_at;
  bool terminating = false;
  bool interrupted = false;  // It is stopped, and its claim should end as if it had gone.
};

enum class Termination { under_way, gone };

// The part of a node class that every provider has.
struct NodeClass {
  api::Metadata meta;
  api::Conditions conditions;
};

// How an instance differs from what its node class would launch now.
struct Drift {
  std::string reason;
  std::string message;

  bool operator==(const Drift&) const = default;
};

// A node that shows this condition for that long is replaced.
struct RepairPolicy {
  std::string_view condition;
  api::Status status;
  Duration toleration;
};

// What the cloud can tell about an instance that has not joined.
struct Prognosis {
  std::string advice;     // The likely cause and the fix, or empty.
  bool hopeless = false;  // The cloud has ended it.
};

// The port to the cloud. It only ever shows or touches instances that were launched for this
// cluster, and never takes a failed or partial reply to mean that an instance is gone.
class Cloud {
 public:
  virtual ~Cloud() = default;

  // Starts the provider's caches, which only read. Standbys run them too.
  virtual void start() = 0;
  // Why its Kubernetes caches are not loaded or not current, if that is so.
  [[nodiscard]] virtual std::optional<Error> problem() const = 0;
  // Starts the provider's own reconcilers, once this process leads and all caches are loaded.
  virtual void lead() = 0;

  // Whether the reference's group and kind are this provider's. Other pools are left alone.
  [[nodiscard]] virtual bool serves(const api::NodeClassRef& ref) const = 0;
  // The label that marks a Node as this provider's.
  [[nodiscard]] virtual std::string_view node_class_label() const = 0;
  [[nodiscard]] virtual std::vector<NodeClass> node_classes() const = 0;
  // From memory, and the same pointer until something changes. An error says what is missing.
  [[nodiscard]] virtual Result<std::shared_ptr<const api::Catalog>> catalog(
      const api::NodeClassRef& ref) = 0;
  // Called when a class or its catalogue may have changed.
  virtual void on_change(std::function<void()> listener) = 0;

  // Launches one instance for the claim. However often it is called, also by a later process and
  // after a lost reply, a claim gets at most one. It may annotate the claim. The claim is given up
  // on `no_capacity` and `not_ready`; any other error is retried, with its `code` as the reason.
  virtual Task<Result<Launched>> launch(api::ClaimPtr claim) = 0;
  // From memory.
  [[nodiscard]] virtual Prognosis prognosis(const api::NodeClaim& /*claim*/) const { return {}; }

  // Starts termination if it has not started. Called until it answers `gone`.
  virtual Task<Result<Termination>> terminate(std::string provider_id) = 0;
  // Whether the instance is still there, in any state but terminated.
  virtual Task<Result<bool>> exists(std::string provider_id) = 0;
  // All of this cluster's instances that are not terminated.
  virtual Task<Result<std::vector<Instance>>> list() = 0;

  // Compares a launched claim with its pool's node class. An error is not drift, and not its end.
  virtual Task<Result<std::optional<Drift>>> drift(api::ClaimPtr claim) = 0;
  [[nodiscard]] virtual std::span<const RepairPolicy> repair_policies() const = 0;
};

}  // namespace tenon::control
