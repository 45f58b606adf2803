#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/conditions.hpp"
#include "api/warning.hpp"
#include "aws/node_class.hpp"

namespace tenon::openshift {

inline constexpr std::string_view default_class = "default";

// An OpenshiftEC2NodeClass.
struct NodeClass {
  static constexpr api::Kind kind{"karpenter.hypershift.openshift.io/v1", "OpenshiftEC2NodeClass",
                                  "openshiftec2nodeclasses"};

  api::Metadata meta;
  json::Object spec;    // As it is stored.
  json::Object fields;  // Those that an EC2NodeClass has too, in its spelling, but for the tags.
  api::Labels tags;
  std::string version;
  json::Object kubelet;  // All of it, for the node.
  std::vector<api::Warning> warnings;

  json::Object status;  // As it is stored.
  api::Conditions conditions;
  std::string resolved_version;
  std::string release_image;
  std::vector<std::string> subnet_ids;
};

using ClassPtr = std::shared_ptr<const NodeClass>;

[[nodiscard]] NodeClass read_node_class(Field object);

// An EC2NodeClass, as far as the class that it is generated from needs to know it.
struct GeneratedClass {
  static constexpr api::Kind kind = aws::NodeClass::kind;

  api::Metadata meta;
  json::Object spec;
  json::Object findings;  // Its subnets, groups and reservations, spelt for the other's status.
  api::Conditions conditions;

  [[nodiscard]] const api::OwnerReference* owner() const {
    return meta.owner(NodeClass::kind.name);
  }
};

using GeneratedPtr = std::shared_ptr<const GeneratedClass>;

[[nodiscard]] GeneratedClass read_generated_class(Field object);

}  // namespace tenon::openshift
