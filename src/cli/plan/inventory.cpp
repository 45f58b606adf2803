#include "cli/plan/inventory.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace tenon::cli {
namespace {

struct KnownKind {
  std::string_view api_version;
  std::string_view name;
  bool namespaced = false;
};

constexpr auto known_kinds = std::to_array<KnownKind>({
    {"v1", "Pod", true},
    {"apps/v1", "Deployment", true},
    {"apps/v1", "ReplicaSet", true},
    {"apps/v1", "StatefulSet", true},
    {"apps/v1", "DaemonSet", true},
    {"batch/v1", "Job", true},
    {"v1", "PodTemplate", true},
    {"autoscaling.x-k8s.io/v1beta1", "CapacityBuffer", true},
    {"karpenter.sh/v1alpha1", "NodeOverlay"},
    {"v1", "LimitRange", true},
    {"v1", "PersistentVolumeClaim", true},
    {"v1", "PersistentVolume"},
    {"v1", "Namespace"},
    {"v1", "Node"},
    {"storage.k8s.io/v1", "CSINode"},
    {"storage.k8s.io/v1", "StorageClass"},
    {"scheduling.k8s.io/v1", "PriorityClass"},
    {"karpenter.sh/v1", "NodePool"},
    {"karpenter.k8s.aws/v1", "EC2NodeClass"},
});

// For a kind that is not a known one.
bool could_exist(const Manifest& manifest) {
  if (manifest.group() == "apps") return manifest.kind == "ControllerRevision";
  if (manifest.group() == "batch") return manifest.kind == "CronJob";
  return api::is_label_value(manifest.kind);
}

// Operators have their own Jobs and Nodes, which are skipped. To skip a misspelt Deployment as
// well would understate the bill.
const KnownKind* kind_of(const Manifest& manifest) {
  const std::string name = lower_case(manifest.kind);
  const auto* const kind = std::ranges::find_if(
      known_kinds, [&](const KnownKind& each) { return lower_case(each.name) == name; });
  if (kind == known_kinds.end()) {
    if (!could_exist(manifest)) {
      manifest.object["kind"].reject(fmt::format("{} has no kind {:?}; check the spelling",
                                                 manifest.api_version, manifest.kind));
    }
    return nullptr;
  }
  const std::string_view group = manifest.group();
  if (group.contains('.') && !kind->api_version.starts_with(std::string(group) + '/'))
    return nullptr;

  if (manifest.kind != kind->name)
    manifest.object["kind"].reject(fmt::format("write {}", kind->name));
  if (manifest.api_version != kind->api_version) {
    manifest.object["apiVersion"].reject(
        fmt::format("a {} is read as {}; write that", kind->name, kind->api_version));
  }
  return kind;
}

// `helm template` prints these, but only `helm test` creates them.
bool is_helm_test(Field object) {
  return object["metadata"]["annotations"]["helm.sh/hook"].view().starts_with("test");
}

Upgraded upgrade_for_plan(const Manifests& manifests, Notes& notes) {
  // No plan depends on the instance profile.
  Upgraded upgraded =
      upgrade(manifests, {.settings{.default_instance_profile = "any"}, .assume_classes = true});
  if (const auto* const error = upgraded.first_error()) throw ManifestError(error->message);
  for (const Upgraded::Finding& finding : upgraded.findings) {
    if (finding.level == Upgraded::Finding::Level::warning) notes.add(finding.message + '.');
  }
  if (upgraded.rewritten > 0) {
    notes.add("Objects of older APIs keep their old defaults; `tenon convert` shows them as v1.");
  }
  return upgraded;
}

}  // namespace

Inventory::Inventory(const Manifests& manifests, std::string_view default_namespace, Notes& notes)
    : upgraded_(upgrade_for_plan(manifests, notes)) {
  for (const KnownKind& kind : known_kinds) by_kind_.try_emplace(kind.name);
  for (const std::string& place : manifests.foreign()) {
    notes.add("Left out, as it is no Kubernetes object: {}.", place);
  }
  for (const Manifest& manifest : upgraded_.objects) {
    read(manifest, [&](Field object) {
      const KnownKind* const kind = kind_of(manifest);
      if (kind == nullptr) {
        ++skipped_[manifest.kind];
        return;
      }
      Definitions& definitions = by_kind_[kind->name];
      api::ObjectKey key{.name = manifest.name};
      if (kind->namespaced) key.ns = manifest.ns.empty() ? default_namespace : manifest.ns;
      if (key.name.empty()) {
        const std::string_view prefix = object["metadata"]["generateName"].view();
        if (prefix.empty()) object["metadata"]["name"].reject("this field is required");
        key.name = fmt::format("{}{}", prefix, definitions.size());
      }
      Definition definition{&manifest, &manifest, key};
      if (is_helm_test(object)) {
        notes.add("Left out, as only `helm test` creates it: {}.", definition.title());
        return;
      }
      const auto [entry, added] = definitions.try_emplace(key, definition);
      if (added) return;
      entry->second.manifest = &manifest;
      notes.add("Defined more than once, and the last definition counts: {}.", definition.title());
    });
  }
}

const Inventory::Definitions& Inventory::of(std::string_view kind) const {
  return by_kind_.at(kind);
}

const Definition* Inventory::find(std::string_view kind, const api::ObjectKey& key) const {
  const auto definitions = by_kind_.find(kind);
  if (definitions == by_kind_.end()) return nullptr;
  const auto found = definitions->second.find(key);
  return found == definitions->second.end() ? nullptr : &found->second;
}

}  // namespace tenon::cli
