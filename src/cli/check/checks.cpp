#include "cli/check/checks.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/ranges.h>

#include "api/capacity_buffer.hpp"
#include "api/node_overlay.hpp"
#include "cli/check/spelling.hpp"
#include "cli/convert/upgrade.hpp"
#include "openshift/classes/node_class.hpp"

namespace tenon::cli {
namespace {

bool is_kind(const Manifest& manifest, const api::Kind& kind) {
  return manifest.kind == kind.name && manifest.api_version == kind.api_version;
}

// The older forms of pools, claims and classes are for `upgrade` to judge.
const KindDefinition* definition_of(const Manifest& manifest, Findings& findings) {
  std::vector<std::string_view> kinds;
  for (const KindDefinition& each : kind_definitions()) {
    if (each.group != manifest.group()) continue;
    if (each.kind != manifest.kind) {
      kinds.emplace_back(each.kind);
    } else if (manifest.api_version == each.group + '/' + each.version) {
      return &each;
    } else {
      const bool upgraded =
          each.version == "v1" && each.group != "karpenter.hypershift.openshift.io";
      if (upgraded) return nullptr;
      findings.add(each.group.starts_with("karpenter.") ? Severity::error : Severity::warning,
                   Spot(manifest)["apiVersion"],
                   {"Tenon does not serve this version",
                    fmt::format("write {}/{}", each.group, each.version)});
      return nullptr;
    }
  }
  if (const auto meant = likely_meant(manifest.kind, kinds)) {
    findings.add(Severity::error, Spot(manifest)["kind"],
                 {fmt::format("{} has no such kind", manifest.group()),
                  fmt::format("did you mean {}?", *meant)});
  } else if (manifest.group().starts_with("karpenter.")) {
    // It may be a newer Karpenter's.
    findings.add(Severity::warning, Spot(manifest)["kind"],
                 {"Tenon does not serve this kind, and has not checked it",
                  fmt::format("write one of {}", fmt::join(kinds, ", "))});
  }
  return nullptr;
}

void add_object(const Manifest& manifest, Setting& setting, Findings& findings) {
  findings.attempt(manifest, [&] {
    if (is_kind(manifest, api::NodePool::kind)) add_pool(manifest, setting, findings);
    if (is_kind(manifest, aws::NodeClass::kind)) add_class(manifest, setting, findings);
    if (is_kind(manifest, openshift::NodeClass::kind)) check_openshift_class(manifest, findings);
    if (is_kind(manifest, api::CapacityBuffer::kind))
      std::ignore = api::read_capacity_buffer(manifest.object);
    if (!is_kind(manifest, api::NodeOverlay::kind)) return;
    for (const std::string& problem : api::read_node_overlay(manifest.object).problems) {
      findings.add_message(Severity::error, manifest, problem);
    }
  });
}

void report_upgrade(const Upgraded& upgraded, Findings& findings) {
  using Level = Upgraded::Finding::Level;
  for (const Upgraded::Finding& each : upgraded.findings) {
    Severity severity = each.level == Level::error     ? Severity::error
                        : each.level == Level::warning ? Severity::warning
                                                       : Severity::note;
    // The files may be for several clusters, or only some of one's.
    if (each.remark.problem.contains("in the files")) {
      severity = severity == Severity::error ? Severity::warning : Severity::note;
    }
    FieldError remark = each.remark;
    if (severity != Severity::error && !remark.problem.contains("; "))
      remark.problem += "; `tenon convert` shows the v1 form";
    findings.add(severity, *each.source, remark);
  }
}

}  // namespace

std::size_t check_manifests(const Manifests& manifests, Findings& findings) {
  Setting setting;
  std::set<std::tuple<std::string_view, std::string_view, std::string_view, std::string_view>>
      defined;
  std::set<std::pair<std::string_view, std::string_view>> current;
  for (const Manifest& manifest : manifests.objects()) {
    if (manifest.api_version.contains(".openshift.io/")) setting.openshift = true;
    const KindDefinition* const definition = definition_of(manifest, findings);
    // A stored claim is the controller's work, and a cluster has thousands.
    if (is_kind(manifest, api::NodeClaim::kind) && manifest.object["status"]) continue;
    if (definition != nullptr) {
      check_schema(manifest, *definition, findings);
      current.emplace(manifest.kind, manifest.name);
      if (!defined.emplace(manifest.file, manifest.kind, manifest.ns, manifest.name).second &&
          !manifest.name.empty()) {
        findings.add(
            Severity::warning, Spot(manifest)["metadata"]["name"],
            {"the file defines this object twice, and this one counts", "rename or remove one"});
      }
    }
    add_object(manifest, setting, findings);
  }

  // An older object is judged by the v1 objects that stand for it.
  const Upgraded upgraded =
      upgrade(manifests, {.settings{.default_instance_profile = "any"}, .assume_classes = true});
  report_upgrade(upgraded, findings);
  for (const Manifest& made : upgraded.objects) {
    const bool converted =
        is_kind(made, api::NodePool::kind) || is_kind(made, aws::NodeClass::kind);
    if (!converted || current.contains({made.kind, made.name})) continue;
    findings.mark_converted(made);
    add_object(made, setting, findings);
  }

  std::size_t known = manifests.objects().size();
  std::vector<const Manifest*> others;
  for (const Manifest& document : manifests.foreign_documents()) {
    if (document.object.type() != Field::Type::object) continue;
    ++known;
    if (!add_chart_values(document, setting, findings)) others.push_back(&document);
  }
  check_pools(setting, findings);
  for (const Manifest& manifest : manifests.objects()) {
    if (manifest.api_version.starts_with("karpenter.") &&
        manifest.kind != api::NodeClaim::kind.name) {
      check_placeholders(Spot(manifest), findings);
    }
    if (manifest.kind == "CredentialsRequest") check_permissions(manifest, setting, findings);
    findings.attempt(manifest, [&] { check_workload(manifest, setting, findings); });
  }
  for (const Manifest* const document : others) {
    if (check_permissions(*document, setting, findings)) continue;
    --known;
    findings.add(Severity::note, Spot(*document),
                 {"not checked, as it is no Kubernetes object, IAM policy or values of the chart",
                  "an object needs apiVersion, kind and metadata"});
  }
  return known;
}

}  // namespace tenon::cli
