#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/field.hpp"
#include "base/result.hpp"

namespace tenon {

struct YamlDocument {
  std::string json;
  // The line, from 1, of a field or else of its nearest ancestor that exists.
  std::function<int(const FieldPath&)> line_of;
};

// Reads a YAML stream as Kubernetes does: YAML 1.1 scalars (`yes` is true), anchors and merge
// keys. Empty documents are left out. An error's message starts with "line N: ".
[[nodiscard]] Result<std::vector<YamlDocument>> parse_yaml(std::string_view text);

}  // namespace tenon
