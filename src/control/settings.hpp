#pragma once

#include "base/time.hpp"
#include "control/gates.hpp"
#include "engine/snapshot.hpp"

namespace tenon::control {

struct Settings {
  Duration batch_idle = 1s;
  Duration batch_max = 10s;
  Duration launch_timeout = 5min;
  Duration registration_timeout = 15min;
  Duration calm_period = 2min;
  engine::Policy policy;
  std::vector<api::SpreadConstraint> default_spread;
  bool dry_run = false;
  bool steering = true;
  bool spot_to_spot = false;
  bool node_repair = false;
  Gates gates;
  bool observe_objects = true;  // Gauges for each object, and its transitions as events.
};

}  // namespace tenon::control
