#pragma once

#include <string>
#include <vector>

#include "api/conditions.hpp"
#include "api/metadata.hpp"
#include "api/resources.hpp"
#include "api/taints.hpp"

namespace tenon::api {

struct Node {
  static constexpr Kind kind{"v1", "Node", "nodes"};

  Metadata meta;
  std::string provider_id;
  std::vector<Taint> taints;
  Resources capacity;
  Resources allocatable;
  Conditions conditions;  // Without their messages.

  [[nodiscard]] bool ready() const { return is_true(conditions, ready_condition); }
  [[nodiscard]] bool registered() const;
  [[nodiscard]] bool initialized() const;
};

[[nodiscard]] Node read_node(Field object);

}  // namespace tenon::api
