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
  };

  explicit Preview(Context& context);

  // Why an answer would be incomplete or stale now, if it would.
  [[nodiscard]] std::optional<Error> problem() const { return snapshots_.problem(); }
  Task<Outlook> ask(Question question);

 private:
  Task<std::map<std::string, Drift>> find_all_drift();
  [[nodiscard]] engine::disruption::Survey survey(Outlook& outlook, const Question& question) const;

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
