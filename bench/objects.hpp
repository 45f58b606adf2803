#pragma once

#include <string>

// The JSON of an EKS cluster's objects, with the fields that real ones carry. Each node has 30
// pods: three of DaemonSets, three of StatefulSets with a volume each, and the rest of Deployments.
namespace tenon::bench {

inline constexpr int pods_per_node = 30;
inline constexpr int volumes_per_node = 3;

[[nodiscard]] std::string node_json(int index);
[[nodiscard]] std::string node_claim_json(int index);
[[nodiscard]] std::string csi_node_json(int index);
// With `all_different`, no two request the same, as under a vertical autoscaler.
[[nodiscard]] std::string pod_json(int index, bool all_different);
[[nodiscard]] std::string volume_claim_json(int index);
[[nodiscard]] std::string volume_json(int index);
[[nodiscard]] std::string attachment_json(int index);

}  // namespace tenon::bench
