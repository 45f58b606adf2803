#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/field.hpp"

namespace tenon::cli {

// One version of one of the CRDs in deploy/crds.
struct KindDefinition {
  std::string group;
  std::string version;
  std::string kind;
  bool namespaced = false;
  Field schema;
};

[[nodiscard]] const std::vector<KindDefinition>& kind_definitions();

}  // namespace tenon::cli
