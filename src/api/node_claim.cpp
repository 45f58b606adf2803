#include "api/node_claim.hpp"

#include "api/keys.hpp"
#include "base/text.hpp"

namespace tenon::api {

std::string NodeClassRef::label_key() const { return group + '/' + lower_case(kind); }

std::string_view NodeClaim::pool_name() const { return value_of(meta.labels, label::node_pool); }

std::optional<Duration> read_duration_or_never(Field field, Duration fallback) {
  if (field.scalar() == "Never") return std::nullopt;
  return field.duration().value_or(fallback);
}

ClaimSpec read_claim_spec(Field spec) {
  const Field ref = spec["nodeClassRef"].required();
  return {.node_class = {.group = ref["group"].required().string(),
                         .kind = ref["kind"].required().string(),
                         .name = ref["name"].required().string()},
          .requirements = spec["requirements"].each(read_node_expression),
          .taints = spec["taints"].each(read_taint),
          .startup_taints = spec["startupTaints"].each(read_taint),
          .expire_after = read_duration_or_never(spec["expireAfter"], 720h),
          .termination_grace_period = spec["terminationGracePeriod"].duration(),
          .requests = read_resources(spec["resources"]["requests"])};
}

NodeClaim read_node_claim(Field object) {
  const Field status = object["status"];
  return {.meta = read_metadata(object),
          .spec = read_claim_spec(object["spec"]),
          .provider_id = status["providerID"].string(),
          .node_name = status["nodeName"].string(),
          .image_id = status["imageID"].string(),
          .capacity = read_resources(status["capacity"]),
          .allocatable = read_resources(status["allocatable"]),
          .last_pod_event = status["lastPodEventTime"].time(),
          .conditions = read_conditions(status["conditions"])};
}

json::Object to_json(const ClaimSpec& spec) {
  json::Array requirements;
  for (const Expression& each : spec.requirements) requirements.push_back(to_json(each));
  json::Object object{
      {"nodeClassRef", json::Object{{"group", spec.node_class.group},
                                    {"kind", spec.node_class.kind},
                                    {"name", spec.node_class.name}}},
      {"requirements", std::move(requirements)},
      {"expireAfter", spec.expire_after ? format_duration(*spec.expire_after) : "Never"}};
  if (!spec.taints.empty()) object["taints"] = to_json(spec.taints);
  if (!spec.startup_taints.empty()) object["startupTaints"] = to_json(spec.startup_taints);
  if (spec.termination_grace_period) {
    object["terminationGracePeriod"] = format_duration(*spec.termination_grace_period);
  }
  if (!spec.requests.empty()) {
    object["resources"] = json::Object{{"requests", to_json(spec.requests)}};
  }
  return object;
}

}  // namespace tenon::api
