#include <algorithm>

#include <fmt/ranges.h>

#include "cli/explain/explanation.hpp"
#include "cli/explain/progress.hpp"
#include "cli/live/words.hpp"
#include "engine/advice/diagnosis.hpp"
#include "engine/model/admission.hpp"

namespace tenon::cli {
namespace {

constexpr std::string_view pending = "is pending";
// The controller repeats an event every five minutes for as long as it is true.
constexpr Duration event_lifetime = 6min;
// Many times what batching and planning take.
constexpr Duration overdue_after = 1min;

// What the controller has no use for, and so does not keep.
struct SchedulerSide {
  std::string scheduler;
  std::vector<std::string> gates;
  std::string message;
};

SchedulerSide read_scheduler_side(Field pod) {
  SchedulerSide side{.scheduler = pod["spec"]["schedulerName"].string("default-scheduler"),
                     .gates = pod["spec"]["schedulingGates"].each(
                         [](Field gate) { return gate["name"].string(); })};
  for (const Field& condition : pod["status"]["conditions"].items()) {
    if (condition["type"].view() == "PodScheduled") side.message = condition["message"].string();
  }
  return side;
}

// The controller's latest reason for giving the pod no node, or empty.
std::string controller_message(const Capture& capture, const api::Pod& pod) {
  std::pair<Time, std::string> latest{capture.taken_at - event_lifetime, ""};
  const auto consider = [&](Field event) {
    const Time at = event["lastTimestamp"].time().value_or(Time{});
    if (event["involvedObject"]["uid"].view() != pod.meta.uid || at < latest.first) return;
    const std::string_view text = event["message"].view();
    constexpr std::string_view lead_in = "Failed to schedule pod: ";
    latest = {at, std::string(text.substr(text.starts_with(lead_in) ? lead_in.size() : 0))};
  };
  for (const std::string& event : capture.of("Event")) {
    if (event.contains(pod.meta.uid)) std::ignore = read_json(event, consider);
  }
  return latest.second;
}

std::unexpected<Error> no_such_pod(const control::Cluster& cluster, const api::ObjectKey& key) {
  for (const api::PodPtr& pod : cluster.pods.all()) {
    if (pod->meta.name != key.name) continue;
    return fail(ErrorKind::not_found, "there is no pod {:?} in namespace {}; try -n {}", key.name,
                key.ns, pod->meta.ns);
  }
  return fail(ErrorKind::not_found,
              "there is no pod {:?} in namespace {}; `kubectl get pods` lists them", key.name,
              key.ns);
}

class PodExplainer {
 public:
  PodExplainer(Replay& replay, api::PodPtr pod)
      : replay_(replay),
        view_(replay.view()),
        pod_(std::move(pod)),
        side_(read_json(*replay.capture().find(api::Pod::kind.name, pod_->meta.key()),
                        read_scheduler_side)
                  .value_or(SchedulerSide{})),
        answer_{.kind = "Pod", .key = pod_->meta.key()} {}

  Explanation run() && {
    answer_.details["requests"] = api::to_json(pod_->shape->requests);
    if (!is_settled() && !is_not_ours_to_place()) plan_for_it();
    if (pod_->node_name.empty() && !side_.message.empty()) {
      answer_.add_section("The scheduler says").lines = {side_.message};
      answer_.details["schedulerMessage"] = side_.message;
    }
    return std::move(answer_);
  }

 private:
  bool is_settled() {
    const std::string& node = pod_->node_name;
    if (!node.empty()) answer_.details["node"] = node;
    if (pod_->terminal()) {
      answer_.conclude("has finished", "Finished", "it needs no node");
    } else if (pod_->meta.deleting()) {
      answer_.conclude("is being deleted", "Terminating", "it needs no node");
    } else if (node.empty()) {
      return false;
    } else if (pod_->phase == api::Pod::Phase::pending) {
      answer_.conclude(pending, "Scheduled",
                       fmt::format("it has node {}, so what holds it up is there: an image, a "
                                   "volume or an init container; `kubectl describe pod` says which",
                                   node));
    } else {
      answer_.conclude("is running", "Scheduled",
                       fmt::format("it is on node {0}; `tenon explain node/{0}` says more", node));
    }
    return true;
  }

