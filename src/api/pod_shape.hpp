#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "api/resources.hpp"
#include "api/selector.hpp"
#include "api/taints.hpp"

namespace tenon::api {

// One alternative of a node affinity.
struct NodeTerm {
  Selector labels;
  Selector fields;  // `matchFields`, which can only name nodes.

  // Kubernetes lets a term with no expressions at all match nothing.
  [[nodiscard]] bool matches(const Labels& node_labels, std::string_view node_name) const;
  bool operator==(const NodeTerm&) const = default;
};

struct PodTerm {
  std::string topology_key;
  std::optional<Selector> selector;  // Unset matches no pod.
  std::vector<std::string> namespaces;
  // Adds to `namespaces`. With neither, the term is about the pod's own namespace.
  std::optional<Selector> namespace_selector;

  bool operator==(const PodTerm&) const = default;
};

template <class Term>
struct Affinity {
  struct Preference {
    int weight = 0;
    Term term;
    bool operator==(const Preference&) const = default;
  };

  std::vector<Term> required;         // Any one node term must hold; all pod terms must.
  std::vector<Preference> preferred;  // Heaviest first.

  bool operator==(const Affinity&) const = default;
};

struct SpreadConstraint {
  std::string topology_key;
  std::optional<Selector> selector;  // With `matchLabelKeys` merged in. Unset matches no pod.
  int max_skew = 1;
  int min_domains = 1;
  bool required = true;  // DoNotSchedule, not ScheduleAnyway.
  bool honor_node_affinity = true;
  bool honor_taints = false;

  bool operator==(const SpreadConstraint&) const = default;
};

struct HostPort {
  std::string ip;  // Empty for every address.
  std::string protocol;
  int port = 0;

  [[nodiscard]] bool clashes_with(const HostPort& other) const;
  bool operator==(const HostPort&) const = default;
};

// All that decides where a pod may run. Replicas share one, so identical pods cost one evaluation.
// Keys of node labels are normalised.
struct PodShape {
  std::string ns;
  Labels labels;
  Resources requests;  // Effective: init containers, sidecars, overhead and one of `pods`.
  Resources limits;    // Effective too. Only metrics show them.
  Labels node_selector;
  Affinity<NodeTerm> node_affinity;
  Affinity<PodTerm> pod_affinity;
  Affinity<PodTerm> pod_anti_affinity;
  std::vector<SpreadConstraint> spread;
  std::vector<Toleration> tolerations;
  std::vector<HostPort> host_ports;
  std::vector<std::string> volume_claims;  // Names of PersistentVolumeClaims in `ns`.
  std::int32_t priority = 0;
  std::string priority_class;
  bool uses_resource_claims = false;

  bool operator==(const PodShape&) const = default;
};

// Reads a pod or a pod template: anything with `metadata` and `spec`, and perhaps `status`. As on
// admission, a limit stands in for a missing request. `pod_name` names ephemeral volumes' claims.
[[nodiscard]] PodShape read_pod_shape(Field pod, std::string_view ns, std::string_view pod_name);

// Reads `nodeSelectorTerms`.
[[nodiscard]] std::vector<NodeTerm> read_node_terms(Field terms);

// Hands out one shared copy of each distinct shape, for as long as some pod holds it.
class PodShapes {
 public:
  [[nodiscard]] std::shared_ptr<const PodShape> intern(PodShape shape);

 private:
  std::unordered_multimap<std::size_t, std::weak_ptr<const PodShape>> by_hash_;
  std::size_t sweep_at_ = 0;
};

}  // namespace tenon::api
