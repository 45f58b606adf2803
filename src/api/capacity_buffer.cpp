#include "api/capacity_buffer.hpp"

#include <algorithm>

namespace tenon::api {
namespace {

std::optional<std::int64_t> read_int32_count(Field field) {
  const auto count = field.optional_integer();
  if (count && (*count < 0 || *count > INT32_MAX)) field.reject("must be from 0 to 2147483647");
  return count;
}

}  // namespace

std::int64_t CapacityBuffer::pod_count(const Resources& requests,
                                       std::optional<std::int64_t> scale) const {
  std::optional<std::int64_t> count = replicas;
  if (percentage && scale) {
    const std::int64_t share =
        (std::clamp<std::int64_t>(*scale, 0, INT32_MAX) * *percentage + 99) / 100;
    count = std::max(count.value_or(0), share);
  }
  for (const auto& [name, limit] : limits) {
    const std::int64_t each = requests.get(name);
    if (each > 0) count = std::min(count.value_or(max_amount), limit / each);
  }
  return std::max<std::int64_t>(count.value_or(0), 0);
}

CapacityBuffer read_capacity_buffer(Field object) {
  const Field spec = object["spec"].required();
  const Field status = object["status"];
  CapacityBuffer buffer{
      .meta = read_metadata(object),
      .strategy = spec["provisioningStrategy"].string("buffer.x-k8s.io/active-capacity"),
      .template_name = spec["podTemplateRef"]["name"].string(),
      .replicas = read_int32_count(spec["replicas"]),
      .percentage = read_int32_count(spec["percentage"]),
      .limits = read_resources(spec["limits"]),
      .resolution = {.strategy = status["provisioningStrategy"].string(),
                     .template_name = status["podTemplateRef"]["name"].string(),
                     .template_generation = status["podTemplateGeneration"].optional_integer(),
                     .replicas = status["replicas"].optional_integer()},
      .conditions = read_conditions(status["conditions"])};
  if (const Field ref = spec["scalableRef"]) {
    buffer.workload = {ref["apiGroup"].string(), ref["kind"].required().string(),
                       ref["name"].required().string()};
  }
  return buffer;
}

json::Object to_json(const CapacityBuffer::Resolution& resolution) {
  json::Object status{{"provisioningStrategy", resolution.strategy},
                      {"podTemplateRef", nullptr},
                      {"podTemplateGeneration", nullptr},
                      {"replicas", nullptr}};
  if (!resolution.template_name.empty()) {
    status["podTemplateRef"] = json::Object{{"name", resolution.template_name}};
  }
  if (const auto& generation = resolution.template_generation) {
    status["podTemplateGeneration"] = *generation;
  }
  if (resolution.replicas) status["replicas"] = *resolution.replicas;
  return status;
}

}  // namespace tenon::api
