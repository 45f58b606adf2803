#pragma once

#include <optional>
#include <string>
#include <vector>

#include "aws/settings.hpp"
#include "kube/client.hpp"
#include "openshift/settings.hpp"

// What kind of cluster this is, and what it says about itself.
namespace tenon::openshift {

enum class Topology {
  none,        // Not OpenShift.
  standalone,  // It has MachineSets.
  guest,       // Hosted, and Tenon runs inside it.
  hosted,      // Hosted, and Tenon runs beside its control plane.
  operated,  // The same, but started by HyperShift's operator, which does all of OpenShift's part.
};

[[nodiscard]] std::string_view name_of(Topology topology);

// A tag that the cluster puts on all of its resources in AWS.
struct ClusterTag {
  std::string key;
  std::string value;
  bool yields = false;  // A class's tag of the same key wins.
};

struct Platform {
  Topology topology = Topology::none;
  std::string name;  // The infrastructure name.
  std::string region;
  std::vector<ClusterTag> tags;
  api::Labels endpoints;  // By AWS service.
};

// Reads an Infrastructure's `platformStatus.aws`, or a HostedControlPlane's `platform.aws`.
[[nodiscard]] Platform read_platform(Topology topology, std::string name, Field aws);

// Nullopt unless the settings name a hosted control plane.
[[nodiscard]] Result<std::optional<kube::Config>> management_config(const Settings& settings);

// Asks the cluster's Infrastructure object.
Task<Result<Platform>> ask_cluster(kube::Client& cluster);
// Asks the one HostedControlPlane in the namespace.
Task<Result<Platform>> ask_control_plane(kube::Client& management, std::string ns);

// Fills in the cluster's name, region and service endpoints where OpenShift has them and the user
// gave none. It fails only if there is then still no name.
Task<Result<>> fill_in(aws::Settings& aws, Settings settings, Loop& loop, HttpClient& http,
                       kube::Config config);

}  // namespace tenon::openshift
