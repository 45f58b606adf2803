#include "sandbox/nodes/pods.hpp"

namespace tenon::sandbox {

using kube::Next;

PodRunner::PodRunner(kube::Client& client)
    : client_(client),
      pods_(client, read, {.field_selector = "spec.nodeName!="}),
      queue_(client.loop(), {.name = "kubelet.pods", .kind = "Pod", .backoff = {200ms, 5s}},
             [this](api::ObjectKey key) { return reconcile(std::move(key)); }) {
  pods_.on_change([this](const auto& /*before*/, const auto& after) {
    if (after) queue_.add(after->meta.key());
  });
}

void PodRunner::start() {
  pods_.start();
  queue_.start();
}

void PodRunner::node_up(const std::string& name, std::string address) {
  addresses_[name] = std::move(address);
}

void PodRunner::node_down(const std::string& name) { addresses_.erase(name); }

PodRunner::Pod PodRunner::read(Field object) {
  const Field annotations = object["metadata"]["annotations"];
  Pod pod{
      .meta = api::read_metadata(object),
      .node = object["spec"]["nodeName"].string(),
      .phase = object["status"]["phase"].string(),
      .containers = object["spec"]["containers"].each([](Field container) {
        return std::pair(container["name"].string(), container["image"].string());
      }),
      .started_at = object["status"]["startTime"].time(),
      .deletion_grace = object["metadata"]["deletionGracePeriodSeconds"].integer() * 1s,
      .ready = annotations["sandbox.tenon.sh/ready"].view() != "false",
      .run_for = parse_duration(annotations["sandbox.tenon.sh/run-for"].view()),
      .stop_after = parse_duration(annotations["sandbox.tenon.sh/stop-after"].view()).value_or(0s),
  };
  pod.meta.labels = pod.meta.annotations = {};
  return pod;
}

json::Object PodRunner::status_of(const Pod& pod, bool running) const {
  const std::string now = format_time(client_.loop().now());
  const std::string started = pod.started_at ? format_time(*pod.started_at) : now;
  const bool ready = running && pod.ready;

  json::Array conditions;
  for (const std::string_view type : {"Initialized", "ContainersReady", "Ready"}) {
    const bool holds = ready || type == "Initialized";
    conditions.push_back(json::Object{
        {"type", type}, {"status", holds ? "True" : "False"}, {"lastTransitionTime", now}});
  }
  json::Object state{{"running", json::Object{{"startedAt", started}}}};
  if (!running) {
    state = {{"terminated",
              json::Object{{"exitCode", 0}, {"reason", "Completed"}, {"finishedAt", now}}}};
  }
  json::Array containers;
  for (const auto& [name, image] : pod.containers) {
    containers.push_back(json::Object{{"name", name},
                                      {"image", image},
                                      {"imageID", ""},
                                      {"ready", ready},
                                      {"restartCount", 0},
                                      {"state", state}});
  }
  // A pod gets no address: Kubernetes would refuse one on loopback as a Service's endpoint.
  return {{"phase", running ? "Running" : "Succeeded"},
          {"startTime", started},
          {"hostIP", addresses_.at(pod.node)},
          {"conditions", std::move(conditions)},
          {"containerStatuses", std::move(containers)}};
}

Task<Result<Next>> PodRunner::reconcile(api::ObjectKey key) {
  const auto pod = pods_.find(key);
  if (!pod) co_return Next::done();
  if (!addresses_.contains(pod->node)) co_return Next::after(5s);
  const Time now = client_.loop().now();

  if (pod->meta.deleting()) {
    const Time stops_at =
        *pod->meta.deleted_at - std::max(pod->deletion_grace - pod->stop_after, 0ns);
    if (pod->stop_after > 0s && pod->phase == "Running" && now < stops_at) {
      co_return Next::after(stops_at - now);
    }
    const kube::Deletion deletion{.uid = pod->meta.uid, .grace_seconds = 0};
    const auto removed = co_await client_.remove(Pod::kind, key, deletion);
    if (!removed && !failed_with(removed, ErrorKind::not_found))
      co_return std::unexpected(removed.error());
    co_return Next::done();
  }

  const bool starting = pod->phase == "Pending";
  if (!starting) {
    if (pod->phase != "Running" || !pod->run_for || !pod->started_at) co_return Next::done();
    const Time ends_at = later(*pod->started_at, *pod->run_for);
    if (now < ends_at) co_return Next::after(ends_at - now);
  }
  kube::Patch patch{.body = {{"metadata", json::Object{{"uid", pod->meta.uid}}},
                             {"status", status_of(*pod, starting)}},
                    .subresource = "status",
                    .strategic = true};
  const auto patched = co_await pods_.patch(key, std::move(patch));
  if (!patched) co_return std::unexpected(patched.error());
  co_return Next::done();
}

}  // namespace tenon::sandbox
