#include "api/keys.hpp"

#include <algorithm>
#include <array>

namespace tenon::api {
namespace {

constexpr auto well_known = std::to_array<std::string_view>({
    label::reservation_id,
    "karpenter.k8s.aws/capacity-reservation-interruptible",
    "karpenter.k8s.aws/capacity-reservation-type",
    "karpenter.k8s.aws/instance-accelerator-count",
    "karpenter.k8s.aws/instance-accelerator-manufacturer",
    "karpenter.k8s.aws/instance-accelerator-name",
    "karpenter.k8s.aws/instance-capability-flex",
    "karpenter.k8s.aws/instance-category",
    "karpenter.k8s.aws/instance-cpu",
    "karpenter.k8s.aws/instance-cpu-manufacturer",
    "karpenter.k8s.aws/instance-cpu-sustained-clock-speed-mhz",
    "karpenter.k8s.aws/instance-ebs-bandwidth",
    "karpenter.k8s.aws/instance-encryption-in-transit-supported",
    "karpenter.k8s.aws/instance-family",
    "karpenter.k8s.aws/instance-generation",
    "karpenter.k8s.aws/instance-gpu-count",
    "karpenter.k8s.aws/instance-gpu-manufacturer",
    "karpenter.k8s.aws/instance-gpu-memory",
    "karpenter.k8s.aws/instance-gpu-name",
    "karpenter.k8s.aws/instance-hypervisor",
    "karpenter.k8s.aws/instance-local-nvme",
    "karpenter.k8s.aws/instance-memory",
    "karpenter.k8s.aws/instance-network-bandwidth",
    "karpenter.k8s.aws/instance-size",
    "karpenter.k8s.aws/instance-tenancy",
    "karpenter.k8s.aws/placement-group-id",
    "karpenter.k8s.aws/placement-group-partition",
    label::capacity_type,
    label::node_pool,
    label::arch,
    label::os,
    label::instance_type,
    label::windows_build,
    label::zone_id,
    label::region,
    label::zone,
});

constexpr auto aliases = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"failure-domain.beta.kubernetes.io/zone", label::zone},
    {"failure-domain.beta.kubernetes.io/region", label::region},
    {"beta.kubernetes.io/arch", label::arch},
    {"beta.kubernetes.io/os", label::os},
    {"beta.kubernetes.io/instance-type", label::instance_type},
    {"topology.ebs.csi.aws.com/zone", label::zone},
});

bool is_within(std::string_view domain, std::string_view parent) {
  if (!domain.ends_with(parent)) return false;
  domain.remove_suffix(parent.size());
  return domain.empty() || domain.ends_with('.');
}

}  // namespace

std::span<const std::string_view> well_known_keys() { return well_known; }

bool is_well_known(std::string_view key) { return std::ranges::contains(well_known, key); }

bool is_restricted(std::string_view key) {
  if (key == label::hostname) return true;
  if (!key.contains('/') || is_well_known(key)) return false;
  // Every node of ours has the class's label, so selecting it is harmless.
  if (key == "karpenter.k8s.aws/ec2nodeclass") return false;
  if (key == label::provisioner) return false;
  const std::string_view domain = key.substr(0, key.find('/'));
  return is_within(domain, "karpenter.sh") || is_within(domain, "karpenter.k8s.aws");
}

std::string_view normalize_key(std::string_view key) {
  for (const auto& [alias, name] : aliases) {
    if (key == alias) return name;
  }
  return key;
}

}  // namespace tenon::api
