#pragma once

#include "aws/instances.hpp"
#include "kube/work_queue.hpp"

namespace tenon::aws {

// Tags each instance with the names of its node and claim, which are not known at launch.
class Tagger {
 public:
  Tagger(Context& context, Instances& instances, const Stock& stock);

  void start() { queue_.start(); }

 private:
  Task<Result<kube::Next>> reconcile(api::ObjectKey key);

  Context& context_;
  Instances& instances_;
  const Stock& stock_;
  RateLimiter pace_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::aws
