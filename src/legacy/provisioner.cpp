#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "api/keys.hpp"
#include "api/pool_warnings.hpp"
#include "legacy/kubelet.hpp"
#include "legacy/node_pool.hpp"

namespace tenon::legacy {
namespace {

using api::Operator;

constexpr std::string_view category_key = "karpenter.k8s.aws/instance-category";
constexpr std::string_view family_key = "karpenter.k8s.aws/instance-family";
constexpr std::string_view generation_key = "karpenter.k8s.aws/instance-generation";

std::string current_key(Field source, std::string_view key, MappedPool& pool) {
  if (key == "karpenter.k8s.aws/instance-pods" || key == "karpenter.k8s.aws/instance.pods" ||
      key == "karpenter.k8s.aws/instance-ami-id") {
    source.reject(fmt::format("nodes no longer have the label {}; remove it", key));
  }
  if (key == api::label::provisioner)
    source.reject(fmt::format("{} is set by Tenon; remove it", key));
  std::string current = api::intended_key(api::normalize_key(key));
  if (current != key) pool.note(source, fmt::format("{} is now {}", key, current));
  return current;
}

// A webhook added the defaults. Without them, v1 would let in Spot and arm64.
json::Array map_requirements(Field requirements, const api::Labels& labels, MappedPool& pool) {
  json::Array mapped;
  std::set<std::string, std::less<>> keys;
  for (const auto& [key, value] : labels) keys.insert(key);
  for (const Field& each : requirements.items()) {
    reject_unknown(each, Names{"key", "operator", "values"});
    api::Expression expression = api::read_node_expression(each);
    expression.key = current_key(each, each["key"].view(), pool);
    keys.insert(expression.key);
    mapped.push_back(to_json(expression));
  }

  std::vector<std::string> added;
  const auto add = [&](std::string_view key, Operator op, std::vector<std::string> values) {
    if (keys.contains(key)) return;
    const api::Expression expression{std::string(key), op, std::move(values)};
    mapped.push_back(to_json(expression));
    added.push_back(describe(expression));
  };
  add(api::label::capacity_type, Operator::in, {"on-demand"});
  add(api::label::arch, Operator::in, {"amd64"});
  add(api::label::os, Operator::in, {"linux"});
  if (std::ranges::none_of(
          Names{api::label::instance_type, family_key, category_key, generation_key},
          [&](std::string_view key) { return keys.contains(key); })) {
    add(category_key, Operator::in, {"c", "m", "r"});
    add(generation_key, Operator::gt, {"2"});
  }
  if (!added.empty()) {
    pool.note(requirements,
              fmt::format("the old defaults are written out: {}", fmt::join(added, "; ")));
  }
  return mapped;
}

void map_taints(Field spec, json::Object& claim) {
  for (const char* const name : {"taints", "startupTaints"}) {
    const std::vector<api::Taint> taints = spec[name].each([](Field taint) {
      reject_unknown(taint, Names{"effect", "key", "timeAdded", "value"});
      if (taint["effect"].view().empty()) {
        taint.reject("has no effect; add NoSchedule, PreferNoSchedule or NoExecute");
      }
      return api::read_taint(taint);
    });
    if (!taints.empty()) claim[name] = api::to_json(taints);
  }
}

std::string seconds_or_never(Field ttl) {
  // A duration ends at 292 years.
  constexpr std::int64_t longest = 9'000'000'000;
  if (ttl.integer() < 0) ttl.reject("must not be negative; for never, leave it out");
  return ttl && ttl.integer() <= longest ? fmt::format("{}s", ttl.integer()) : "Never";
}

json::Object map_disruption(Field spec, const Settings& settings, MappedPool& pool) {
  reject_unknown(spec["consolidation"], Names{"enabled"});
  const bool consolidates = spec["consolidation"]["enabled"].boolean();
  const Field ttl = spec["ttlSecondsAfterEmpty"];
  if (consolidates && ttl)
    ttl.reject("cannot be set together with consolidation.enabled; keep one");
  if (!consolidates && !ttl) {
    pool.note(ttl, "unset, so consolidateAfter is Never; v1's default would remove nodes");
  }
  const auto budget = [](std::string_view reason, std::string_view nodes) {
    return json::Object{{"nodes", nodes}, {"reasons", json::Array(1, json::Value(reason))}};
  };
  pool.note(spec,
            fmt::format("budgets are new: empty nodes go all at once, {}",
                        settings.drift ? "others 10% at a time"
                                       : "underused ones 10% at a time, and drifted ones stay"));
  return {{"consolidationPolicy", consolidates ? "WhenEmptyOrUnderutilized" : "WhenEmpty"},
          {"consolidateAfter", consolidates ? "0s" : seconds_or_never(ttl)},
          {"budgets", json::Array{budget("Empty", "100%"), budget("Underutilized", "10%"),
                                  budget("Drifted", settings.drift ? "10%" : "0")}}};
}

void map_template(Field spec, MappedPool& pool) {
  api::Labels labels;
  for (const auto& [key, value] : spec["labels"].members()) {
    api::put(labels, current_key(value, key, pool), value.view());
  }
  const api::Labels annotations = api::read_labels(spec["annotations"]);
  json::Object& claim = object_in(pool.spec, "template");
  if (!labels.empty()) object_in(claim, "metadata")["labels"] = api::to_json(labels);
  if (!annotations.empty()) object_in(claim, "metadata")["annotations"] = api::to_json(annotations);

  json::Object& claim_spec = object_in(claim, "spec");
  claim_spec["requirements"] = map_requirements(spec["requirements"], labels, pool);
  map_taints(spec, claim_spec);
  const Field ttl = spec["ttlSecondsUntilExpired"];
  claim_spec["expireAfter"] = seconds_or_never(ttl);
  pool.note(ttl, ttl ? "a node now drains as soon as it expires, with no replacement launched first"
                     : "unset, so expireAfter is Never; v1's default is 720h");
}

void map_provider(Field spec, const Settings& settings, MappedPool& pool) {
  const Field ref = spec["providerRef"];
  if (static_cast<bool>(ref) == static_cast<bool>(spec["provider"])) {
    ref.reject("set exactly one of providerRef, which names an AWSNodeTemplate, and provider");
  }
  if (!ref) {
    pool.inline_class = map_inline_provider(spec["provider"], settings);
    return;
  }
  reject_unknown(ref, Names{"apiVersion", "kind", "name"});
  if (const Field kind = ref["kind"]; !kind.view().empty() && kind.view() != "AWSNodeTemplate") {
    kind.reject("must be AWSNodeTemplate; for an EC2NodeClass, write a NodePool");
  }
  pool.class_name = ref["name"].string();
  if (pool.class_name.empty()) ref["name"].reject("must name an AWSNodeTemplate");
}

}  // namespace

MappedPool map_provisioner(Field object, const Settings& settings) {
  const Field spec = object["spec"].required();
  reject_unknown(spec, Names{"annotations", "consolidation", "kubeletConfiguration", "labels",
                             "limits", "provider", "providerRef", "requirements", "startupTaints",
                             "taints", "ttlSecondsAfterEmpty", "ttlSecondsUntilExpired", "weight"});
  const Field name = object["metadata"]["name"].required();
  if (name.view().empty() || !api::is_label_value(name.view())) {
    name.reject("becomes a label's value; use up to 63 letters, digits, dashes and dots");
  }
  MappedPool pool;
  map_template(spec, pool);
  pool.use_class(name.view());
  pool.spec["disruption"] = map_disruption(spec, settings, pool);

  reject_unknown(spec["limits"], Names{"resources"});
  if (const Field limits = spec["limits"]["resources"]; !api::read_resources(limits).empty()) {
    for (const auto& [key, amount] : limits.members()) {
      object_in(pool.spec, "limits")[key] = amount.scalar();
    }
    pool.note(limits,
              "no instance is launched that would cross a limit; it could overshoot before");
  }
  if (const Field weight = spec["weight"]) {
    if (weight.integer() < 1 || weight.integer() > 100) weight.reject("must be from 1 to 100");
    pool.spec["weight"] = weight.integer();
  }
  pool.kubelet = map_kubelet(spec["kubeletConfiguration"]);
  if (!settings.eni_limited_pod_density) pool.kubelet.emplace("maxPods", 110);
  check_pool(pool.spec, spec, {{"spec.template.spec.", ""}, {"spec.template.metadata.", ""}});
  map_provider(spec, settings, pool);
  return pool;
}

json::Object class_for_provisioner(std::string_view name, const MappedPool& pool,
                                   json::Object template_spec, const Settings& settings) {
  if (!pool.kubelet.empty()) template_spec["kubelet"] = pool.kubelet;
  // IAM policies of the time allow termination only by these.
  json::Object& tags = object_in(template_spec, "tags");
  tags.emplace("Name", fmt::format("{}/{}", api::label::provisioner, name));
  tags[api::label::provisioner] = name;
  if (!settings.cluster_name.empty()) tags["karpenter.sh/managed-by"] = settings.cluster_name;
  return template_spec;
}

}  // namespace tenon::legacy
