#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "control/buffers/buffers.hpp"
#include "control/disruption/eligibility.hpp"
#include "control/pools/overlay_status.hpp"
#include "control/provision/snapshots.hpp"

namespace tenon::control {

// What Tenon would do with a cluster, up to the point of rest.
struct Outlook {
  Situation situation;
  engine::Plan plan;                            // For the pods that wait.
  std::vector<engine::disruption::Move> moves;  // Those of empty nodes too.
  // These three go by a machine's name.
  std::map<std::string, Drift> drifted;
  std::map<std::string, Obstacle> stays;
  std::map<std::string, api::PriceMicros> prices;
  std::vector<api::PriceMicros> wastes;  // In the order of `situation.machines`.

  // Dollars an hour: of the nodes that there are, and of those that there would be.
  api::PriceMicros cost_micros = 0;
  api::PriceMicros projected_micros = 0;
  api::PriceMicros lower_bound_micros = 0;  // For the pods that run on our nodes.

  // The machines that a move removes.
  [[nodiscard]] std::vector<Machine> machines_of(const engine::disruption::Move& move) const;
};

// What stands between one node and its removal.
struct Examination {
  std::optional<Drift> drift;
  std::vector<Obstacle> obstacles;    // The first is the one that the controller would name.
  std::vector<api::PodPtr> arrivals;  // Waiting pods that it has room for.
  // With none of those in the way: how it would go by itself, or else why it would not.
  std::optional<engine::disruption::Move> move;
  std::string needed;
  bool must_queue = false;  // Other nodes are using up its pool's budgets.
  api::PriceMicros waste_micros = 0;
};

// Asks the controller's own rules and engine what they would do, and does nothing. It needs a
// context with `Settings::dry_run`.
class Preview {
 public:
  struct Question {
    // Looks past `consolidateAfter`, which puts a move off but does not prevent it.
    bool patient = true;
    // Plans afresh for the pods whose nodes another autoscaler has only begun to launch.
    bool without_launches = false;
    bool search = true;  // Else only empty nodes go.
    bool bound = true;   // Else `lower_bound_micros` is left at 0.
    // Looks past the landing of the waiting pods, until which their nodes cannot go.
    bool landed = false;

    // What a change to the cluster would bring, beyond its objects.
    std::vector<api::PodPtr> new_pods;
    engine::Storage new_storage;
    std::map<std::string, Drift> new_drift;
  };

  explicit Preview(Context& context);

  // Why an answer would be incomplete or stale now, if it would.
  [[nodiscard]] std::optional<Error> problem() const { return snapshots_.problem(); }
  Task<Outlook> ask(Question question);

  Task<Situation> situation();
  // For an initialised node of ours. `situation` must outlive the task.
  Task<Examination> examine(const Situation& situation, engine::NodeIndex node);

 private:
  Task<std::map<std::string, Drift>> find_all_drift();
  [[nodiscard]] engine::disruption::Survey survey(Outlook& outlook, const Question& question) const;
  [[nodiscard]] std::vector<Obstacle> obstacles_to(const Machine& machine,
                                                   api::DisruptionReason reason,
                                                   const Allowances& allowances) const;

  Context& context_;
  OverlayStatus overlay_status_{context_};
  Fleet fleet_{context_};
  Buffers buffers_{context_, fleet_};
  PoolHealth health_;
  Steering steering_{context_, fleet_};
  Snapshots snapshots_{context_, fleet_, health_, steering_};
  History history_{context_};
};

}  // namespace tenon::control
