#pragma once

#include <memory>
#include <optional>

#include "aws/provider.hpp"
#include "cli/run/options.hpp"
#include "control/preview/dry_run.hpp"
#include "control/reconcilers.hpp"
#include "kube/fence.hpp"
#include "kube/lease.hpp"
#include "kube/meter.hpp"
#include "legacy/translator.hpp"
#include "openshift/support.hpp"

namespace tenon::cli {

// One controller: its caches, its bid for the lease and, once it leads, its reconcilers. It has
// only ports to the world, so it runs on virtual time as well. Destroying it is a crash.
class Controller {
 public:
  struct Ports {
    Loop& loop;
    Random& random;
    HttpClient& http;
  };

  [[nodiscard]] static Result<std::unique_ptr<Controller>> create(Ports ports, RunOptions options,
                                                                  kube::Config config);

  // Ends only if another process has taken the lease.
  Task<> run();
  // Stops acting and lets a standby take over. `run` must have been cancelled.
  Task<> stop();

  // Why it is not ready, if it is not. Being ready does not take leading.
  [[nodiscard]] std::optional<Error> problem() const;
  // A scrape is `metrics` and then all of `object_metrics`, which must not outlive the controller.
  [[nodiscard]] std::string metrics() const { return metrics_.render(); }
  [[nodiscard]] GaugeTableReader object_metrics() const;

 private:
  Controller(Ports ports, RunOptions options, const kube::Config& config);

  [[nodiscard]] bool may_write() const;
  Task<> await_caches();
  Task<> lead(bool stood_by);

  RunOptions options_;
  Metrics metrics_;
  kube::Meter kube_meter_;
  // The lease has a client of its own, so that no backlog of other requests can delay a renewal.
  kube::Client lease_client_;
  kube::Lease lease_;
  Instant synced_at_;  // When a scrape last found that so, or the process started.
  bool leading_ = false;
  bool stopping_ = false;
  kube::Fence kube_fence_;
  kube::Fence cloud_fence_;
  kube::Client client_;
  kube::Recorder events_;
  control::Cluster cluster_;
  control::Services services_;
  std::unique_ptr<aws::Provider> cloud_;
  std::unique_ptr<openshift::Support> openshift_;
  std::optional<control::Context> context_;
  std::optional<control::Reconcilers> reconcilers_;
  std::optional<legacy::Translator> translator_;
  std::optional<control::DryRun> dry_run_;
};

}  // namespace tenon::cli
