#pragma once

#include "sandbox/aws/simulator.hpp"

namespace tenon::sandbox {

inline constexpr std::string_view steering_path = "/sandbox/";

// Serves the commands that look into and disturb a running simulator. Each is a path below
// `steering_path` that takes and gives JSON; a refusal is plain text.
[[nodiscard]] HttpResponse steer(Simulator& simulator, const HttpRequest& request);

}  // namespace tenon::sandbox
