#pragma once

#include "aws/node_class.hpp"
#include "aws/query.hpp"

namespace tenon::aws {

// What a launch template holds besides its class's spec and status. Nothing here is one claim's
// own, or no two claims would share a template or a CreateFleet call.
struct TemplateInputs {
  std::string region;
  std::string image_id;
  std::string user_data;
  api::Labels tags;
  std::string tenancy = "default";
  std::string placement_group;
  std::string partition;
  std::int64_t efa_cards = 0;
  const Reservation* reservation = nullptr;
  bool reserved_capacity = true;  // The feature gate.
  bool spot = false;
  bool ipv6 = false;
  bool enclaves = false;
};

// A CreateLaunchTemplate call that lacks only the name.
[[nodiscard]] Query template_content(const NodeClass& node_class, const TemplateInputs& inputs);

}  // namespace tenon::aws
