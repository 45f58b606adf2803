#pragma once

#include "control/cloud.hpp"
#include "control/services.hpp"
#include "openshift/hosted/control_plane.hpp"

namespace tenon::openshift {

// Holds a hosted cluster's deletion until its instances are gone. Every replica runs it, as the
// lease is in the guest, whose API server may be the first thing to go.
class Teardown {
 public:
  Teardown(control::Services& services, Management& management, control::Cloud& cloud);

  [[nodiscard]] bool under_way() const { return since_.has_value(); }

 private:
  Task<> run();
  Task<Result<>> check();
  Task<Result<bool>> is_due(ControlPlanePtr plane);
  Task<Result<>> empty_guest();
  Task<Result<bool>> terminate_by_tag();

  control::Services& services_;
  Management& management_;
  control::Cloud& cloud_;
  std::optional<Instant> since_;
  Signal changed_;
  Scope scope_;
};

}  // namespace tenon::openshift
