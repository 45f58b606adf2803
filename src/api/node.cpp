#include "api/node.hpp"

#include "api/keys.hpp"

namespace tenon::api {

bool Node::registered() const { return value_of(meta.labels, label::registered) == "true"; }

bool Node::initialized() const { return value_of(meta.labels, label::initialized) == "true"; }

Node read_node(Field object) {
  const Field status = object["status"];
  Node node{.meta = read_metadata(object),
            .provider_id = object["spec"]["providerID"].string(),
            .taints = object["spec"]["taints"].each(read_taint),
            .capacity = read_resources(status["capacity"]),
            .allocatable = read_resources(status["allocatable"])};
  for (const Condition& condition : read_conditions(status["conditions"])) {
    node.conditions.push_back({.type = condition.type,
                               .status = condition.status,
                               .reason = condition.reason,
                               .changed_at = condition.changed_at});
  }
  return node;
}

}  // namespace tenon::api
