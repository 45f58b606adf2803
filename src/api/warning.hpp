#pragma once

#include <string>

namespace tenon::api {

// Something that is accepted, but is probably not what its author meant or wants.
struct Warning {
  std::string reason;   // Of its event.
  std::string message;  // `spec.labels: ...`: the field, what Tenon makes of it, and the fix.

  bool operator==(const Warning&) const = default;
};

}  // namespace tenon::api
