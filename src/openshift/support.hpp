#pragma once

#include <memory>

#include "aws/provider.hpp"
#include "openshift/settings.hpp"

namespace tenon::openshift {

// All that Tenon does for OpenShift. On any other cluster it asks one question, and rests.
class Support {
 public:
  virtual ~Support() = default;

  // What cannot wait for the guest's caches and lease: a hosted cluster's CRDs and its teardown.
  virtual void start() = 0;
  // Starts the reconcilers, once this process leads and all caches are loaded.
  virtual void lead() = 0;
  // Whether the hosted cluster is being deleted, so that instances must go with or without a lease.
  [[nodiscard]] virtual bool tearing_down() const = 0;
};

// Writes through `http` need no lease. All of the arguments must outlive the result.
[[nodiscard]] Result<std::unique_ptr<Support>> make_support(Settings settings,
                                                            control::Services& services,
                                                            aws::Provider& provider,
                                                            HttpClient& http);

}  // namespace tenon::openshift
