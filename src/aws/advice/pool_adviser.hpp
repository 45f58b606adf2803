#pragma once

#include <map>
#include <string>

#include "aws/context.hpp"
#include "kube/work_queue.hpp"

namespace tenon::aws {

// Puts each pool's warnings on it as events, for as long as they hold.
class PoolAdviser {
 public:
  explicit PoolAdviser(Context& context);

  void start() { queue_.start(); }

 private:
  Task<Result<kube::Next>> reconcile(api::ObjectKey key);

  Context& context_;
  // When each message was last published, by its pool's uid.
  std::map<std::string, std::map<std::string, Instant>> said_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::aws
