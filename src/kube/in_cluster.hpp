#pragma once

#include "kube/config.hpp"

namespace tenon::kube {

// The pod's own cluster and service account, whatever $KUBECONFIG says. Only if `in_cluster()`.
[[nodiscard]] Result<Config> in_cluster_config();

}  // namespace tenon::kube
