#pragma once

#include <span>
#include <string_view>

// The labels, annotations, taints and finalizers that Tenon shares with Kubernetes and Karpenter.
namespace tenon::api {

namespace label {
inline constexpr std::string_view node_pool = "karpenter.sh/nodepool";
inline constexpr std::string_view provisioner = "karpenter.sh/provisioner-name";
inline constexpr std::string_view capacity_type = "karpenter.sh/capacity-type";
inline constexpr std::string_view registered = "karpenter.sh/registered";
inline constexpr std::string_view initialized = "karpenter.sh/initialized";
inline constexpr std::string_view do_not_sync_taints = "karpenter.sh/do-not-sync-taints";
inline constexpr std::string_view zone = "topology.kubernetes.io/zone";
inline constexpr std::string_view zone_id = "topology.k8s.aws/zone-id";
inline constexpr std::string_view region = "topology.kubernetes.io/region";
inline constexpr std::string_view instance_type = "node.kubernetes.io/instance-type";
inline constexpr std::string_view windows_build = "node.kubernetes.io/windows-build";
inline constexpr std::string_view arch = "kubernetes.io/arch";
inline constexpr std::string_view os = "kubernetes.io/os";
inline constexpr std::string_view hostname = "kubernetes.io/hostname";
inline constexpr std::string_view reservation_id = "karpenter.k8s.aws/capacity-reservation-id";
inline constexpr std::string_view exclude_from_load_balancers =
    "node.kubernetes.io/exclude-from-external-load-balancers";
}  // namespace label

namespace annotation {
inline constexpr std::string_view do_not_disrupt = "karpenter.sh/do-not-disrupt";
inline constexpr std::string_view do_not_evict = "karpenter.sh/do-not-evict";
inline constexpr std::string_view do_not_consolidate = "karpenter.sh/do-not-consolidate";
// On a pool that stands for a Provisioner: the value of `label::provisioner` for its nodes.
inline constexpr std::string_view provisioner = "tenon.sh/provisioner-name";
// On a pool that may launch nothing, and whose nodes do not expire: why.
inline constexpr std::string_view suspended = "tenon.sh/suspended";
// On a pool that Karpenter 1.0 converted from v1beta1: its own kubelet settings, as JSON.
inline constexpr std::string_view pool_kubelet =
    "compatibility.karpenter.sh/v1beta1-kubelet-conversion";
inline constexpr std::string_view pool_hash = "karpenter.sh/nodepool-hash";
inline constexpr std::string_view pool_hash_version = "karpenter.sh/nodepool-hash-version";
inline constexpr std::string_view termination_time = "karpenter.sh/nodeclaim-termination-timestamp";
inline constexpr std::string_view min_values_relaxed = "karpenter.sh/nodeclaim-min-values-relaxed";
inline constexpr std::string_view deletion_cost = "controller.kubernetes.io/pod-deletion-cost";
}  // namespace annotation

namespace taint {
inline constexpr std::string_view disrupted = "karpenter.sh/disrupted";
inline constexpr std::string_view beta_disrupted = "karpenter.sh/disruption";
inline constexpr std::string_view unregistered = "karpenter.sh/unregistered";
}  // namespace taint

inline constexpr std::string_view field_manager = "tenon";
inline constexpr std::string_view termination_finalizer = "karpenter.sh/termination";

// Keys whose value comes from the instance type or offering. Any other key is *custom*: only a
// pool can give it to a node.
[[nodiscard]] std::span<const std::string_view> well_known_keys();
[[nodiscard]] bool is_well_known(std::string_view key);

// Keys that no pool may set and no pod may ask a new node for.
[[nodiscard]] bool is_restricted(std::string_view key);

// The current name of a deprecated or CSI-specific key; any other key as it is.
[[nodiscard]] std::string_view normalize_key(std::string_view key);

}  // namespace tenon::api
