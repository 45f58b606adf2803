#pragma once

#include "aws/catalog.hpp"
#include "aws/context.hpp"
#include "kube/work_queue.hpp"

namespace tenon::aws {

// What the class's annotation has on record for its present spec and images.
[[nodiscard]] ObservedSizes observed_sizes(const NodeClass& node_class);

// Records the size of registered nodes on their class, where it outlasts both them and this
// process. A prediction is a few per cent off, which is enough to buy a node too many, or to buy
// again and again one that is too small.
class SizeObserver {
 public:
  explicit SizeObserver(Context& context);

  void start() { queue_.start(); }

 private:
  Task<Result<kube::Next>> reconcile(api::ObjectKey key);

  Context& context_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::aws
