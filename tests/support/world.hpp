#pragma once

#include <memory>
#include <string>

#include "control/settings.hpp"
#include "tests/support/model_cloud.hpp"
#include "tests/support/model_cluster.hpp"

namespace tenon::testing {

// The real reconcilers on virtual time, between a model cluster and a model cloud.
class World : public ModelCluster {
 public:
  World();
  ~World();

  // Starts a controller with `settings`, in place of any that runs.
  void start();
  // Stops it dead, in the middle of whatever it does.
  void crash();
  [[nodiscard]] std::string metrics() const;

  ModelCloud cloud{loop, api};
  control::Settings settings;

 private:
  struct Controller;

  std::uint64_t starts_ = 0;
  std::unique_ptr<Controller> controller_;
};

}  // namespace tenon::testing
