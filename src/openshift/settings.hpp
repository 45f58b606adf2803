#pragma once

#include <string>

#include "base/flags.hpp"

namespace tenon::openshift {

struct Settings {
  std::string control_plane_namespace;  // Set for a hosted cluster, run from its management side.
  std::string management_kubeconfig;    // If empty, the pod's own cluster.
  bool disable_approval = false;
  std::string node_domains;  // Separated by commas.
};

void add_flags(Flags& flags, Settings& settings);

}  // namespace tenon::openshift