  bool is_not_ours_to_place() {
    if (!pod_->unreadable.empty()) {
      answer_.conclude(pending, "Unreadable", "its spec cannot be read: " + pod_->unreadable);
    } else if (!side_.gates.empty()) {
      answer_.conclude(pending, "SchedulingGates",
                       fmt::format("nothing schedules it until its schedulingGates are removed: {}",
                                   fmt::join(side_.gates, ", ")));
    } else if (pod_->daemon() || pod_->mirror()) {
      answer_.conclude(pending, "DaemonSet",
                       "it belongs on one node that exists, so no node is launched for it; lower "
                       "its requests, or give it a priority that lets it preempt");
    } else if (!pod_->unschedulable) {
      answer_.conclude(pending, "NotTried",
                       fmt::format("Tenon launches nodes only for pods that their scheduler has "
                                   "found no place for, and {} has not tried this one in {}; check "
                                   "that it is running",
                                   side_.scheduler, waited()));
    } else if (!control::needs_capacity(*pod_)) {
      answer_.conclude(pending, "Preempting",
                       fmt::format("the scheduler is evicting pods of lower priority from node {} "
                                   "to make room for it",
                                   pod_->nominated_node));
    } else {
      return false;
    }
    return true;
  }

  [[nodiscard]] std::string waited() const {
    return rough_duration(view_.now() - pod_->meta.created_at);
  }

  void plan_for_it() {
    situation_ = replay_.run(view_.preview().situation());
    const engine::Snapshot& snapshot = situation_.snapshot;
    const auto is_it = [&](engine::PodIndex index) {
      return snapshot.waiting[index].pod->meta.key() == pod_->meta.key();
    };
    // Whether a pod has a place seldom depends on how hard the planner tries to save.
    plan_ = engine::make_plan(snapshot, {.effort = snapshot.waiting.size() > 1000 ? 0.0 : 1.0});
    for (const auto& [pod, node] : plan_.placements) {
      if (is_it(pod)) return has_place(situation_.machines[node]);
    }
    for (const engine::NewNode& node : plan_.new_nodes) {
      if (std::ranges::any_of(node.pods, is_it)) return gets_node(node);
    }
    for (const engine::LeftOver& left : plan_.left_over) {
      const auto found = std::ranges::find_if(left.pods, is_it);
      if (found != left.pods.end() && !is_refused()) return is_left_over(*found, left);
    }
  }

  void has_place(const control::Machine& machine) {
    const NodeFacts node = view_.facts_of(machine);
    answer_.details["plannedNode"] = node.to_json();
    if (machine.initialized()) {
      answer_.conclude(pending, "HasRoom",
                       fmt::format("node {} has room for it, so Tenon launches nothing; the "
                                   "scheduler should place it when it next tries",
                                   node.name));
    } else {
      answer_.conclude(pending, "NodeStarting",
                       fmt::format("its node is on the way, {}. {}", node.offering(),
                                   describe_start(*machine.claim, view_.now())));
    }
  }

  void gets_node(const engine::NewNode& planned) {
    const api::NodePool& pool = *situation_.snapshot.pools[planned.pool].pool;
    const NodeFacts node = NodeFacts::of(planned, pool);
    answer_.details["plannedNode"] = node.to_json();
    const std::string launch =
        fmt::format("NodePool {} can launch {} for it, at {} an hour", node.pool, node.offering(),
                    hourly(*node.price_micros, node.estimated));

    // These two are known only to the controller, which has tried.
    const std::string said = controller_message(replay_.capture(), *pod_);
    const api::Condition* const joining =
        find_condition(pool.conditions, api::condition::registration_healthy);
    if (joining != nullptr && joining->status == api::Status::no) {
      answer_.conclude(pending, "NodesNotJoining",
                       fmt::format("{}, but its last nodes failed: {}", launch, joining->message));
    } else if (said.contains("sold out") || said.contains("is on offer")) {
      answer_.conclude(pending, "SoldOut", said);
      answer_.add_section("Smallest change").lines = {fmt::format(
          "Allow more instance types, zones or capacity types in NodePool {}. Tenon tries EC2 "
          "again every three minutes.",
          node.pool)};
    } else if (view_.now() < pod_->meta.created_at + overdue_after) {
      answer_.conclude(pending, "Launchable", launch);
    } else {
      answer_.conclude(pending, "Launchable",
                       fmt::format("{}. It has waited {}: if no NodeClaim appears, check the "
                                   "controller with `tenon doctor`",
                                   launch, waited()));
      if (!said.empty())
        answer_.add_section("The controller last said").lines = {as_sentence(said)};
    }
  }

  // Such a pod fails before any pool is looked at.
  bool is_refused() {
    if (const auto refusal = engine::refusal_of(*pod_->shape, /*pending=*/true)) {
      answer_.conclude(pending, refusal->silent ? "AvoidsNodePools" : "Unsupported",
                       refusal->reason);
      return true;
    }
    const auto volumes = engine::volume_needs(*pod_->shape, situation_.snapshot.storage);
    if (!volumes) answer_.conclude(pending, "VolumeClaim", volumes.error().message);
    return !volumes;
  }

