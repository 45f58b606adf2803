#pragma once

#include <string>

#include "base/json.hpp"

namespace tenon::cli {

// One YAML document in block style, which `parse_yaml` and Kubernetes read back as `value`.
[[nodiscard]] std::string yaml_text(const json::Value& value);

}  // namespace tenon::cli
