#pragma once

#include "sandbox/aws/account.hpp"

// The objects that make a Kubernetes cluster look like OpenShift, as YAML streams.
namespace tenon::sandbox {

[[nodiscard]] std::string openshift_manifests(const Cluster& cluster);

// For a hosted cluster's management side, which holds a kubeconfig for the guest.
[[nodiscard]] std::string management_manifests(const Cluster& cluster,
                                               std::string_view guest_kubeconfig);

}  // namespace tenon::sandbox
