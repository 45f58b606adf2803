#pragma once

#include <string>
#include <vector>

#include "api/instance_type.hpp"
#include "api/node_claim.hpp"

namespace tenon::aws {

// Points into the catalogue that it was chosen from.
struct Choice {
  const api::InstanceType* type;
  const api::Offering* offering;
};

// What EC2 may pick from for one claim.
struct LaunchPlan {
  api::CapacityType capacity_type = api::CapacityType::on_demand;
  std::vector<Choice> choices;  // One for each type and zone, in the catalogue's order.
  std::string tenancy;
  std::string partition;  // Empty leaves it to EC2.
};

// Whether a node of this type, bought there, is what the claim asks for.
[[nodiscard]] bool satisfies(const api::NodeClaim& claim, const api::InstanceType& type,
                             const api::Market& market);

// `dedicated` if that is all that the claim allows, else `default`.
[[nodiscard]] std::string tenancy_of(const api::NodeClaim& claim);

// Fails with `ErrorKind::no_capacity`, saying why, if nothing can be launched now.
[[nodiscard]] Result<LaunchPlan> plan_launch(const api::NodeClaim& claim,
                                             const api::Catalog& catalog, bool strict_min_values);

}  // namespace tenon::aws
