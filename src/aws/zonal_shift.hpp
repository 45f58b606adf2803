#pragma once

#include <map>

#include "aws/cluster_info.hpp"
#include "aws/stock.hpp"

namespace tenon::aws {

// Follows Application Recovery Controller's shifts away from impaired zones.
class ZonalShift {
 public:
  ZonalShift(Context& context, ClusterInfo& cluster, Stock& stock)
      : context_(context), cluster_(cluster), stock_(stock), scope_(context.loop) {}

  void start();

 private:
  Task<Result<>> refresh();
  void apply();

  Context& context_;
  ClusterInfo& cluster_;
  Stock& stock_;
  std::map<std::string, Time> shifts_;  // Zone id to the shift's end.
  Loop::Timer next_end_;
  Scope scope_;
};

}  // namespace tenon::aws
