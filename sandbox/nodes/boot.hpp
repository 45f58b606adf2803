#pragma once

#include "api/resources.hpp"
#include "api/taints.hpp"
#include "sandbox/aws/account.hpp"

namespace tenon::sandbox {

// The Node that an instance's kubelet registers.
struct BootedNode {
  std::string name;
  std::string provider_id;
  api::Labels labels;
  std::vector<api::Taint> taints;
  api::Resources capacity;
  api::Resources allocatable;
  api::Resources devices;  // What device plug-ins add to both, a little later.
};

// Boots an instance from its image and user data. An error says why it never joins the cluster.
[[nodiscard]] Result<BootedNode> boot(const Account& account, const Instance& instance);

}  // namespace tenon::sandbox
