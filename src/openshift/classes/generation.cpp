#include "openshift/classes/generation.hpp"

#include <set>

#include <fmt/ranges.h>

namespace tenon::openshift {
namespace {

using api::Status;

struct MergedTags {
  api::Labels tags;
  std::vector<std::string> overruled;  // The keys whose value in the class has lost.
};

MergedTags merge_tags(const api::Labels& of_class, const std::vector<ClusterTag>& of_cluster) {
  MergedTags merged{of_class};
  for (const ClusterTag& tag : of_cluster) {
    const auto own = api::lookup(of_class, tag.key);
    if (aws::is_reserved_tag(tag.key) || (own && tag.yields)) continue;
    if (own && own != tag.value) merged.overruled.push_back(tag.key);
    api::put(merged.tags, tag.key, tag.value);
  }
  return merged;
}

json::Array default_disks() {
  const json::Object volume{{"volumeSize", "120Gi"}, {"volumeType", "gp3"}, {"encrypted", true}};
  json::Array disks;
  disks.push_back(json::Object{{"deviceName", "/dev/xvda"}, {"ebs", volume}});
  return disks;
}

// Conditions that are all set anew: those that are not, go.
class FreshConditions {
 public:
  FreshConditions(const NodeClass& node_class, Time now)
      : editor_(node_class.meta, node_class.conditions, {}, now) {}

  void set(std::string_view type, Status status, std::string_view reason,
           std::string_view message = {}) {
    editor_.set(type, status, reason, message);
    types_.emplace(type);
  }
  void judge(std::string_view type, const Result<>& outcome, std::string_view if_good,
             std::string_view if_bad) {
    if (outcome) return set(type, Status::yes, if_good);
    set(type, Status::no, if_bad, outcome.error().message);
  }
  [[nodiscard]] api::Conditions all() const {
    api::Conditions all = editor_.conditions();
    std::erase_if(all, [this](const api::Condition& each) { return !types_.contains(each.type); });
    return all;
  }

 private:
  api::ConditionEditor editor_;
  std::set<std::string> types_;
};

void mirror_conditions(const GeneratedClass& generated, FreshConditions& conditions) {
  for (const api::Condition& each : generated.conditions) {
    if (each.type == api::ready_condition) continue;
    conditions.set(each.type, each.status, each.reason, each.message);
  }
}

api::Condition readiness_of(const Supply& supply, const Result<GeneratedPtr>& generated) {
  const auto refused = [](std::string reason, const Error& error) {
    return api::Condition{
        .status = Status::no, .reason = std::move(reason), .message = error.message};
  };
  if (!supply.resolution) return refused("ResolutionFailed", supply.resolution.error());
  if (!generated) return refused(generated.error().code, generated.error());
  if (!supply.boot) return refused(supply.boot.error().code, supply.boot.error());
  const api::Condition* const ready =
      find_condition((*generated)->conditions, api::ready_condition);
  if (ready != nullptr && ready->observed_generation == (*generated)->meta.generation)
    return *ready;
  return {"", Status::unknown, "AwaitingReconciliation", "Its EC2NodeClass is being checked"};
}

}  // namespace

json::Object default_selectors(std::string_view cluster_name) {
  const auto tagged = [](const api::Labels& tags) {
    json::Array terms;
    terms.push_back(json::Object{{"tags", api::to_json(tags)}});
    return terms;
  };
  return {{"subnetSelectorTerms",
           tagged({{"kubernetes.io/role/internal-elb", "1"},
                   {fmt::format("kubernetes.io/cluster/{}", cluster_name), "*"}})},
          {"securityGroupSelectorTerms",
           tagged({{"karpenter.sh/discovery", std::string(cluster_name)}})}};
}

Result<json::Object> generate_spec(const NodeClass& node_class, const Supply& supply,
                                   const GeneratedClass* existing) {
  if (!supply.boot && (existing == nullptr || supply.defaults.empty())) {
    return std::unexpected(supply.boot.error());
  }
  json::Object spec{{"amiFamily", "Custom"}, {"blockDeviceMappings", default_disks()}};
  for (const json::Object* const layer : {&supply.defaults, &node_class.fields}) {
    for (const auto& member : *layer) spec[member.key()] = member.value();
  }
  // Settings that reach no node must not change its predicted size.
  if (!supply.kubelet) spec.erase("kubelet");
  if (const api::Labels tags = merge_tags(node_class.tags, supply.tags).tags; !tags.empty()) {
    spec["tags"] = api::to_json(tags);
  }

  if (supply.boot) {
    spec["userData"] = supply.boot->user_data;
    json::Array& terms = spec["amiSelectorTerms"].emplace_array();
    for (const std::string& id : supply.boot->images) terms.push_back(json::Object{{"id", id}});
    return spec;
  }
  for (const std::string_view key : {"userData", "amiSelectorTerms"}) {
    if (const json::Value* const kept = existing->spec.if_contains(key)) spec[key] = *kept;
  }
  return spec;
}

json::Object derive_status(const NodeClass& node_class, const Supply& supply,
                           const Result<GeneratedPtr>& generated, Time now) {
  FreshConditions conditions(node_class, now);
  json::Object status;
  if (generated) {
    status = (*generated)->findings;
    mirror_conditions(**generated, conditions);
  }

  const bool pinned = !node_class.version.empty();
  conditions.judge("VersionResolved", supply.resolution,
                   pinned ? "VersionResolved" : "VersionNotSpecified", "ResolutionFailed");
  conditions.judge("SupportedVersionSkew", supply.skew,
                   pinned ? "AsExpected" : "VersionNotSpecified", "UnsupportedSkew");
  if (!node_class.kubelet.empty() && !supply.kubelet) {
    conditions.set("KubeletApplied", Status::no, "NotSupported", supply.kubelet.error().message);
  }
  if (!node_class.tags.empty() && !supply.tags.empty()) {
    constexpr std::string_view type = "AWSResourceTagConflict";
    const auto overruled = merge_tags(node_class.tags, supply.tags).overruled;
    if (overruled.empty()) {
      conditions.set(type, Status::no, "NoTagConflict");
    } else {
      conditions.set(type, Status::yes, "TagConflictDetected",
                     fmt::format("The cluster's own value wins for {}; remove that from spec.tags",
                                 fmt::join(overruled, ", ")));
    }
  }
  const api::Condition ready = readiness_of(supply, generated);
  conditions.set(api::ready_condition, ready.status, ready.reason, ready.message);
  status["conditions"] = to_json(conditions.all());

  // A refused version is not recorded, or a refused downgrade would pass at the next try.
  const std::string& version = supply.resolution ? supply.version : node_class.resolved_version;
  const std::string& image = supply.resolution ? supply.release_image : node_class.release_image;
  if (!version.empty()) status["version"] = version;
  if (!image.empty()) status["releaseImage"] = image;
  return status;
}

}  // namespace tenon::openshift
