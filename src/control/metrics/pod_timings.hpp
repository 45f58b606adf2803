#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "control/context.hpp"
#include "runtime/gauge_tables.hpp"

namespace tenon::control {

// How long pods take to be planned, bound and started. It remembers only those still on their way.
class PodTimings {
 public:
  explicit PodTimings(Context& context);

  // A plan has dealt with the pod. `placed` says whether it found one.
  void decided(const api::Pod& pod, bool placed);
  [[nodiscard]] std::vector<GaugeTable> tables() const;

 private:
  struct Journey {
    api::PodPtr pod;
    std::optional<Time> noticed_at;  // As one that needs capacity.
    std::optional<Time> placed_at;
    bool decided = false;
  };

  void on_pod(const api::PodPtr& before, const api::PodPtr& after);

  Context& context_;
  std::unordered_map<std::string, Journey> by_uid_;
};

}  // namespace tenon::control
