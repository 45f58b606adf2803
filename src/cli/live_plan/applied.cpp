#include "cli/live_plan/applied.hpp"

#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "cli/live/words.hpp"
#include "cli/live_plan/objects.hpp"
#include "cli/plan/default_spread.hpp"
#include "cli/plan/workloads.hpp"

namespace tenon::cli {
namespace {

constexpr auto pod_makers =
    std::to_array<std::string_view>({"Deployment", "ReplicaSet", "StatefulSet", "Job", "Pod"});
// What the API server and the controllers look at when they make a pod.
constexpr auto pod_context =
    std::to_array<std::string_view>({"LimitRange", "PriorityClass", "Service", "StorageClass",
                                     "PersistentVolume", "PersistentVolumeClaim"});

// So that it reads like a stored pod. `owner` is a title such as `Deployment/default/web`.
api::PodPtr as_created(const api::Pod& planned, std::string_view owner, Time now) {
  auto pod = std::make_shared<api::Pod>(planned);
  pod->meta.uid = "new/" + pod->meta.key().text();
  pod->meta.created_at = now;
  const std::vector<std::string_view> parts = split(owner, '/');
  if (parts.front() != "Pod") {
    pod->meta.owners = {{.kind = std::string(parts.front()),
                         .name = std::string(parts.back()),
                         .controller = true}};
  }
  return pod;
}

// Has the offline planner's stand-in for the workload controllers look at the workloads of the
// files, as they were and as they are, and at their pods.
class Rollout {
 public:
  Rollout(Replay& before, const std::vector<Written>& written, Applied& applied)
      : before_(before), written_(written), applied_(applied) {}

  Result<> run(const ScenarioOptions& options) {
    Manifests manifests;
    const Result<> added = manifests.add(
        "the cluster", fmt::format(R"({{"kind":"List","items":[{}]}})", fmt::join(gather(), ",")));
    if (!added) return added;
    Notes repeats;
    const Inventory inventory(manifests, options.default_namespace, repeats);
    Scenario scenario{.notes = applied_.notes};
    for (const std::string& node : nodes_) scenario.snapshot.nodes.push_back({.name = node});
    add_workloads(inventory, scenario);
    apply_default_spread(manifests, inventory, options, scenario);

    applied_.notes = scenario.notes;
    take_new_pods(scenario);
    stop_the_rest(scenario.snapshot);
    return {};
  }

 private:
  std::vector<std::string> gather() {
    std::vector<std::string> items;
    for (const std::string_view kind : pod_context) items.append_range(applied_.capture.of(kind));
    std::set<std::string> titles;
    for (const Written& each : written_) {
      if (!std::ranges::contains(pod_makers, each.kind)) continue;
      titles.insert(each.kind + '/' + each.key.text());
      if (each.before) items.push_back(json::text(*each.before));
      items.push_back(json::text(each.object));
    }
    for (const api::PodPtr& pod : before_.view().cluster().pods.all()) {
      if (!pod->active() || !pod->unreadable.empty() || !titles.contains(owner_of(*pod))) continue;
      at_stake_[pod->meta.uid] = pod;
      if (!pod->node_name.empty()) nodes_.insert(pod->node_name);
    }
    for (const std::string& pod : applied_.capture.of("Pod")) {
      if (is_at_stake(pod)) items.push_back(pod);
    }
    return items;
  }

  bool is_at_stake(const std::string& pod) {
    return !at_stake_.empty() &&
           at_stake_.contains(document_.parse(pod).value()["metadata"]["uid"].view());
  }

  void take_new_pods(const Scenario& scenario) {
    const engine::Storage& storage = scenario.snapshot.storage;
    const auto take_claim = [&](const api::ObjectKey& key) {
      const auto& claim = applied_.new_storage.claims[key] = storage.claims.at(key);
      const auto found = storage.classes.find(claim->storage_class.value_or(""));
      if (found != storage.classes.end()) applied_.new_storage.classes.insert(*found);
    };
    for (const Written& each : written_) {
      if (each.kind == "PersistentVolumeClaim") take_claim(each.key);
    }
    for (std::size_t at = 0; at < scenario.owners.size(); ++at) {
      const api::Pod& pod = *scenario.snapshot.waiting[at].pod;
      if (!pod.meta.uid.empty()) continue;
      applied_.new_pods.push_back(as_created(pod, scenario.owners[at], before_.view().now()));
      for (const std::string& claim : pod.shape->volume_claims) take_claim({pod.meta.ns, claim});
    }
  }

  void stop_the_rest(const engine::Snapshot& snapshot) {
    for (const engine::WaitingPod& each : snapshot.waiting) at_stake_.erase(each.pod->meta.uid);
    for (const engine::ExistingNode& node : snapshot.nodes) {
      for (const api::PodPtr& pod : node.pods) at_stake_.erase(pod->meta.uid);
    }
    for (const auto& [uid, pod] : at_stake_) ++applied_.stopped[owner_of(*pod)];
    std::erase_if(applied_.capture.objects["Pod"],
                  [this](const std::string& pod) { return is_at_stake(pod); });
  }

  Replay& before_;
  const std::vector<Written>& written_;
  Applied& applied_;
  std::map<std::string, api::PodPtr, std::less<>> at_stake_;  // By UID.
  std::set<std::string> nodes_;
  Document document_;
};

}  // namespace

Result<Applied> apply_files(Replay& before, const Manifests& files,
                            const ScenarioOptions& options) try {
  // By themselves first, so that an error names its file and line.
  if (const auto alone = make_scenario(files, options); !alone)
    return std::unexpected(alone.error());
  Applied applied{.capture = before.capture()};
  const std::vector<Written> written =
      store_objects(before, files, options.default_namespace, applied);
  if (Result<> rolled = Rollout(before, written, applied).run(options); !rolled) {
    return std::unexpected(rolled.error());
  }
  return applied;
} catch (const ManifestError& error) {
  return fail(ErrorKind::invalid, "{}", error.what());
}

}  // namespace tenon::cli
