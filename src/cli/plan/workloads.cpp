#include "cli/plan/workloads.hpp"

#include <algorithm>
#include <set>

#include "api/hash.hpp"
#include "base/text.hpp"
#include "cli/plan/admission.hpp"
#include "cli/plan/volumes.hpp"

namespace tenon::cli {
namespace {

// Several times what Kubernetes supports in one cluster, and well within memory.
constexpr std::size_t max_pods = 500'000;
constexpr std::string_view template_hash_label = "pod-template-hash";

std::int64_t read_count(Field field, std::int64_t fallback) {
  const std::int64_t count = field.integer(fallback);
  if (count < 0) field.reject("must not be negative");
  if (count > INT32_MAX) field.reject("is more than Kubernetes allows; lower it");
  return count;
}

std::int64_t pods_of_job(Field job) {
  const Field spec = job["spec"];
  const std::int64_t parallelism = read_count(spec["parallelism"], 1);
  const std::int64_t succeeded = read_count(job["status"]["succeeded"], 0);
  const bool finished = std::ranges::any_of(job["status"]["conditions"].items(), [](Field each) {
    const std::string_view type = each["type"].view();
    return (type == "Complete" || type == "Failed") && each["status"].view() == "True";
  });
  if (finished || spec["suspend"].boolean()) return 0;
  // Without `completions`, the first success lets the other pods finish and starts no more.
  if (!spec["completions"]) {
    return succeeded == 0 ? parallelism : read_count(job["status"]["active"], 0);
  }
  return std::clamp<std::int64_t>(read_count(spec["completions"], 1) - succeeded, 0, parallelism);
}

bool has_new_template(const Definition& workload) {
  const auto shape = [&](const Manifest* manifest) {
    return read(*manifest, [&](Field object) {
      return api::read_pod_shape(object["spec"]["template"], workload.key.ns, "");
    });
  };
  return workload.first != workload.manifest && shape(workload.first) != shape(workload.manifest);
}

// The labels that a controller adds, which `matchLabelKeys` often names. Those that differ from
// pod to pod are left out, so that replicas stay alike.
api::Labels controller_labels(const Definition& workload, const std::vector<api::PodPtr>& live) {
  const std::string& kind = workload.manifest->kind;
  const std::string revision = fmt::format("{:x}", api::hash::text(workload.title()));
  api::Labels labels;
  if (kind == "Deployment") api::put(labels, template_hash_label, revision);
  if (kind == "StatefulSet") api::put(labels, "controller-revision-hash", revision);
  if (kind == "Job" && !workload.manifest->object["spec"]["manualSelector"].boolean()) {
    for (const std::string prefix : {"", "batch.kubernetes.io/"}) {
      labels[prefix + "job-name"] = workload.key.name;
      labels[prefix + "controller-uid"] = revision;
    }
  }
  if (live.empty()) return labels;
  const api::PodPtr& newest =
      *std::ranges::max_element(live, {}, [](const auto& pod) { return pod->meta.created_at; });
  for (auto& [key, value] : labels) {
    if (const auto real = api::lookup(newest->shape->labels, key)) value = *real;
  }
  return labels;
}

// The claims that Kubernetes makes for each pod, named `prefix + pod + suffix`.
struct ClaimTemplate {
  std::string prefix;
  std::string suffix;
  Field claim;
};

std::vector<ClaimTemplate> ephemeral_claims(Field pod) {
  std::vector<ClaimTemplate> claims;
  for (const Field& volume : pod["spec"]["volumes"].items()) {
    if (const Field ephemeral = volume["ephemeral"]) {
      claims.push_back({"", '-' + volume["name"].string(), ephemeral["volumeClaimTemplate"]});
    }
  }
  return claims;
}

class Workloads {
 public:
  Workloads(const Inventory& inventory, Scenario& scenario)
      : inventory_(inventory),
        scenario_(scenario),
        admission_(inventory, scenario.notes),
        volumes_(inventory, scenario.snapshot.storage, scenario.notes) {
    for (engine::ExistingNode& node : scenario.snapshot.nodes) nodes_[node.name] = &node;
  }

