#pragma once

#include "legacy/mapping.hpp"
#include "legacy/settings.hpp"

namespace tenon::legacy {

struct MappedClass : Mapped {
  // Nothing ties it to AL2 but the old default, so AL2023 may stand in once AL2 has ended.
  bool family_is_open = false;
};

// The `spec` of a v1alpha1 AWSNodeTemplate, or a Provisioner's `spec.provider`.
[[nodiscard]] MappedClass map_node_template(Field spec, const Settings& settings);
[[nodiscard]] MappedClass map_inline_provider(Field provider, const Settings& settings);

// The `spec` of a v1beta1 EC2NodeClass.
[[nodiscard]] MappedClass map_beta_class(Field spec);

// AL2's images end with Kubernetes 1.32. `kubernetes_minor` is 34 for 1.34.
void suit_version(MappedClass& node_class, std::int64_t kubernetes_minor);
[[nodiscard]] bool needs_al2_images(const json::Object& class_spec);

}  // namespace tenon::legacy
