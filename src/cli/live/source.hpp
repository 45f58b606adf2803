#pragma once

#include <string>

#include "aws/offline_catalog.hpp"
#include "cli/snapshot/capture.hpp"
#include "control/settings.hpp"

namespace tenon::cli {

// How the controller's rules and catalogue are to be set up for an answer.
struct Assumptions {
  control::Settings control;
  aws::OfflineOptions catalog;  // With no region, the cluster's.
};

// The flags of the commands that read a cluster or a snapshot. What is empty was not given.
struct Source {
  ClusterFlags cluster;
  std::string snapshot;
  std::string ns;
  std::string prices;
  std::string region;
  std::string preference_policy;
  std::string min_values_policy;
  std::string scheduler_config;
  std::string feature_gates;

  // `tenon plan` has its own words for the others.
  void add_cluster_flags(Flags& flags);
  void add_to(Flags& flags);

  [[nodiscard]] Result<Capture> capture() const;
  // The flags laid over the controller's variables.
  [[nodiscard]] Result<Assumptions> assumptions(const api::Labels& variables) const;
};

}  // namespace tenon::cli