  void add_all() {
    for (const auto& [key, definition] : inventory_.of("DaemonSet")) {
      read(*definition.manifest, [&](Field object) { add_daemon_set(definition, object); });
    }
    for (const auto& [key, definition] : inventory_.of("Pod")) {
      read(*definition.manifest, [&](Field object) { add_pod(definition, object); });
    }
    for (const char* const kind : {"Deployment", "ReplicaSet", "StatefulSet", "Job"}) {
      for (const auto& [key, definition] : inventory_.of(kind)) {
        read(*definition.manifest, [&](Field object) { add_workload(definition, object); });
      }
    }
    // Only now are the claims of every template known.
    for (const engine::WaitingPod& waiting : scenario_.snapshot.waiting) {
      for (const std::string& claim : waiting.pod->shape->volume_claims) {
        volumes_.require_claim({waiting.pod->meta.ns, claim});
      }
    }
  }

 private:
  void add_daemon_set(const Definition& definition, Field object) {
    api::PodShape shape = admission_.admit(object["spec"]["template"], definition.key.ns);
    shape.tolerations = api::read_daemon_set(object).shape->tolerations;
    daemons_.insert(definition.key);
    scenario_.snapshot.daemons.push_back({definition.key, shapes_.intern(std::move(shape))});
  }

  void add_pod(const Definition& definition, Field object) {
    auto pod = std::make_shared<api::Pod>(
        read_object(definition, [&](Field) { return api::read_pod(object, shapes_); }));
    if (pod->terminal()) return;
    // A pod with a uid comes from a cluster, and has been through admission.
    if (pod->meta.uid.empty() || pod->shape->ns != definition.key.ns) {
      pod->shape = shapes_.intern(admission_.admit(object, definition.key.ns));
    }
    add_claims(*pod, ephemeral_claims(object));

    if (pod->daemon()) {
      const api::ObjectKey owner{pod->meta.ns, pod->meta.owner("DaemonSet")->name};
      if (daemons_.insert(owner).second) {
        scenario_.snapshot.daemons.push_back({owner, pod->shape});
        scenario_.notes.add("No DaemonSet was given for {}: one of its pods stands in for it.",
                            owner.text());
      }
    }
    if (pod->daemon() || pod->mirror() || pod->meta.deleting()) {
      if (bound(*pod)) nodes_.at(pod->node_name)->pods.push_back(pod);
    } else if (const Definition* const workload = workload_of(pod->meta, pod->shape->labels)) {
      live_[workload].push_back(pod);
    } else {
      place(pod, definition.title());
    }
  }

  // The topmost workload in the files that an object belongs to.
  const Definition* workload_of(const api::Metadata& meta, const api::Labels& labels) const {
    for (const api::OwnerReference& owner : meta.owners) {
      if (owner.api_version != "apps/v1" && owner.api_version != "batch/v1") continue;
      const Definition* const found = inventory_.find(owner.kind, {meta.ns, owner.name});
      if (owner.kind == "Deployment" || owner.kind == "StatefulSet" || owner.kind == "Job") {
        return found;
      }
      if (owner.kind != "ReplicaSet") continue;
      if (found != nullptr) {
        const Definition* const deployment = deployment_of(*found);
        return deployment != nullptr ? deployment : found;
      }
      // `kubectl get deployments,pods` leaves out the ReplicaSets between them.
      const std::string suffix = '-' + std::string(api::value_of(labels, template_hash_label));
      if (!owner.name.ends_with(suffix)) return nullptr;
      return inventory_.find("Deployment",
                             {meta.ns, owner.name.substr(0, owner.name.size() - suffix.size())});
    }
    return nullptr;
  }

  const Definition* deployment_of(const Definition& replica_set) const {
    const api::Metadata meta = read(*replica_set.manifest, api::read_metadata);
    const api::OwnerReference* const owner = meta.owner("Deployment");
    return owner != nullptr ? inventory_.find("Deployment", {replica_set.key.ns, owner->name})
                            : nullptr;
  }

