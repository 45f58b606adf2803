#include "legacy/node_pool.hpp"

#include "api/keys.hpp"
#include "api/node_pool.hpp"
#include "legacy/kubelet.hpp"

namespace tenon::legacy {
namespace {

json::Object map_class_ref(Field ref) {
  reject_unknown(ref.required(), Names{"apiVersion", "kind", "name"});
  const std::string_view version = ref["apiVersion"].view();
  const std::size_t slash = version.find('/');
  return {{"group", slash == version.npos ? "karpenter.k8s.aws" : version.substr(0, slash)},
          {"kind", ref["kind"].string("EC2NodeClass")},
          {"name", ref["name"].required().view()}};
}

std::string duration_or_never(Field field, std::string_view fallback) {
  std::ignore = api::read_duration_or_never(field, 0s);
  return field.string(fallback);
}

json::Object map_beta_disruption(Field disruption, MappedPool& pool) {
  reject_unknown(disruption,
                 Names{"budgets", "consolidateAfter", "consolidationPolicy", "expireAfter"});
  const Field policy = disruption["consolidationPolicy"];
  const Field after = disruption["consolidateAfter"];
  const bool only_empty = policy.view() == "WhenEmpty";
  if (policy && !only_empty && policy.view() != "WhenUnderutilized") {
    policy.reject("must be WhenUnderutilized or WhenEmpty in v1beta1");
  }
  if (only_empty && !after) after.reject("is required with WhenEmpty; write a duration, or Never");
  if (!only_empty) pool.note(policy, "WhenUnderutilized is now WhenEmptyOrUnderutilized");
  if (!only_empty && after && after.scalar() != "Never") {
    pool.warn(after, "NewlyEffective",
              "v1beta1 refused a duration with WhenUnderutilized; in v1 it delays consolidation");
  }
  json::Object mapped{
      {"consolidationPolicy", only_empty ? "WhenEmpty" : "WhenEmptyOrUnderutilized"},
      {"consolidateAfter", duration_or_never(after, "0s")}};
  for (const Field& budget : disruption["budgets"].items()) {
    reject_unknown(budget, Names{"duration", "nodes", "reasons", "schedule"});
  }
  copy_fields(disruption, {"budgets"}, mapped);
  return mapped;
}

}  // namespace

void MappedPool::use_class(std::string_view name) {
  json::Object& ref = object_in(object_in(object_in(spec, "template"), "spec"), "nodeClassRef");
  ref.emplace("group", "karpenter.k8s.aws");
  ref.emplace("kind", "EC2NodeClass");
  ref["name"] = name;
}

MappedPool map_beta_pool(Field object) {
  const Field spec = object["spec"].required();
  const Field claim = spec["template"].required()["spec"].required();
  reject_unknown(spec, Names{"disruption", "limits", "template", "weight"});
  reject_unknown(spec["template"], Names{"metadata", "spec"});
  reject_unknown(spec["template"]["metadata"], Names{"annotations", "labels"});
  reject_unknown(claim, Names{"kubelet", "nodeClassRef", "requirements", "resources",
                              "startupTaints", "taints"});
  for (const Field& each : claim["requirements"].items()) {
    reject_unknown(each, Names{"key", "minValues", "operator", "values"});
  }
  if (const Field resources = claim["resources"]; !resources["requests"].members().empty()) {
    resources.reject("must be empty in a NodePool; remove it");
  }

  MappedPool pool{.class_name = claim["nodeClassRef"]["name"].string(),
                  .kubelet = map_kubelet(claim["kubelet"])};
  json::Object mapped{{"nodeClassRef", map_class_ref(claim["nodeClassRef"])},
                      {"requirements", json::Array()}};
  copy_fields(claim, {"requirements", "taints", "startupTaints"}, mapped);
  const Field expiry = spec["disruption"]["expireAfter"];
  mapped["expireAfter"] = duration_or_never(expiry, "720h");
  if (expiry.view() != "Never") {
    pool.note(spec["disruption"],
              "expireAfter is now in spec.template.spec, and a node drains as soon as it expires, "
              "whatever the budgets");
  }
  copy_fields(spec["template"], {"metadata"}, object_in(pool.spec, "template"));
  object_in(pool.spec, "template")["spec"] = std::move(mapped);
  pool.spec["disruption"] = map_beta_disruption(spec["disruption"], pool);
  copy_fields(spec, {"limits", "weight"}, pool.spec);
  check_pool(pool.spec, spec, {{"spec.", ""}});
  return pool;
}

MappedPool map_annotated_pool(Field object) {
  const Field annotation = object["metadata"]["annotations"][api::annotation::pool_kubelet];
  auto kubelet = read_json(annotation.view(), map_kubelet);
  if (!kubelet) annotation.reject(kubelet.error().message);
  MappedPool pool{.class_name = api::read_node_pool(object).template_spec.node_class.name,
                  .kubelet = std::move(*kubelet)};
  pool.spec = object["spec"].value().as_object();
  return pool;
}

}  // namespace tenon::legacy
