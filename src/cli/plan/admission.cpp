#include "cli/plan/admission.hpp"

#include <algorithm>

namespace tenon::cli {
namespace {

// The first LimitRange to name a resource wins. Within one, the API server fills each of these
// fields from the next.
void add_default_requests(Field limit_range, api::Resources& defaults) {
  for (const Field& limit : limit_range["spec"]["limits"].items()) {
    if (limit["type"].required().view() != "Container") continue;
    for (const char* const source : {"defaultRequest", "default", "max", "min"}) {
      for (const auto& [name, amount] : api::read_resources(limit[source])) {
        if (!defaults.contains(name)) defaults.set(name, amount);
      }
    }
  }
}

json::Object& object_at(json::Value& parent, std::string_view key) {
  json::Value& child = parent.as_object()[key];
  return child.is_object() ? child.get_object() : child.emplace_object();
}

// A container's own limit stands in for its request before any default can.
void apply_default_requests(json::Value& spec, const api::Resources& defaults) {
  for (const char* const list : {"initContainers", "containers"}) {
    json::Array* const containers = spec.as_object()[list].if_array();
    if (containers == nullptr) continue;
    for (json::Value& container : *containers) {
      if (!container.is_object()) continue;
      object_at(container, "resources");
      json::Value& resources = container.at("resources");
      for (const auto& [name, amount] : defaults) {
        if (object_at(resources, "limits").contains(name)) continue;
        object_at(resources, "requests").emplace(name, api::format_amount(name, amount));
      }
    }
  }
}

}  // namespace

Admission::Admission(const Inventory& inventory, Notes& notes)
    : notes_(notes),
      priorities_{{"system-cluster-critical", 2'000'000'000},
                  {"system-node-critical", 2'000'001'000}} {
  for (const auto& [key, definition] : inventory.of("LimitRange")) {
    read(*definition.manifest,
         [&](Field object) { add_default_requests(object, default_requests_[key.ns]); });
  }
  for (const auto& [key, definition] : inventory.of("PriorityClass")) {
    read(*definition.manifest, [&](Field object) {
      const std::int64_t value = object["value"].required().integer();
      if (!std::in_range<std::int32_t>(value)) object["value"].reject("must fit in 32 bits");
      const auto priority = static_cast<std::int32_t>(value);
      priorities_[key.name] = priority;
      if (!object["globalDefault"].boolean()) return;
      // Of several defaults, Kubernetes takes the lowest.
      std::int32_t& fallback = priorities_.try_emplace("", priority).first->second;
      fallback = std::min(fallback, priority);
    });
  }
}

api::PodShape Admission::admit(Field pod, const std::string& ns, const api::Labels& labels) const {
  const Field spec = pod.required()["spec"].required();
  if (spec["containers"].required().items().empty()) {
    spec["containers"].reject("needs at least one container");
  }
  // First as it was written, so that an error points into the user's file.
  api::PodShape shape = api::read_pod_shape(pod, ns, "");

  const auto defaults = default_requests_.find(ns);
  if (defaults != default_requests_.end() || !labels.empty()) {
    api::overlay(shape.labels, labels);
    json::Value changed = pod.value();
    object_at(changed, "metadata")["labels"] = api::to_json(shape.labels);
    if (defaults != default_requests_.end()) {
      apply_default_requests(changed.at("spec"), defaults->second);
    }
    shape = read_json(json::text(changed), [&](Field admitted) {
              return api::read_pod_shape(admitted, ns, "");
            }).value();
  }
  std::erase_if(shape.volume_claims, [](const std::string& name) { return name.starts_with('-'); });
  set_priority(spec, shape);
  return shape;
}

void Admission::set_priority(Field spec, api::PodShape& shape) const {
  if (spec["priority"]) return;
  if (const auto found = priorities_.find(shape.priority_class); found != priorities_.end()) {
    shape.priority = found->second;
  } else if (!shape.priority_class.empty()) {
    notes_.add("No PriorityClass was given for {}: its pods have priority 0.",
               shape.priority_class);
  }
}

}  // namespace tenon::cli
