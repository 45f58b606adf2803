#pragma once

#include <string>

#include "aws/capacity.hpp"
#include "base/flags.hpp"

namespace tenon::aws {

struct Settings {
  std::string cluster_name;
  std::string cluster_endpoint;      // If empty, EKS is asked.
  std::string cluster_ca_bundle;     // Base64. If empty, the CA by which we know the API server.
  std::string cluster_service_cidr;  // If empty, EKS and then the cluster are asked.
  bool eks_control_plane = false;
  bool isolated_vpc = false;
  Overheads overheads;
  std::string interruption_queue;
  bool disable_dry_run = false;
  bool zonal_shift = false;
  bool name_instances_by_pool = false;
  Duration image_refresh_interval = 1min;
  Duration subnet_refresh_interval = 1min;

  // These two follow flags that are not the provider's, so `add_flags` leaves them alone.
  bool reserved_capacity = true;  // The feature gate ReservedCapacity.
  bool strict_min_values = true;  // False under the minValues policy BestEffort.

  // What the cluster says of itself, as OpenShift does. AWS's variables come first.
  std::string region;
  api::Labels endpoints;  // By service.
};

// The region, endpoints and credentials are not flags: they come from AWS's usual variables.
void add_flags(Flags& flags, Settings& settings);

// An error names the first setting that is missing or wrong, and the fix.
[[nodiscard]] Result<> check(const Settings& settings);

}  // namespace tenon::aws
