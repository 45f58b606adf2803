#pragma once

#include <optional>

#include "legacy/node_class.hpp"

namespace tenon::legacy {

struct MappedPool : Mapped {
  std::string class_name;  // Of the template or class that the source names, if it does.
  std::optional<MappedClass> inline_class;
  json::Object kubelet;  // v1 has these settings on the class.

  void use_class(std::string_view name);
};

// The pool's class is to have the Provisioner's name, and to come from `class_for_provisioner`.
[[nodiscard]] MappedPool map_provisioner(Field object, const Settings& settings);

// Provisioners that share a template differ in their tags and kubelet settings.
[[nodiscard]] json::Object class_for_provisioner(std::string_view name, const MappedPool& pool,
                                                 json::Object template_spec,
                                                 const Settings& settings);

// A v1beta1 NodePool.
[[nodiscard]] MappedPool map_beta_pool(Field object);

// A v1 NodePool that has the kubelet settings of its v1beta1 days in an annotation.
[[nodiscard]] MappedPool map_annotated_pool(Field object);

}  // namespace tenon::legacy
