#pragma once

#include <functional>
#include <memory>

#include "control/services.hpp"
#include "legacy/settings.hpp"

namespace tenon::legacy {

// Keeps a NodePool and an EC2NodeClass for each v1alpha5 Provisioner, for as long as it lives. It
// writes, so only a leader has one. It waits quietly while the cluster does not serve the old
// kinds.
class Translator {
 public:
  using MinorVersion = std::function<Task<Result<std::int64_t>>()>;

  // `services` must outlive it.
  Translator(control::Services& services, Settings settings, MinorVersion kubernetes_minor);
  ~Translator();

 private:
  class Worker;
  std::unique_ptr<Worker> worker_;
};

}  // namespace tenon::legacy
