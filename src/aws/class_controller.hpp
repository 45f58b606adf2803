#pragma once

#include "aws/class_resolver.hpp"
#include "kube/work_queue.hpp"

namespace tenon::aws {

// Keeps each EC2NodeClass's finalizer, hash and status current, and cleans up after it.
class ClassController {
 public:
  ClassController(Context& context, ClassResolver& resolver, Profiles& profiles,
                  Templates& templates);

  void start() { queue_.start(); }

 private:
  Task<Result<kube::Next>> reconcile(api::ObjectKey key);
  Task<Result<ClassPtr>> stamp_hash(const ClassPtr& node_class);
  Task<Result<kube::Next>> finalize(ClassPtr node_class);
  [[nodiscard]] std::vector<api::ClaimPtr> claims_of(const NodeClass& node_class) const;

  Context& context_;
  ClassResolver& resolver_;
  Profiles& profiles_;
  Templates& templates_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::aws
