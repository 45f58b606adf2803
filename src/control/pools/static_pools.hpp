#pragma once

#include <map>
#include <string>

#include "control/pools/static_node.hpp"
#include "control/provision/snapshots.hpp"
#include "kube/work_queue.hpp"

namespace tenon::control {

// Keeps each pool that has `replicas` at that many nodes.
class StaticPools {
 public:
  StaticPools(Context& context, Fleet& fleet, const Snapshots& snapshots);

 private:
  Task<Result<kube::Next>> reconcile(api::ObjectKey key);
  Task<Result<kube::Next>> scale_up(api::PoolPtr pool, std::int64_t count);
  Task<Result<kube::Next>> scale_down(api::PoolPtr pool, std::vector<Machine> machines);

  Context& context_;
  Fleet& fleet_;
  const Snapshots& snapshots_;
  std::map<std::string, Instant, std::less<>> resting_until_;  // After a launch has failed.
  kube::WorkQueue queue_;
};

}  // namespace tenon::control
