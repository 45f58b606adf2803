#include "legacy/kubelet.hpp"

#include "aws/node_class.hpp"

namespace tenon::legacy {

json::Object map_kubelet(Field kubelet) {
  reject_unknown(kubelet,
                 Names{"clusterDNS", "containerRuntime", "cpuCFSQuota", "evictionHard",
                       "evictionMaxPodGracePeriod", "evictionSoft", "evictionSoftGracePeriod",
                       "imageGCHighThresholdPercent", "imageGCLowThresholdPercent", "kubeReserved",
                       "maxPods", "podsPerCore", "systemReserved"});
  if (const Field runtime = kubelet["containerRuntime"];
      runtime && runtime.view() != "containerd") {
    runtime.reject(fmt::format("nodes run containerd, not {}; remove this field", runtime.view()));
  }

  json::Object mapped;
  for (const std::string& server : kubelet["clusterDNS"].strings()) {
    mapped.emplace("clusterDNS", json::Array()).first->value().get_array().emplace_back(server);
  }
  for (const char* const name : {"maxPods", "podsPerCore", "evictionMaxPodGracePeriod",
                                 "imageGCHighThresholdPercent", "imageGCLowThresholdPercent"}) {
    if (const Field number = kubelet[name]) mapped[name] = number.integer();
  }
  if (const Field quota = kubelet["cpuCFSQuota"]) mapped["cpuCFSQuota"] = quota.boolean();
  // Amounts could be numbers, but v1 wants strings.
  for (const char* const name : {"systemReserved", "kubeReserved", "evictionHard", "evictionSoft",
                                 "evictionSoftGracePeriod"}) {
    for (const auto& [key, amount] : kubelet[name].members()) {
      object_in(mapped, name)[key] = amount.scalar();
    }
  }

  const json::Object alone{{"spec", json::Object{{"kubelet", mapped}}}};
  const aws::NodeClass node_class = read_json(json::text(alone), aws::read_node_class).value();
  constexpr std::string_view prefix = "spec.kubelet.";
  for (const Error& problem : aws::class_problems(node_class.spec)) {
    if (!problem.message.starts_with(prefix)) continue;
    reject_named_field(kubelet, problem.message.substr(prefix.size()));
  }
  return mapped;
}

}  // namespace tenon::legacy
