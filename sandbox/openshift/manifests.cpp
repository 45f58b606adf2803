#include "sandbox/openshift/manifests.hpp"

#include "base/text.hpp"
#include "sandbox/openshift/resources.hpp"

namespace tenon::embedded {
std::string_view sandbox_openshift();
std::string_view sandbox_machine_set();
std::string_view sandbox_management();
}  // namespace tenon::embedded

namespace tenon::sandbox {
namespace {

// Replaces each `$KEY`.
std::string expand(std::string_view pattern, const api::Labels& values) {
  std::string text = fmt::format("---\n{}\n", pattern);
  for (const auto& [key, value] : values) {
    for (std::size_t at = 0; (at = text.find('$' + key, at)) != text.npos; at += value.size()) {
      text.replace(at, key.size() + 1, value);
    }
  }
  return text;
}

// With no schema, as only the sandbox and its users write these kinds.
std::string definition(std::string_view group, std::string_view version, std::string_view kind,
                       std::string_view scope) {
  constexpr std::string_view pattern = R"(
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: $PLURAL.$GROUP}
spec:
  group: $GROUP
  scope: $SCOPE
  names: {kind: $KIND, plural: $PLURAL}
  versions:
    - name: $VERSION
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}})";
  return expand(pattern, {{"GROUP", std::string(group)},
                          {"VERSION", std::string(version)},
                          {"KIND", std::string(kind)},
                          {"PLURAL", lower_case(kind) + (kind.ends_with('s') ? "" : "s")},
                          {"SCOPE", std::string(scope)}});
}

std::string machine_api_manifests(const Cluster& cluster) {
  constexpr std::string_view shared = R"(
{apiVersion: v1, kind: Namespace, metadata: {name: openshift-machine-api}}
---
apiVersion: v1
kind: Secret
metadata: {name: worker-user-data, namespace: openshift-machine-api}
data: {userData: $DATA})";
  std::string text = definition("machine.openshift.io", "v1beta1", "MachineSet", "Namespaced") +
                     expand(shared, {{"DATA", base64_encode(IgnitionServer(false).pointer())}});
  for (const Zone& zone : std::span(zones).first(3)) {
    text +=
        expand(embedded::sandbox_machine_set(), {{"NAME", cluster.name},
                                                 {"ZONE", std::string(zone.name)},
                                                 {"IMAGE", rhcos_image(openshift_minor, false)}});
  }
  return text;
}

}  // namespace

std::string openshift_manifests(const Cluster& cluster) {
  const bool standalone = cluster.flavor == Flavor::standalone;
  return definition("config.openshift.io", "v1", "Infrastructure", "Cluster") +
         definition("security.openshift.io", "v1", "SecurityContextConstraints", "Cluster") +
         definition("cloudcredential.openshift.io", "v1", "CredentialsRequest", "Namespaced") +
         expand(embedded::sandbox_openshift(),
                {{"NAME", cluster.name},
                 {"TOPOLOGY", standalone ? "HighlyAvailable" : "External"},
                 {"KEY_ID", base64_encode(controller_keys.id)},
                 {"SECRET_KEY", base64_encode(controller_keys.secret)}}) +
         (standalone ? machine_api_manifests(cluster) : "");
}

std::string management_manifests(const Cluster& cluster, std::string_view guest_kubeconfig) {
  return definition("hypershift.openshift.io", "v1beta1", "HostedControlPlane", "Namespaced") +
         definition("cluster.x-k8s.io", "v1beta1", "Cluster", "Namespaced") +
         expand(embedded::sandbox_management(), {{"NAME", cluster.name},
                                                 {"HOME", cluster.control_plane_namespace()},
                                                 {"VERSION", std::string(openshift_version)},
                                                 {"KUBECONFIG", base64_encode(guest_kubeconfig)}});
}

}  // namespace tenon::sandbox
