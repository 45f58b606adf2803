#include "tests/openshift/cluster.hpp"

#include <unistd.h>

#include "base/yaml.hpp"
#include "sandbox/host/admin.hpp"
#include "sandbox/host/folder.hpp"
#include "sandbox/openshift/manifests.hpp"

namespace tenon::openshift {
namespace {

sandbox::AccountOptions account_for(Flavor flavor, std::string_view iam_policy) {
  sandbox::AccountOptions options = aws::Rig::small_account();
  options.cluster.flavor = flavor;
  if (!iam_policy.empty()) options.policy = sandbox::Policy::parse(iam_policy).value();
  return options;
}

std::string text_at(const json::Object* object, std::string_view pointer) {
  if (object == nullptr) return {};
  boost::system::error_code missing;
  const json::Value root = *object;
  const json::Value* const found = root.find_pointer(pointer, missing);
  if (found == nullptr) return {};
  return found->is_string() ? std::string(found->get_string()) : json::text(*found);
}

}  // namespace

TestCluster::TestCluster(Flavor flavor, std::string_view iam_policy)
    : Rig(account_for(flavor, iam_policy)) {
  settings.eks_control_plane = false;
  api.intercept = [](const HttpRequest& request) {
    return request.url.ends_with("/selfsubjectreviews")
               ? std::optional(HttpResponse{.body = R"({"status":{"userInfo":{"username":"me"}}})"})
               : std::nullopt;
  };
  install(guest_admin_, sandbox::openshift_manifests(account().options.cluster));
  if (flavor != Flavor::hosted) return;

  install(management_admin_, sandbox::management_manifests(account().options.cluster, "secret"));
  producer_.emplace(account(), guest_admin_, management_admin_);
  openshift_settings.control_plane_namespace = ns;
  openshift_settings.management_kubeconfig =
      fmt::format("{}management-{}", ::testing::TempDir(), getpid());
  sandbox::write_file(openshift_settings.management_kubeconfig,
                      "{current-context: m, contexts: [{name: m, context: {cluster: m}}], "
                      "clusters: [{name: m, cluster: {server: 'https://management'}}]}")
      .value();
}

TestCluster::~TestCluster() { unlink(openshift_settings.management_kubeconfig.c_str()); }

Task<Result<HttpResponse>> TestCluster::Router::send(HttpRequest request) {
  const bool managed = request.url.starts_with("https://management");
  return (managed ? cluster.management : cluster.api).send(std::move(request));
}

void TestCluster::install(kube::Client& server, const std::string& stream) {
  for (const YamlDocument& manifest : parse_yaml(stream).value()) {
    loop.run(sandbox::apply_manifest(server, manifest.json)).value();
  }
}

TestCluster& TestCluster::run() {
  start();
  support_ = make_support(openshift_settings, services(), cloud(), router_).value();
  support_->start();
  support_->lead();
  loop.advance(10s);
  return *this;
}

void TestCluster::write_class(const std::string& name, std::string_view object) {
  json::Value change = yaml(object);
  testing::merge_patch(change, yaml(fmt::format("metadata: {{name: {}}}", name)));
  if (api.find(NodeClass::kind, {.name = name}) == nullptr) {
    api.create(NodeClass::kind, change.as_object());
  } else {
    api.patch(NodeClass::kind, {.name = name}, yaml(object));
  }
  loop.advance(10s);
}

void TestCluster::add_pool() {
  api.create(api::NodePool::kind, yaml(R"(
    metadata: {name: default}
    spec:
      template:
        spec:
          nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
          requirements: [])"));
  loop.advance(1s);
}

std::string TestCluster::of_class(const std::string& name, std::string_view pointer) const {
  return text_at(api.find(NodeClass::kind, {.name = name}), pointer);
}

std::string TestCluster::of_generated(const std::string& name, std::string_view pointer) const {
  return text_at(api.find(GeneratedClass::kind, {.name = name}), pointer);
}

std::string TestCluster::of_management(const api::Kind& kind, const std::string& name,
                                       std::string_view pointer) const {
  return text_at(management.find(kind, {ns, name}), pointer);
}

std::string TestCluster::condition_of(const std::string& name, std::string_view type) const {
  const api::Conditions all =
      read_json(of_class(name, "/status/conditions"), api::read_conditions).value_or({});
  const api::Condition* const found = api::find_condition(all, type);
  return found == nullptr
             ? ""
             : fmt::format("{} {}: {}", name_of(found->status), found->reason, found->message);
}

}  // namespace tenon::openshift
