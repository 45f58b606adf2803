#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "api/pod.hpp"
#include "kube/informer.hpp"

namespace tenon::control {

// Reads `podTopologySpread.defaultConstraints` from YAML or JSON. Any other field is an error.
[[nodiscard]] Result<std::vector<api::SpreadConstraint>> read_scheduler_config(
    std::string_view text);

// kube-scheduler's cluster-wide spread constraints. They apply to a pod that has none of its own,
// and count the pods that its Services and its controller select.
class DefaultSpread {
 public:
  // With no constraints, nothing is watched.
  DefaultSpread(kube::Client& client, std::vector<api::SpreadConstraint> constraints);

  [[nodiscard]] std::optional<Error> problem() const;
  // The pod as kube-scheduler sees it.
  [[nodiscard]] api::PodPtr apply(api::PodPtr pod);

 private:
  static constexpr api::Kind service{"v1", "Service", "services"};
  static constexpr api::Kind replica_set{"apps/v1", "ReplicaSet", "replicasets"};
  static constexpr api::Kind stateful_set{"apps/v1", "StatefulSet", "statefulsets"};
  static constexpr api::Kind controller{"v1", "ReplicationController", "replicationcontrollers"};

  template <const api::Kind& of_kind>
  struct Selecting {
    static constexpr api::Kind kind = of_kind;
    static Selecting read(Field object);

    api::Metadata meta;
    api::Selector selector;
  };

  [[nodiscard]] api::Selector selector_of(const api::Pod& pod) const;

  std::vector<api::SpreadConstraint> constraints_;
  api::PodShapes shapes_;
  kube::Informer<Selecting<service>> services_;
  kube::Informer<Selecting<replica_set>> replica_sets_;
  kube::Informer<Selecting<stateful_set>> stateful_sets_;
  kube::Informer<Selecting<controller>> controllers_;
};

}  // namespace tenon::control
