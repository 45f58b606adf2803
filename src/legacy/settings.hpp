#pragma once

#include <string>

#include "api/labels.hpp"
#include "base/flags.hpp"

namespace tenon::legacy {

// What Karpenter's alpha releases took from their global settings, and v1 has on each object.
struct Settings {
  std::string cluster_name;  // Empty if it is not known.
  std::string default_instance_profile;
  std::string tags;  // A JSON or YAML map.
  bool drift = false;
  bool eni_limited_pod_density = true;

  [[nodiscard]] Result<api::Labels> parsed_tags() const;
};

// All but the cluster's name, which others need too.
void add_flags(Flags& flags, Settings& settings);

}  // namespace tenon::legacy
