#include "api/pod.hpp"

#include <algorithm>

#include "api/keys.hpp"

namespace tenon::api {
namespace {

bool has_owner(const Metadata& meta, std::string_view api_version, std::string_view kind) {
  const OwnerReference* const owner = meta.owner(kind);
  return owner != nullptr && owner->api_version == api_version;
}

Pod::Phase read_phase(Field field) {
  const std::string_view phase = field.view();
  if (phase == "Running" || phase == "Unknown") return Pod::Phase::running;
  if (phase == "Succeeded") return Pod::Phase::succeeded;
  return phase == "Failed" ? Pod::Phase::failed : Pod::Phase::pending;
}

// The API server records who set each field, so this needs no mark of our own and survives a
// restart.
bool nomination_is_ours(Field object) {
  return std::ranges::any_of(object["metadata"]["managedFields"].items(), [](Field entry) {
    return entry["manager"].view() == field_manager &&
           static_cast<bool>(entry["fieldsV1"]["f:status"]["f:nominatedNodeName"]);
  });
}

Pod read_all_but_shape(Field object) {
  constexpr std::int64_t year_in_seconds = 366 * 24 * 3600;
  const Field spec = object["spec"];
  const Field status = object["status"];
  const std::int64_t grace = spec["terminationGracePeriodSeconds"].integer(30);
  Pod pod{.meta = read_metadata(object),
          .node_name = spec["nodeName"].string(),
          .nominated_node = status["nominatedNodeName"].string(),
          .phase = read_phase(status["phase"]),
          .started_at = status["startTime"].time(),
          .grace_period = std::clamp<std::int64_t>(grace, 0, year_in_seconds) * 1s};

  for (const Field& condition : status["conditions"].items()) {
    const std::string_view type = condition["type"].view();
    if (type == "PodScheduled") pod.unschedulable = condition["reason"].view() == "Unschedulable";
    if (type != "Ready") continue;
    pod.not_ready = condition["status"].view() == "False";
    pod.ready = condition["status"].view() == "True";
  }

  pod.steered = !pod.nominated_node.empty() && nomination_is_ours(object);

  Labels kept;
  for (const std::string_view key : {annotation::do_not_disrupt, annotation::deletion_cost}) {
    if (const auto value = lookup(pod.meta.annotations, key)) put(kept, key, *value);
  }
  if (value_of(pod.meta.annotations, annotation::do_not_evict) == "true") {
    put(kept, annotation::do_not_disrupt, "true");
  }
  pod.meta.annotations = std::move(kept);
  pod.meta.labels = Labels();
  return pod;
}

}  // namespace

bool Pod::daemon() const { return has_owner(meta, "apps/v1", "DaemonSet"); }

bool Pod::mirror() const { return has_owner(meta, "v1", "Node"); }

bool Pod::critical() const {
  return shape->priority_class == "system-cluster-critical" ||
         shape->priority_class == "system-node-critical";
}

bool Pod::reschedulable() const {
  // A StatefulSet cannot make the successor of a terminating pod until that pod is gone.
  return !daemon() && !mirror() && !terminal() &&
         (!meta.deleting() || has_owner(meta, "apps/v1", "StatefulSet"));
}

Pod read_pod(Field object, PodShapes& shapes) {
  Pod pod = read_all_but_shape(object);
  PodShape shape = read_pod_shape(object, pod.meta.ns, pod.meta.name);
  // Each daemon pod is pinned to its node by name, which would make every one a shape of its own.
  if (pod.daemon()) shape.node_affinity.required.clear();
  pod.shape = shapes.intern(std::move(shape));
  return pod;
}

Pod salvage_pod(Field object, PodShapes& shapes) {
  try {
    return read_pod(object, shapes);
  } catch (const FieldError& error) {
    Pod pod = read_all_but_shape(object);
    pod.shape = shapes.intern({.ns = pod.meta.ns,
                               .labels = read_labels(object["metadata"]["labels"]),
                               .requests = {{resource::pods, 1}}});
    pod.unreadable = error.what();
    return pod;
  }
}

Protection protection_of(const Pod& pod, Time now) {
  const auto value = lookup(pod.meta.annotations, annotation::do_not_disrupt);
  if (!value || !pod.active()) return {};
  if (*value == "true") return {.in_force = true};
  const auto duration = parse_duration(*value);
  if (!duration || *duration <= 0s) return {.invalid = true};
  if (!pod.started_at) return {.in_force = true};
  const Time until = later(*pod.started_at, *duration);
  return {.in_force = now < until, .until = until};
}

DaemonSet read_daemon_set(Field object) {
  Metadata meta = read_metadata(object);
  const Field pod = object["spec"]["template"].required();
  PodShape shape = read_pod_shape(pod, meta.ns.empty() ? "default" : meta.ns, meta.name);

  const auto tolerate = [&](std::string_view name, Effect effect) {
    shape.tolerations.push_back({.key = fmt::format("node.kubernetes.io/{}", name),
                                 .match = Toleration::Match::exists,
                                 .effect = effect});
  };
  for (const char* name : {"not-ready", "unreachable"}) tolerate(name, Effect::no_execute);
  for (const char* name : {"disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"}) {
    tolerate(name, Effect::no_schedule);
  }
  if (pod["spec"]["hostNetwork"].boolean()) tolerate("network-unavailable", Effect::no_schedule);
  return {std::move(meta), std::make_shared<const PodShape>(std::move(shape))};
}

bool PodDisruptionBudget::covers(const Pod& pod) const {
  return pod.meta.ns == meta.ns && selector && selector->matches(pod.shape->labels);
}

PodDisruptionBudget read_pod_disruption_budget(Field object) {
  const Field spec = object["spec"];
  const std::string most_down = spec["maxUnavailable"].scalar();
  return {.meta = read_metadata(object),
          .selector = read_label_selector(spec["selector"]),
          .disruptions_allowed = object["status"]["disruptionsAllowed"].integer(),
          .never_allows =
              most_down == "0" || most_down == "0%" || spec["minAvailable"].scalar() == "100%",
          .always_evicts_unhealthy = spec["unhealthyPodEvictionPolicy"].view() == "AlwaysAllow"};
}

Namespace read_namespace(Field object) { return {read_metadata(object)}; }

}  // namespace tenon::api
