#include "openshift/hosted/installer.hpp"

#include "base/yaml.hpp"
#include "openshift/classes/protection.hpp"
#include "runtime/log.hpp"

namespace tenon::embedded {
std::string_view guest_manifests();
}

namespace tenon::openshift {
namespace {

constexpr api::Kind crd_kind{"apiextensions.k8s.io/v1", "CustomResourceDefinition",
                             "customresourcedefinitions"};

std::string manifest_path(Field object) {
  const api::ObjectKey key{.name = object["metadata"]["name"].string()};
  for (const api::Kind& kind : {crd_kind, policy_kind, binding_kind}) {
    if (kind.name == object["kind"].view()) return kube::path_of(kind, key);
  }
  object["kind"].reject("is not a kind that a guest is given");
}

}  // namespace

Task<Result<>> install_into(kube::Client& guest) {
  const std::vector<YamlDocument> manifests = parse_yaml(embedded::guest_manifests()).value();
  for (const YamlDocument& manifest : manifests) {
    const std::string path = read_json(manifest.json, manifest_path).value();
    // Another autoscaler may have installed the CRDs that are Kubernetes' own.
    const bool ours = !path.ends_with(".x-k8s.io");
    const Result<> applied = co_await apply_object(guest, path, manifest.json, ours);
    if (applied || failed_with(applied, ErrorKind::conflict)) continue;
    if (applied.error().code == "404") continue;  // Before 1.30 there are no admission policies.
    if (applied.error().code != "403") co_return fail("installing " + path, applied.error());
    log::info("leaving the guest's CRDs as they are", {{"reason", applied.error().message}});
    break;
  }
  co_return {};
}

}  // namespace tenon::openshift
