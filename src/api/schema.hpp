#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/field.hpp"

namespace tenon::api {

// The OpenAPI schema in one of our own CRDs.
class Schema {
 public:
  explicit Schema(std::string_view crd_yaml);

  [[nodiscard]] Field root() const { return root_; }
  [[nodiscard]] Field spec() const { return root_["properties"]["spec"]; }

 private:
  Document document_;
  Field root_;
};

// The paths of the fields below `value` that `schema`, the part for that value, does not have.
[[nodiscard]] std::vector<std::string> unknown_fields(Field value, Field schema);

}  // namespace tenon::api
