#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <unordered_map>

#include "control/fleet.hpp"
#include "kube/work_queue.hpp"

namespace tenon::control {

// Whether kube-scheduler has found no node for the pod, and no preemption is making room for it.
[[nodiscard]] bool needs_capacity(const api::Pod& pod);

// Makes a plan come true. It remembers which node each waiting pod was planned for, and tells
// kube-scheduler through `status.nominatedNodeName`, which both tries that node first and keeps
// the room from other pods. It never binds a pod; one that strays is planned again.
class Steering {
 public:
  Steering(Context& context, Fleet& fleet);

  // Called when a pod has bound elsewhere than planned, which may have taken another's room.
  void on_stray(std::function<void(const api::Pod&)> listener) { on_stray_ = std::move(listener); }

  void assign(const api::Pod& pod, const std::string& machine);
  void unassign(const api::Pod& pod);
  // Empty if it has none.
  [[nodiscard]] std::string machine_of(const api::Pod& pod) const;

  // Whether a node for these pods should be bought later. That is so if all have lost their places
  // to strays while other pods are still landing: more will lose theirs or leave room, and one
  // purchase for all of them is cheaper than several. `on_stray` then calls for a new plan.
  [[nodiscard]] bool postpone(std::span<const api::PodPtr> pods);

  // Nominates a node's pods just before it opens. It gives up after 12 seconds.
  Task<> prepare(std::string machine);
  // Clears our nominations: Karpenter would never plan for a pod that has one.
  Task<> withdraw();

 private:
  struct Assignment {
    api::ObjectKey pod;
    std::string machine;
    int nominations = 0;
    Instant rest_until;
  };

  Task<> wait_while(std::function<bool()> waiting, Instant deadline);
  void on_pod(const api::PodPtr& before, const api::PodPtr& after);
  void look_for_backlog();
  void revisit(const std::string& machine);
  void forget(const std::string& uid);
  [[nodiscard]] bool has_its_turn(const api::Pod& pod, const std::string& machine) const;
  [[nodiscard]] std::string wanted_nomination(const api::Pod& pod);
  Task<Result<kube::Next>> reconcile(api::ObjectKey key);
  Task<Result<>> nominate(api::PodPtr pod, std::string node);

  Context& context_;
  Fleet& fleet_;
  bool enabled_;
  std::unordered_map<std::string, Assignment> by_pod_uid_;
  std::map<std::string, std::set<std::string>> pod_uids_by_machine_;
  std::set<std::string> opening_;
  std::map<std::string, Instant> displaced_at_;  // By the pod's UID.
  std::optional<Instant> last_landing_;
  std::optional<Instant> backlog_counted_at_;
  Loop::Timer after_landing_;
  Instant last_arrival_;
  int nominating_ = 0;  // Nodes whose pods are not all nominated yet.
  std::function<void(const api::Pod&)> on_stray_ = [](const api::Pod&) {};
  kube::WorkQueue queue_;
};

}  // namespace tenon::control
