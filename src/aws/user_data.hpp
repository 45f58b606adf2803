#pragma once

#include <string>
#include <vector>

#include "aws/node_class.hpp"

namespace tenon::aws {

struct ClusterAddress {
  std::string name;
  std::string endpoint;
  std::string ca_bundle;  // Base64.
  std::string service_cidr;
  std::string dns_ip;  // May be empty.

  [[nodiscard]] bool ipv6() const { return (dns_ip.empty() ? service_cidr : dns_ip).contains(':'); }
};

// What a node is told at boot, besides its class.
struct Bootstrap {
  ClusterAddress cluster;
  api::Labels labels;
  std::vector<api::Taint> taints;
  std::int64_t max_pods = 0;

  // The class's servers, or else the cluster's.
  [[nodiscard]] std::vector<std::string> dns_servers(const Kubelet& kubelet) const;
};

// The labels and taints that a claim's node registers with.
[[nodiscard]] api::Labels boot_labels(const api::NodeClaim& claim, std::string_view capacity_type);
[[nodiscard]] std::vector<api::Taint> boot_taints(const api::NodeClaim& claim);

inline constexpr std::size_t user_data_limit = 16384;  // Before base64.

// The class's own user data, merged with what joins the node to the cluster. An error's `code` is
// the reason for a condition.
[[nodiscard]] Result<std::string> render_user_data(const NodeClass& node_class,
                                                   const Bootstrap& bootstrap);

// The part of that for Bottlerocket, which alone needs a TOML library.
[[nodiscard]] Result<std::string> bottlerocket_settings(const NodeClass& node_class,
                                                        const Bootstrap& bootstrap);

}  // namespace tenon::aws
