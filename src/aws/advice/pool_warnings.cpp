#include "aws/advice/pool_warnings.hpp"

#include "api/pool_warnings.hpp"
#include "api/requirements.hpp"
#include "aws/keys.hpp"

namespace tenon::aws {

std::vector<api::Warning> pool_warnings(const api::NodePool& pool, const ClassSpec* node_class,
                                        bool has_interruption_queue) {
  std::vector<api::Warning> warnings = api::pool_warnings(pool);

  api::Requirements requirements(pool.template_spec.requirements);
  requirements.add(pool.template_labels);
  if (!has_interruption_queue && requirements.allows(label::capacity_type, "spot")) {
    warnings.push_back(
        {std::string(no_queue_reason),
         fmt::format("spec.template.spec.requirements: {}, but there is no interruption queue, so "
                     "reclaimed nodes go without a drain; set settings.interruptionQueue, or "
                     "require {} on-demand",
                     requirements.find(label::capacity_type) == nullptr
                         ? "no capacity type is named, so Spot is preferred"
                         : "Spot is allowed",
                     label::capacity_type)});
  }

  const std::string_view alias = node_class == nullptr ? "" : node_class->alias();
  if (alias.ends_with("@latest") && is_unbudgeted(pool, api::DisruptionReason::drifted)) {
    warnings.push_back(
        {"UnpinnedImage",
         fmt::format(
             "spec.disruption.budgets: all nodes may be replaced at once, which each new "
             "image of {} will cause; lower the budget for Drifted, or pin a version in "
             "EC2NodeClass {}{}",
             alias, pool.template_spec.node_class.name,
             alias.starts_with("al2@")
                 ? ". AL2 has no images from Kubernetes 1.33; its successor is al2023@latest"
                 : "")});
  }
  return warnings;
}

}  // namespace tenon::aws
