#pragma once

#include <memory>

#include "aws/settings.hpp"
#include "control/cloud.hpp"
#include "control/services.hpp"
#include "runtime/http.hpp"

namespace tenon::aws {

// The cloud port on EC2. This fails only for a missing or wrong setting; trouble with AWS shows on
// each EC2NodeClass. `services` and `http` must outlive the result.
[[nodiscard]] Result<std::unique_ptr<control::Cloud>> make_provider(Settings settings,
                                                                    control::Services& services,
                                                                    HttpClient& http);

}  // namespace tenon::aws
