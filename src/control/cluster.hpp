#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/capacity_buffer.hpp"
#include "api/node.hpp"
#include "api/node_claim.hpp"
#include "api/node_pool.hpp"
#include "api/pod.hpp"
#include "api/storage.hpp"
#include "control/gates.hpp"
#include "control/overlaid_catalogs.hpp"
#include "kube/informer.hpp"

namespace tenon::control {

using NodePtr = std::shared_ptr<const api::Node>;

// The cluster as the watches and our own writes have shown it, with the joins between its objects.
// A claim and a Node belong together when their provider IDs are equal; names play no part.
class Cluster {
 public:
  // A claim lists up to 600 types. Once it is launched, only an explanation has a use for them.
  enum class SpentTypes { drop, keep };

  explicit Cluster(kube::Client& client, SpentTypes spent_types = SpentTypes::drop);

  // A kind behind a gate is watched only if that is on, and counts as empty without its CRD.
  void start(const Gates& gates = {});
  // Why the state is incomplete or may be stale, if that is so.
  [[nodiscard]] std::optional<Error> problem() const;

  // When nodes were last listed afresh: at the start, or after an outage of the API server.
  [[nodiscard]] Time current_since() const { return nodes.listed_at(); }

  [[nodiscard]] std::vector<api::ClaimPtr> claims_of(std::string_view provider_id) const;
  [[nodiscard]] std::vector<NodePtr> nodes_of(std::string_view provider_id) const;
  // These two give null unless there is exactly one.
  [[nodiscard]] api::ClaimPtr claim_of(const api::Node& node) const;
  [[nodiscard]] NodePtr node_of(const api::NodeClaim& claim) const;
  // In any phase. The empty name gives the pods that are not bound.
  [[nodiscard]] std::vector<api::PodPtr> pods_on(std::string_view node_name) const;

  kube::Informer<api::Pod> pods;
  kube::Informer<api::Node> nodes;
  kube::Informer<api::NodeClaim> claims;
  kube::Informer<api::NodePool> pools;
  kube::Informer<api::DaemonSet> daemon_sets;
  kube::Informer<api::PodDisruptionBudget> pod_budgets;
  kube::Informer<api::Namespace> namespaces;
  kube::Informer<api::PersistentVolumeClaim> volume_claims;
  kube::Informer<api::PersistentVolume> volumes;
  kube::Informer<api::StorageClass> storage_classes;
  kube::Informer<api::CsiNode> csi_nodes;
  kube::Informer<api::VolumeAttachment> attachments;
  kube::Informer<api::NodeOverlay> overlays;
  kube::Informer<api::CapacityBuffer> buffers;

  OverlaidCatalogs overlaid;

 private:
  template <class T>
  using Index = std::map<std::string, std::vector<std::shared_ptr<const T>>, std::less<>>;

  api::PodShapes shapes_;
  std::vector<kube::Mirror*> mirrors_;
  std::vector<kube::Mirror*> gated_mirrors_;
  Index<api::NodeClaim> claims_by_provider_id_;
  Index<api::Node> nodes_by_provider_id_;
  std::map<std::string, std::map<std::string_view, api::PodPtr>, std::less<>> pods_by_node_;
};

}  // namespace tenon::control
