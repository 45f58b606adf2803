#include "api/pod_requests.hpp"

#include <algorithm>

namespace tenon::api {
namespace {

Resources declared_requests(Field resources) {
  Resources requests = read_resources(resources["requests"]);
  for (const auto& [name, limit] : read_resources(resources["limits"])) {
    if (!requests.contains(name)) requests.set(name, limit);
  }
  return requests;
}

bool resize_is_infeasible(Field status) {
  return std::ranges::any_of(status["conditions"].items(), [](Field condition) {
    return condition["type"].view() == "PodResizePending" &&
           condition["reason"].view() == "Infeasible";
  });
}

// During a resize in place, a container holds the most of what it had and what it is to get.
Resources held_by(Field container, Field statuses, Field pod_status) {
  Resources held = declared_requests(container["resources"]);
  for (const Field& status : statuses.items()) {
    if (status["name"].view() != container["name"].view() || !status["resources"]) continue;
    if (resize_is_infeasible(pod_status)) held = {};
    held.raise_to(read_resources(status["resources"]["requests"]));
    held.raise_to(read_resources(status["allocatedResources"]));
  }
  return held;
}

bool may_be_set_for_the_pod(std::string_view name) {
  return name == resource::cpu || name == resource::memory || name.starts_with("hugepages-");
}

}  // namespace

Resources effective_requests(Field pod) {
  const Field spec = pod["spec"];
  const Field status = pod["status"];

  Resources total;
  Resources start_up_peak;
  for (const Field& container : spec["initContainers"].items()) {
    if (container["restartPolicy"].view() == "Always") {
      total += held_by(container, status["initContainerStatuses"], status);
      continue;
    }
    // An init container runs beside the sidecars that are listed before it.
    Resources with_sidecars = total;
    with_sidecars += declared_requests(container["resources"]);
    start_up_peak.raise_to(with_sidecars);
  }
  for (const Field& container : spec["containers"].items()) {
    total += held_by(container, status["containerStatuses"], status);
  }
  total.raise_to(start_up_peak);

  // A pod-level limit stands in only where no container asks for anything.
  for (const auto& [name, limit] : read_resources(spec["resources"]["limits"])) {
    if (may_be_set_for_the_pod(name) && !total.contains(name)) total.set(name, limit);
  }
  for (const auto& [name, amount] : read_resources(spec["resources"]["requests"])) {
    if (may_be_set_for_the_pod(name)) total.set(name, amount);
  }
  total += read_resources(spec["overhead"]);
  total.set(resource::pods, 1);
  return total;
}

Resources effective_limits(Field pod) {
  const Field spec = pod["spec"];
  Resources total;
  Resources start_up_peak;
  for (const Field& container : spec["initContainers"].items()) {
    Resources with_sidecars = total;
    with_sidecars += read_resources(container["resources"]["limits"]);
    start_up_peak.raise_to(with_sidecars);
    if (container["restartPolicy"].view() == "Always") total = std::move(with_sidecars);
  }
  for (const Field& container : spec["containers"].items()) {
    total += read_resources(container["resources"]["limits"]);
  }
  total.raise_to(start_up_peak);
  for (const auto& [name, limit] : read_resources(spec["resources"]["limits"])) {
    if (may_be_set_for_the_pod(name)) total.set(name, limit);
  }
  for (const auto& [name, amount] : read_resources(spec["overhead"])) {
    if (total.contains(name)) total.add(name, amount);
  }
  return total;
}

}  // namespace tenon::api
