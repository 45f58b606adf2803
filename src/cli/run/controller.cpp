#include "cli/run/controller.hpp"

#include "aws/provider.hpp"
#include "aws/takeover/read_only.hpp"
#include "base/file.hpp"
#include "cli/version.hpp"

namespace tenon::cli {
namespace {

constexpr Metric state_synced{"karpenter_cluster_state_synced",
                              "1 while the controller's picture of the cluster is current."};
constexpr Metric unsynced_time{"karpenter_cluster_state_unsynced_time_seconds",
                               "How long that picture has not been current."};
constexpr Metric build_info{"karpenter_build_info", "1, with Tenon's version as a label."};
constexpr Metric leader{"leader_election_master_status", "1 while this process holds the lease."};

kube::Lease::Options lease_options(const RunOptions& options, const kube::Config& config,
                                   Random& random) {
  return {.key = {options.lease_namespace.empty() ? config.ns : options.lease_namespace,
                  options.lease_name},
          .identity =
              fmt::format("{}_{}", environment("HOSTNAME").value_or("tenon"), random.suffix(12))};
}

}  // namespace

Controller::Controller(Ports ports, RunOptions options, const kube::Config& config)
    : options_(std::move(options)),
      kube_meter_(ports.http, ports.loop, metrics_),
      lease_client_(ports.loop, kube_meter_, config),
      lease_(lease_client_, lease_options(options_, config, ports.random)),
      synced_at_(ports.loop.steady()),
      kube_fence_(kube_meter_, [this] { return !may_write(); }),
      cloud_fence_(
          ports.http, [this] { return stopping_ || !(may_write() || openshift_->tearing_down()); },
          aws::only_reads),
      client_(ports.loop, kube_fence_, config, options_.kube_limit),
      events_(client_),
      cluster_(client_),
      services_{ports.loop, ports.random, metrics_, client_, events_, cluster_} {
  metrics_.on_scrape([this](const Metrics::SetGauge& set) {
    const bool synced = !problem();
    if (synced) synced_at_ = services_.loop.steady();
    set(state_synced, {}, synced ? 1 : 0);
    set(unsynced_time, {}, synced ? 0 : seconds(services_.loop.steady() - synced_at_));
    set(build_info, {{"version", std::string(version())}, {"goarch", std::string(architecture())}},
        1);
    set(leader, {{"name", options_.lease_name}}, may_write() ? 1 : 0);
  });
}

Result<std::unique_ptr<Controller>> Controller::create(Ports ports, RunOptions options,
                                                       kube::Config config) {
  std::unique_ptr<Controller> self(new Controller(ports, std::move(options), config));
  auto cloud = aws::make_provider(self->options_.aws, self->services_, self->cloud_fence_);
  if (!cloud) return std::unexpected(cloud.error());
  auto openshift =
      openshift::make_support(self->options_.openshift, self->services_, **cloud, ports.http);
  if (!openshift) return std::unexpected(openshift.error());
  self->openshift_ = std::move(*openshift);
  self->cloud_ = std::move(*cloud);
  self->context_.emplace(control::Context{self->services_, *self->cloud_, self->options_.control});
  return self;
}

GaugeTableReader Controller::object_metrics() const {
  return GaugeTableReader(reconcilers_ ? reconcilers_->gauge_tables() : std::vector<GaugeTable>());
}

bool Controller::may_write() const {
  return leading_ && (options_.disable_leader_election || lease_.held());
}

std::optional<Error> Controller::problem() const {
  return cluster_.problem().or_else([this] { return cloud_->problem(); });
}

Task<> Controller::await_caches() {
  for (int checks = 1; problem(); ++checks) {
    co_await sleep(services_.loop, Backoff{.first = 20ms, .longest = 500ms}.after(checks));
  }
}

Task<> Controller::run() {
  cluster_.start(options_.control.gates);
  cloud_->start();
  if (!options_.control.dry_run) openshift_->start();
  // A process that cannot see the cluster must not keep the lease from one that can.
  co_await await_caches();
  Signal never(services_.loop);
  if (options_.control.dry_run) {
    log::info("watching without writing", {{"nodes", cluster_.nodes.size()}});
    dry_run_.emplace(*context_);
    co_await never.wait();
  }
  const Instant synced_at = services_.loop.steady();
  if (!options_.disable_leader_election) co_await lease_.acquire();
  leading_ = true;
  Scope beside(services_.loop);
  beside.spawn(lead(/*stood_by=*/services_.loop.steady() > synced_at + 1s));
  if (options_.disable_leader_election) co_await never.wait();
  co_await lease_.hold();
}

Task<> Controller::lead(bool stood_by) {
  // The last leader's final writes may not have reached our watches.
  for (int failures = 1; stood_by; ++failures) {
    if (co_await cluster_.claims.catch_up() && co_await cluster_.nodes.catch_up()) break;
    co_await sleep(services_.loop, Backoff{.first = 100ms, .longest = 5s}.after(failures));
  }
  log::info("leading", {{"nodes", cluster_.nodes.size()}, {"pods", cluster_.pods.size()}});
  reconcilers_.emplace(*context_);
  openshift_->lead();
  if (!options_.disable_provisioners) {
    options_.legacy.cluster_name = options_.aws.cluster_name;
    translator_.emplace(services_, options_.legacy, [this] { return cloud_->kubernetes_minor(); });
  }
}

Task<> Controller::stop() {
  stopping_ = true;
  if (reconcilers_) co_await reconcilers_->hand_over();
  leading_ = false;
  if (const Result<> released = co_await lease_.release(); !released) {
    log::error("cannot release the leader lease", released.error());
  }
}

}  // namespace tenon::cli
