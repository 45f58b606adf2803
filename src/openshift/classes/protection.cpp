#include "openshift/classes/protection.hpp"

#include "aws/context.hpp"
#include "base/yaml.hpp"
#include "kube/merge_diff.hpp"

namespace tenon::openshift {
namespace {

const api::ObjectKey policy_key{.name = "karpenter.ec2nodeclass.hypershift.io"};
const api::ObjectKey binding_key{.name = "karpenter-binding.ec2nodeclass.hypershift.io"};

// The API server's defaults are written out, so that the stored object compares equal.
constexpr std::string_view policy_text = R"(
failurePolicy: Fail
matchConstraints:
  matchPolicy: Equivalent
  namespaceSelector: {}
  objectSelector: {}
  resourceRules:
    - apiGroups: [karpenter.k8s.aws]
      apiVersions: [v1]
      resources: [ec2nodeclasses]
      operations: [CREATE, UPDATE, DELETE]
      scope: '*'
validations:
  - expression: request.operation == 'UPDATE' && object.spec == oldObject.spec
    reason: Forbidden
)";

json::Object policy_spec(const std::string& own_user, bool every_class) {
  json::Object spec = read_json(parse_yaml(policy_text)->front().json, object_of).value();
  const json::Array exempt{own_user, "system:hosted-cluster-config",
                           "system:serviceaccount:kube-system:generic-garbage-collector"};
  json::Array conditions;
  conditions.push_back(json::Object{
      {"name", "by-a-user"},
      {"expression", fmt::format("!(request.userInfo.username in {})", json::text(exempt))}});
  if (!every_class) {
    conditions.push_back(json::Object{
        {"name", "generated"},
        {"expression",
         "oldObject != null && has(oldObject.metadata.ownerReferences) && "
         "oldObject.metadata.ownerReferences.exists(o, o.kind == 'OpenshiftEC2NodeClass')"}});
  }
  spec["matchConditions"] = std::move(conditions);
  spec["validations"].at(0).as_object()["message"] =
      every_class ? "each EC2NodeClass here is generated; create, change or delete the "
                    "OpenshiftEC2NodeClass of the same name"
                  : "this EC2NodeClass is generated from the OpenshiftEC2NodeClass of the same "
                    "name; change or delete that, or give your own EC2NodeClass another name";
  return spec;
}

Task<Result<std::string>> who_am_i(kube::Client& client) {
  constexpr api::Kind review{"authentication.k8s.io/v1", "SelfSubjectReview", "selfsubjectreviews"};
  co_return (co_await client.create(review, "", json::Object())).and_then([](const auto& reply) {
    return read_json(reply, [](Field root) {
      return root["status"]["userInfo"]["username"].required().string();
    });
  });
}

kube::Filter only(const api::ObjectKey& key) {
  return {.field_selector = "metadata.name=" + key.name};
}

}  // namespace

Protection::Protection(control::Services& services, bool every_class)
    : services_(services),
      every_class_(every_class),
      policies_(services.kube, Plain<policy_kind>::read, only(policy_key)),
      bindings_(services.kube, Plain<binding_kind>::read, only(binding_key)),
      queue_(services.loop, {.name = "openshift.protection", .kind = policy_kind.name},
             [this](const api::ObjectKey&) { return reconcile(); }) {
  const auto wake = [this](const auto&, const auto&) { queue_.add(policy_key); };
  policies_.on_change(wake);
  bindings_.on_change(wake);
  policies_.start();
  bindings_.start();
  queue_.add(policy_key);
  queue_.start();
}

template <class T>
Task<Result<>> Protection::keep(kube::Informer<T>& informer, api::ObjectKey key,
                                json::Object spec) {
  const auto existing = informer.find(key);
  if (!existing) {
    const json::Object object{{"apiVersion", T::kind.api_version},
                              {"kind", T::kind.name},
                              {"metadata", json::Object{{"name", key.name}}},
                              {"spec", std::move(spec)}};
    co_return co_await apply_object(services_.kube, kube::path_of(T::kind, key), json::text(object),
                                    true);
  }
  if (existing->spec == spec) co_return {};
  kube::Patch patch{.body = {{"spec", kube::merge_diff(existing->spec, spec)}},
                    .if_version = existing->meta.resource_version};
  co_return aws::without_value(co_await informer.patch(key, std::move(patch)));
}

Task<Result<kube::Next>> Protection::reconcile() {
  if (policies_.problem() || bindings_.problem()) co_return kube::Next::after(1s);
  if (own_user_.empty()) {
    const Result<std::string> user = co_await who_am_i(services_.kube);
    if (!user) co_return std::unexpected(user.error());
    own_user_ = *user;
  }
  json::Object binding{{"policyName", policy_key.name}};
  binding["validationActions"].emplace_array().emplace_back("Deny");
  Result<> done = co_await keep(policies_, policy_key, policy_spec(own_user_, every_class_));
  if (done) done = co_await keep(bindings_, binding_key, std::move(binding));
  co_return done.transform(kube::Next::done);
}

}  // namespace tenon::openshift
