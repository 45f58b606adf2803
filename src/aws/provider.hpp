#pragma once

#include <memory>

#include "aws/settings.hpp"
#include "control/cloud.hpp"
#include "control/services.hpp"
#include "runtime/http.hpp"

namespace tenon::aws {

// The cloud port on EC2.
class Provider : public control::Cloud {
 public:
  // 34 for Kubernetes 1.34, as it counts for the choice of images.
  virtual Task<Result<std::int64_t>> kubernetes_minor() = 0;
};

// This fails only for a missing or wrong setting; trouble with AWS shows on
// each EC2NodeClass. `services` and `http` must outlive the result.
[[nodiscard]] Result<std::unique_ptr<Provider>> make_provider(Settings settings,
                                                              control::Services& services,
                                                              HttpClient& http);

}  // namespace tenon::aws
