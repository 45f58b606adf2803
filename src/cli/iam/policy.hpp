#pragma once

#include <array>
#include <set>
#include <string>
#include <string_view>

#include "aws/node_class.hpp"
#include "base/json.hpp"
#include "base/result.hpp"

namespace tenon::cli {

// The parts of a policy that can be switched on and off. Launching is always allowed.
inline constexpr auto iam_features =
    std::to_array<std::string_view>({"aliases", "eks", "interruptions", "placement-groups",
                                     "prices", "profiles", "reservations", "zonal-shift"});

// What one installation asks of AWS.
struct IamNeeds {
  std::string cluster;
  std::string region = "*";
  std::string account = "*";
  std::string queue;  // If empty, it is named after the cluster.
  std::set<std::string, std::less<>> features;
  // Each is a name or an ARN.
  std::set<std::string> node_roles;  // If empty, KarpenterNodeRole-<cluster>.
  std::set<std::string> kms_keys;
  std::set<std::string> ssm_parameters;
  bool read_only = false;
};

// Adds what a class uses. Fails on a name that could stand for more than itself.
[[nodiscard]] Result<> add_class_needs(const aws::ClassSpec& spec, IamNeeds& needs);

// The policy document, from deploy/terraform/permissions.yaml.
[[nodiscard]] Result<json::Object> least_policy(const IamNeeds& needs);

}  // namespace tenon::cli