  // Why the pool launches nothing now, or empty if it does.
  [[nodiscard]] std::string idleness_of(const api::NodePool& pool) const {
    const std::string subject = fmt::format("NodePool {} ", pool.meta.name);
    for (const std::string& why : situation_.idle_pools) {
      if (why.starts_with(subject)) return why;
    }
    return {};
  }

  // Idle pools are tried as if they were ready, to see whether readiness is all that is missing.
  [[nodiscard]] std::vector<engine::Pool> all_pools() const {
    std::vector<engine::Pool> pools = situation_.snapshot.pools;
    control::UsageByPool usage = usage_by_pool(situation_.machines);
    for (const api::PoolPtr& pool : view_.cluster().pools.all()) {
      if (idleness_of(*pool).empty()) continue;
      auto catalog = view_.context().catalog_of(*pool);
      pools.push_back(
          {pool, catalog ? *catalog : view_.cloud().default_catalog(), usage[pool->meta.name]});
    }
    return pools;
  }

  void is_left_over(engine::PodIndex index, const engine::LeftOver& left) {
    const std::vector<engine::Pool> pools = all_pools();
    if (pools.empty()) {
      const std::vector<std::string>& unreadable = situation_.idle_pools;
      return answer_.conclude(pending, "NoNodePool",
                              unreadable.empty() ? "no node has room for it, and there is no "
                                                   "NodePool to launch one; create one"
                                                 : unreadable.front());
    }
    const auto all = engine::advice::diagnose(situation_.snapshot, plan_, index, pools);
    const auto [cause, reason] = verdict_of(all.front());
    answer_.conclude(pending, cause, reason.empty() ? left.reason : reason);
    add_remedies(all.front());

    json::Array listed;
    auto& table = answer_.add_section("Pool by pool").table;
    table = {{"NODEPOOL", "WEIGHT", "WHY NOT"}};
    for (const engine::advice::Diagnosis& each : all) {
      const std::string why = verdict_of(each).second;
      table.push_back({each.pool->meta.name, fmt::to_string(each.pool->weight),
                       why.empty() ? "it could take this pod alone" : why});
      listed.push_back(json::Object{{"name", each.pool->meta.name}, {"reason", why}});
    }
    answer_.details["nodePools"] = std::move(listed);
  }

  [[nodiscard]] std::pair<std::string, std::string> verdict_of(
      const engine::advice::Diagnosis& diagnosis) const {
    const std::string idleness = idleness_of(*diagnosis.pool);
    if (diagnosis.reason.empty() && !idleness.empty()) {
      return {diagnosis.pool->replicas ? "StaticPool" : "NodePoolNotReady", idleness};
    }
    return {
        std::string(diagnosis.rule ? name_of(*diagnosis.rule) : "NoFit"),
        idleness.empty() ? diagnosis.reason : fmt::format("{}; {}", diagnosis.reason, idleness)};
  }

  void add_remedies(const engine::advice::Diagnosis& nearest) {
    const api::NodePool& pool = *nearest.pool;
    std::vector<std::string>& lines = answer_.add_section("Smallest change").lines;
    json::Array listed;
    for (engine::advice::Remedy remedy : nearest.remedies) {
      if (!idleness_of(pool).empty()) {
        remedy.steps.push_back(fmt::format(
            "{} NodePool {}", pool.replicas ? "raise the replicas of" : "mend what holds up",
            pool.meta.name));
      }
      if (remedy.steps.empty()) continue;
      const NodeFacts node = NodeFacts::of(remedy.node, pool);
      lines.push_back(as_sentence(
          fmt::format("{}{}", listed.empty() ? "" : "or ", fmt::join(remedy.steps, ", and "))));
      lines.push_back(fmt::format("  It would then get {} from NodePool {}, at {} an hour.",
                                  node.offering(), node.pool,
                                  hourly(*node.price_micros, node.estimated)));
      listed.push_back(
          json::Object{{"steps", json::Array(remedy.steps.begin(), remedy.steps.end())},
                       {"node", node.to_json()}});
    }
    answer_.details["changes"] = std::move(listed);
  }

  Replay& replay_;
  View& view_;
  api::PodPtr pod_;
  SchedulerSide side_;
  Explanation answer_;
  control::Situation situation_;
  engine::Plan plan_;
};

}  // namespace

Result<Explanation> explain_pod(Replay& replay, const api::ObjectKey& key) {
  const control::Cluster& cluster = replay.view().cluster();
  if (api::PodPtr pod = cluster.pods.find(key)) return PodExplainer(replay, std::move(pod)).run();
  const auto broken = cluster.pods.unreadable().find(key);
  if (broken == cluster.pods.unreadable().end()) return no_such_pod(cluster, key);
  return fail(ErrorKind::invalid, "pod {} cannot be read: {}", key.text(), broken->second);
}

}  // namespace tenon::cli
