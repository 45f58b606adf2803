#pragma once

#include <string_view>

// The names that Tenon shares with HyperShift, and its own annotations for OpenShift.
namespace tenon::openshift {

namespace label {
inline constexpr std::string_view for_karpenter = "hypershift.openshift.io/managed-by-karpenter";
inline constexpr std::string_view image = "hypershift.openshift.io/ami";
inline constexpr std::string_view arm_image = "hypershift.openshift.io/ami-arm64";
inline constexpr std::string_view kubelet_config =
    "hypershift.openshift.io/karpenter-nodeclass-kubelet-config";
inline constexpr std::string_view managed_by = "hypershift.openshift.io/managed-by";
inline constexpr std::string_view infra_id = "hypershift.openshift.io/infra-id";
}  // namespace label

namespace annotation {
inline constexpr std::string_view node_pool = "hypershift.openshift.io/nodePool";
inline constexpr std::string_view config_version =
    "hypershift.openshift.io/nodeClassCurrentConfigVersion";
inline constexpr std::string_view instance_profile =
    "hypershift.openshift.io/aws-karpenter-default-instance-profile";
// On an OpenshiftEC2NodeClass: the secret to boot from. On its EC2NodeClass: the one in use.
inline constexpr std::string_view user_data_secret = "tenon.sh/user-data-secret";
inline constexpr std::string_view image = "tenon.sh/ami";
inline constexpr std::string_view arm_image = "tenon.sh/ami-arm64";
// On a NodeClaim: the SHA-256 of the one key that may join as its node.
inline constexpr std::string_view client_key = "tenon.sh/client-key";
}  // namespace annotation

namespace finalizer {
inline constexpr std::string_view node_class = "hypershift.openshift.io/ec2-nodeclass-finalizer";
inline constexpr std::string_view kubelet_config =
    "hypershift.openshift.io/karpenter-kubelet-config-finalizer";
inline constexpr std::string_view control_plane = "hypershift.openshift.io/karpenter-finalizer";
}  // namespace finalizer

}  // namespace tenon::openshift
