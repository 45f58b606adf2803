// The parts of a pod that decide which node it gets.
#include <algorithm>
#include <array>

#include "api/keys.hpp"
#include "api/pod_shape.hpp"
#include "cli/check/checks.hpp"
#include "cli/check/spelling.hpp"

namespace tenon::cli {
namespace {

constexpr auto template_fields = std::to_array<std::string_view>({"metadata", "spec"});
constexpr auto pod_fields = std::to_array<std::string_view>(
    {"affinity", "containers", "hostNetwork", "initContainers", "nodeName", "nodeSelector",
     "overhead", "priorityClassName", "resources", "schedulerName", "tolerations",
     "topologySpreadConstraints", "volumes"});
constexpr auto container_fields =
    std::to_array<std::string_view>({"ports", "resources", "restartPolicy"});
constexpr auto resource_fields = std::to_array<std::string_view>({"claims", "limits", "requests"});
constexpr auto affinity_fields =
    std::to_array<std::string_view>({"nodeAffinity", "podAffinity", "podAntiAffinity"});

using FieldNames = std::span<const std::string_view>;

// Kubernetes adds fields, so a name is wrong only if it is nearly one of `known`, or belongs
// `below`: a level further in.
void check_names(const Spot& map, FieldNames known, FieldNames below, std::string_view level,
                 Findings& findings) {
  for (const Spot& member : map.members()) {
    if (!member || std::ranges::contains(known, member.key())) continue;
    std::string fix;
    if (member.key() == "selector") {
      fix = "to choose nodes, put the labels directly under the pod's spec.nodeSelector";
    } else if (std::ranges::contains(below, member.key())) {
      fix = fmt::format("move it under {}", level);
    } else if (const auto meant = likely_meant(member.key(), known)) {
      fix = fmt::format("did you mean {}?", *meant);
    } else {
      continue;
    }
    findings.add(
        Severity::error, member,
        {"there is no such field here: kubectl refuses it, and oc drops it", std::move(fix)});
  }
}

void check_container(const Spot& container, Findings& findings) {
  check_names(container, container_fields, resource_fields, "resources", findings);
  check_names(container["resources"], resource_fields,
              std::to_array<std::string_view>({"cpu", "memory"}), "requests", findings);
  for (const char* const list : {"command", "args"}) {
    for (const Spot& word : container[list].items()) {
      if (!word.text().contains("certificate approve")) continue;
      findings.add(Severity::warning, word,
                   {"this approves certificate requests, and unless it checks them, anyone who may "
                    "file one can become a node",
                    "leave it out, as Tenon approves those of its own nodes"});
    }
  }
}

bool pool_offers(const api::Requirements& pool, const std::string& key, const std::string& value) {
  if (key == api::label::provisioner || key == api::label::hostname) return true;
  return (api::is_well_known(key) || pool.find(key) != nullptr) && pool.allows(key, value);
}

// Other nodes than Tenon's may have a label that no pool has.
void report_unoffered(const Spot& spot, const std::vector<api::Requirements>& pools,
                      Findings& findings) {
  const std::string_view key = api::normalize_key(spot.key());
  std::vector<std::string_view> keys;
  for (const api::Requirements& pool : pools) {
    for (const api::Requirement& each : pool) keys.emplace_back(each.key());
  }
  const auto meant = likely_meant(key, keys);
  findings.add(
      meant ? Severity::warning : Severity::note, spot,
      {fmt::format("no pool in the files offers {}={}, so no node is launched for these pods", key,
                   spot.text()),
       meant && meant != key ? fmt::format("did you mean {}?", *meant)
                             : "correct it, or give it to a pool"});
}

void check_node_selector(const Spot& selector, const api::Labels& wanted, const Setting& setting,
                         Findings& findings) {
  if (wanted.empty() || setting.pools.empty()) return;
  std::vector<api::Requirements> pools;
  bool suited = false;
  bool only_spot = true;
  for (const auto& [manifest, pool] : setting.pools) {
    const api::Requirements& offered = pools.emplace_back(requirements_of(pool));
    if (!std::ranges::all_of(wanted, [&](const auto& label) {
          return pool_offers(offered, label.first, label.second);
        }))
      continue;
    suited = true;
    only_spot = only_spot && is_spot_only(pool);
  }
  if (suited && only_spot && wanted.contains(api::label::instance_type)) {
    findings.add(Severity::warning, selector,
                 {"this allows one instance type, and the pools only Spot, so the pods wait when "
                  "that runs out",
                  "allow more types, or on-demand too"});
  }
  for (const Spot& label : selector.members()) {
    const std::string key(api::normalize_key(label.key()));
    const auto offers = [&](const api::Requirements& pool) {
      return pool_offers(pool, key, std::string(label.text()));
    };
    if (std::ranges::none_of(pools, offers)) report_unoffered(label, pools, findings);
  }
}

std::optional<Spot> pod_of(const Manifest& manifest) {
  const Spot object(manifest);
  const std::string_view kind = manifest.kind;
  if (manifest.api_version == "v1" && kind == "PodTemplate") return object["template"];
  // One that a controller made has been through the API server, and says what its template does.
  if (manifest.object["metadata"]["uid"] && manifest.object["metadata"]["ownerReferences"])
    return std::nullopt;
  if (manifest.api_version == "v1" && kind == "Pod")
    return std::optional<Spot>(std::in_place, manifest);
  if (manifest.api_version == "batch/v1" && kind == "CronJob")
    return object["spec"]["jobTemplate"]["spec"]["template"];
  if (manifest.api_version == "batch/v1" || manifest.api_version == "apps/v1")
    return object["spec"]["template"];
  return std::nullopt;
}

}  // namespace

void check_workload(const Manifest& manifest, const Setting& setting, Findings& findings) {
  const std::optional<Spot> pod = pod_of(manifest);
  if (!pod || !*pod) return;
  const Spot spec = (*pod)["spec"];
  check_names(*pod, template_fields, pod_fields, "spec", findings);
  check_names(spec, pod_fields, affinity_fields, "affinity", findings);
  check_names(spec["affinity"], affinity_fields, {}, "", findings);
  for (const char* const list : {"initContainers", "containers"}) {
    for (const Spot& container : spec[list].items()) check_container(container, findings);
  }
  if (const Spot user = spec["securityContext"]["runAsUser"]) {
    findings.add(setting.openshift ? Severity::warning : Severity::note, user,
                 {"in an ordinary OpenShift project a fixed user or fsGroup is refused, and with "
                  "no pod comes no node",
                  "there, leave them out"});
  }
  if (!spec) return;  // A patch, perhaps.
  const api::PodShape shape = api::read_pod_shape(pod->value, manifest.ns, "");
  if (manifest.kind != "DaemonSet" && !spec["nodeName"]) {
    check_node_selector(spec["nodeSelector"], shape.node_selector, setting, findings);
  }
}

}  // namespace tenon::cli
