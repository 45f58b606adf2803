#pragma once

#include <memory>

#include "aws/settings.hpp"
#include "control/cloud.hpp"
#include "control/services.hpp"
#include "runtime/http.hpp"

namespace tenon::aws {

struct Instance;

// The cloud port on EC2.
class Provider : public control::Cloud {
 public:
  // Asks EC2.
  virtual Task<Result<Instance>> describe(std::string provider_id) = 0;
  // Whether it is tagged as one that was launched for this cluster.
  [[nodiscard]] virtual bool owns(const Instance& instance) const = 0;
  // A sentence to add whenever a class has this condition false because it found nothing.
  virtual void advise(std::string_view condition, std::string_view advice) = 0;
  // 34 for Kubernetes 1.34, as it counts for the choice of images.
  virtual Task<Result<std::int64_t>> kubernetes_minor() = 0;
};

// This fails only for a missing or wrong setting; trouble with AWS shows on
// each EC2NodeClass. `services` and `http` must outlive the result.
[[nodiscard]] Result<std::unique_ptr<Provider>> make_provider(Settings settings,
                                                              control::Services& services,
                                                              HttpClient& http);

}  // namespace tenon::aws
