#include "legacy/settings.hpp"

#include "aws/node_class.hpp"
#include "base/yaml.hpp"

namespace tenon::legacy {

Result<api::Labels> Settings::parsed_tags() const {
  constexpr std::string_view flag = "--provisioner-tags (PROVISIONER_TAGS)";
  const auto documents = parse_yaml(tags);
  if (documents && documents->empty()) return {};
  const auto parsed = documents.and_then(
      [](const auto& all) { return read_json(all.front().json, api::read_labels); });
  if (!parsed) {
    return fail(ErrorKind::invalid, R"({} must be a map of strings, such as {{"team": "web"}})",
                flag);
  }
  for (const Error& problem : aws::class_problems({.tags = *parsed})) return fail(flag, problem);
  return parsed;
}

void add_flags(Flags& flags, Settings& settings) {
  flags.add("--aws-default-instance-profile", settings.default_instance_profile,
            "The instance profile of Provisioners whose template names none");
  flags.add("--aws-eni-limited-pod-density", settings.eni_limited_pod_density,
            "With =false, Provisioners' nodes take 110 pods unless they set maxPods");
  flags.add("--provisioner-tags", settings.tags, "Tags for all Provisioners' instances, as JSON");
  flags.add("--provisioner-drift", settings.drift, "Replace Provisioners' nodes when they drift");
}

}  // namespace tenon::legacy
