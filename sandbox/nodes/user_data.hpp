#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/taints.hpp"
#include "sandbox/aws/account.hpp"

namespace tenon::sandbox {

// What an instance's user data tells its kubelet.
struct BootConfig {
  std::string cluster_name;
  // AL2 and Windows ask EKS for these two if they are not told them.
  std::optional<std::string> endpoint;
  std::optional<std::string> ca_base64;
  std::optional<std::string> service_cidr;

  api::Labels labels;
  std::vector<api::Taint> taints;
  std::optional<std::int64_t> max_pods;
  std::int64_t pods_per_core = 0;
  api::Labels kube_reserved;
  api::Labels system_reserved;
  api::Labels eviction_hard;
  bool pods_on_instance_store = false;
};

// Reads user data as an image of this system would. An error says why no kubelet would start.
[[nodiscard]] Result<BootConfig> read_user_data(Image::System system, std::string_view user_data);

// The same for RHCOS, whose user data only says where its configuration is.
[[nodiscard]] Result<BootConfig> read_ignition(const IgnitionServer& server,
                                               std::string_view user_data);

// Bottlerocket's settings. TOML is slow to compile, so this has a file to itself.
[[nodiscard]] Result<std::string> toml_to_json(std::string_view toml);

}  // namespace tenon::sandbox
