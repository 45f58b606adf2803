#include <algorithm>

#include "aws/capacity.hpp"
#include "aws/keys.hpp"
#include "aws/node_class.hpp"

namespace tenon::aws {
namespace {

// A key id, an alias, or the ARN of either.
bool is_kms_key(std::string_view text) {
  if (text.starts_with("arn:")) return text.contains(":key/") || text.contains(":alias/");
  if (text.starts_with("alias/") || text.starts_with("mrk-")) return true;
  return text.size() == 36 && text.find_first_not_of("0123456789abcdefABCDEF-") == text.npos;
}

}  // namespace

bool is_reserved_tag(std::string_view key) {
  return key.empty() || key.starts_with(tag::cluster_prefix) || key.starts_with("aws:") ||
         key == tag::cluster_name || key == tag::node_pool || key == tag::node_claim ||
         key == tag::node_class || key == tag::launch_token;
}

std::vector<Error> class_problems(const ClassSpec& spec) {
  std::vector<Error> problems;
  const auto report = [&](std::string_view reason, std::string message) {
    problems.push_back({ErrorKind::invalid, std::move(message), std::string(reason)});
  };

  if (!spec.alias().empty()) {
    if (const auto alias = parse_alias(spec.alias()); !alias) {
      report("UnsupportedAlias", "spec.amiSelectorTerms: " + alias.error().message);
    }
  }
  for (const auto& [key, value] : spec.tags) {
    if (!is_reserved_tag(key)) continue;
    report("TagValidationFailed",
           fmt::format("spec.tags: the key {:?} is reserved; remove it", key));
  }
  for (std::size_t i = 0; i < spec.block_devices.size(); ++i) {
    const BlockDevice& device = spec.block_devices[i];
    if (device.ebs && device.name.empty()) {
      report("BlockDeviceValidationFailed",
             fmt::format("spec.blockDeviceMappings[{}] has no deviceName; give one such as "
                         "/dev/xvda",
                         i));
    }
    if (device.ebs && !device.ebs->kms_key_id.empty() && !is_kms_key(device.ebs->kms_key_id)) {
      report("BlockDeviceValidationFailed",
             fmt::format("spec.blockDeviceMappings[{}].ebs.kmsKeyID: {:?} is not a KMS key; give "
                         "its id, alias/<name> or ARN",
                         i, device.ebs->kms_key_id));
    }
  }

  const auto check_amounts = [&](std::string_view field, const api::Labels& amounts, bool shares) {
    for (const auto& [key, value] : amounts) {
      if ((shares ? eviction_threshold(value, 0) : api::parse_amount(key, value)) >= 0) continue;
      report("KubeletValidationFailed",
             fmt::format("spec.kubelet.{}.{}: {:?} is not a quantity such as 500Mi{}", field, key,
                         value, shares ? " or a percentage such as 5%" : ""));
    }
  };
  check_amounts("systemReserved", spec.kubelet.system_reserved, false);
  check_amounts("kubeReserved", spec.kubelet.kube_reserved, false);
  check_amounts("evictionHard", spec.kubelet.eviction_hard, true);
  check_amounts("evictionSoft", spec.kubelet.eviction_soft, true);
  for (const auto& [key, value] : spec.kubelet.eviction_soft_grace_period) {
    if (parse_duration(value)) continue;
    report(
        "KubeletValidationFailed",
        fmt::format("spec.kubelet.evictionSoftGracePeriod.{}: {:?} is not a duration such as 90s",
                    key, value));
  }
  return problems;
}

}  // namespace tenon::aws