  void add_workload(const Definition& workload, Field object) {
    const std::string& kind = workload.manifest->kind;
    if (kind == "ReplicaSet" && deployment_of(workload) != nullptr) return;
    const Field spec = object["spec"].required();
    const auto wanted = static_cast<std::size_t>(kind == "Job" ? pods_of_job(object)
                                                               : read_count(spec["replicas"], 1));
    if (scenario_.owners.size() + wanted > max_pods) {
      spec[kind == "Job" ? "parallelism" : "replicas"].reject(
          fmt::format("this makes over {} pods, the most that one plan takes; lower it", max_pods));
    }

    std::vector<api::PodPtr> live = std::move(live_[&workload]);
    if (!live.empty() && has_new_template(workload)) {
      scenario_.notes.add(
          "A later definition changes the template of {}: its pods are planned anew.",
          workload.title());
      live.clear();
    }
    const std::int64_t first_ordinal = read_count(spec["ordinals"]["start"], 0);
    if (kind == "StatefulSet") {
      std::erase_if(live, [&](const api::PodPtr& pod) {
        const std::string& name = pod->meta.name;
        const std::int64_t ordinal = parse_integer(name.substr(name.rfind('-') + 1)).value_or(-1);
        return ordinal < first_ordinal || std::cmp_greater_equal(ordinal - first_ordinal, wanted);
      });
    }
    // As in scaling down, pods that have no node are the first to go.
    std::ranges::stable_partition(live, [&](const api::PodPtr& pod) { return bound(*pod); });
    live.resize(std::min(live.size(), wanted));
    for (const api::PodPtr& pod : live) place(pod, workload.title());
    create_pods(workload, live, wanted - live.size(), first_ordinal);
  }

  void create_pods(const Definition& workload, const std::vector<api::PodPtr>& live,
                   std::size_t count, std::int64_t ordinal) {
    const Field spec = workload.manifest->object["spec"];
    const Field pod_template = spec["template"];
    const api::Pod model{.meta = {.ns = workload.key.ns},
                         .shape = shapes_.intern(admission_.admit(
                             pod_template, workload.key.ns, controller_labels(workload, live))),
                         .node_name = pod_template["spec"]["nodeName"].string()};
    std::vector<ClaimTemplate> claims = ephemeral_claims(pod_template);
    for (const Field& claim : spec["volumeClaimTemplates"].items()) {
      claims.push_back({claim["metadata"]["name"].required().string() + '-', "", claim});
    }

    std::set<std::string_view> taken;
    for (const api::PodPtr& pod : live) taken.insert(pod->meta.name);
    // Only a StatefulSet's pods have names that can be known. The others must not clash with them.
    const std::string& kind = workload.manifest->kind;
    const std::string infix = kind == "StatefulSet" ? "" : lower_case(kind) + '.';
    const std::string title = workload.title();
    for (; count > 0; ++ordinal) {
      auto pod = std::make_shared<api::Pod>(model);
      pod->meta.name = fmt::format("{}-{}{}", workload.key.name, infix, ordinal);
      if (taken.contains(pod->meta.name)) continue;
      add_claims(*pod, claims);
      place(pod, title);
      --count;
    }
  }

  void add_claims(api::Pod& pod, const std::vector<ClaimTemplate>& claims) {
    if (claims.empty()) return;
    api::PodShape shape = *pod.shape;
    for (const ClaimTemplate& each : claims) {
      const std::string name = each.prefix + pod.meta.name + each.suffix;
      volumes_.create_claim({pod.meta.ns, name}, each.claim);
      if (!std::ranges::contains(shape.volume_claims, name)) shape.volume_claims.push_back(name);
    }
    pod.shape = shapes_.intern(std::move(shape));
  }

  bool bound(const api::Pod& pod) const { return nodes_.contains(pod.node_name); }

  void place(const api::PodPtr& pod, const std::string& owner) {
    if (bound(*pod)) {
      nodes_.at(pod->node_name)->pods.push_back(pod);
      return;
    }
    const api::Resources& requests = pod->shape->requests;
    if (!requests.contains(api::resource::cpu) && !requests.contains(api::resource::memory)) {
      scenario_.notes.add("No CPU or memory is requested by {}: its pods take almost no room.",
                          owner);
    }
    api::PodPtr waiting = pod;
    if (!pod->node_name.empty()) {
      scenario_.notes.add("No Node was given for {}: its pods are planned anew.", pod->node_name);
      auto unbound = std::make_shared<api::Pod>(*pod);
      unbound->node_name.clear();
      unbound->phase = api::Pod::Phase::pending;
      waiting = std::move(unbound);
    }
    scenario_.snapshot.waiting.push_back({std::move(waiting)});
    scenario_.owners.push_back(owner);
  }

  const Inventory& inventory_;
  Scenario& scenario_;
  Admission admission_;
  Volumes volumes_;
  api::PodShapes shapes_;
  std::map<std::string, engine::ExistingNode*> nodes_;
  std::set<api::ObjectKey> daemons_;
  std::map<const Definition*, std::vector<api::PodPtr>> live_;  // The pods that the files list.
};

}  // namespace

void add_workloads(const Inventory& inventory, Scenario& scenario) {
  Workloads(inventory, scenario).add_all();
}

}  // namespace tenon::cli
