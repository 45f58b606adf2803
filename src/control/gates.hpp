#pragma once

namespace tenon::control {

// The feature gates that bring reconcilers of their own.
struct Gates {
  bool static_capacity = false;
  bool node_overlay = false;
  bool capacity_buffer = false;
};

}  // namespace tenon::control
