#pragma once

#include <string_view>

#include "api/keys.hpp"

// The labels, annotations, tags and resources that only the AWS provider reads or writes.
namespace tenon::aws {

namespace label {
using namespace api::label;
inline constexpr std::string_view node_class = "karpenter.k8s.aws/ec2nodeclass";
inline constexpr std::string_view gpu_count = "karpenter.k8s.aws/instance-gpu-count";
inline constexpr std::string_view accelerator_count =
    "karpenter.k8s.aws/instance-accelerator-count";
inline constexpr std::string_view tenancy = "karpenter.k8s.aws/instance-tenancy";
inline constexpr std::string_view reservation_type = "karpenter.k8s.aws/capacity-reservation-type";
inline constexpr std::string_view reservation_interruptible =
    "karpenter.k8s.aws/capacity-reservation-interruptible";
inline constexpr std::string_view placement_group = "karpenter.k8s.aws/placement-group-id";
inline constexpr std::string_view partition = "karpenter.k8s.aws/placement-group-partition";
}  // namespace label

namespace annotation {
using namespace api::annotation;
inline constexpr std::string_view class_hash = "karpenter.k8s.aws/ec2nodeclass-hash";
inline constexpr std::string_view class_hash_version =
    "karpenter.k8s.aws/ec2nodeclass-hash-version";
inline constexpr std::string_view profile_name = "karpenter.k8s.aws/instance-profile-name";
inline constexpr std::string_view tagged = "karpenter.k8s.aws/tagged";
inline constexpr std::string_view cluster_name_tagged =
    "compatibility.karpenter.k8s.aws/cluster-name-tagged";
inline constexpr std::string_view price_overlay = "karpenter.sh/price-overlay-applied";
inline constexpr std::string_view field_hashes = "tenon.sh/class-field-hashes";
inline constexpr std::string_view launch_attempt = "tenon.sh/launch-attempt";
inline constexpr std::string_view observed_sizes = "tenon.sh/observed-sizes";
}  // namespace annotation

namespace tag {
inline constexpr std::string_view name = "Name";
inline constexpr std::string_view cluster_name = "eks:eks-cluster-name";
inline constexpr std::string_view cluster_prefix = "kubernetes.io/cluster";
inline constexpr std::string_view node_pool = label::node_pool;
inline constexpr std::string_view node_class = label::node_class;
inline constexpr std::string_view node_claim = "karpenter.sh/nodeclaim";
inline constexpr std::string_view launch_token = "tenon.sh/launch-token";
}  // namespace tag

inline constexpr std::string_view efa_resource = "vpc.amazonaws.com/efa";
inline constexpr std::string_view enclave_resource = "eks.amazonaws.com/nip-slots";

inline constexpr std::string_view class_finalizer = "karpenter.k8s.aws/termination";

}  // namespace tenon::aws
