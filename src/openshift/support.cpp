#include "openshift/support.hpp"

#include "openshift/certificates/approver.hpp"
#include "openshift/classes/class_controller.hpp"
#include "openshift/classes/machine_sets.hpp"
#include "openshift/classes/protection.hpp"
#include "openshift/hosted/boot_secrets.hpp"
#include "openshift/hosted/installer.hpp"
#include "openshift/hosted/publisher.hpp"
#include "openshift/hosted/teardown.hpp"
#include "runtime/log.hpp"

namespace tenon::openshift {
namespace {

// From inside a hosted cluster, neither MachineSets nor the platform's secrets can be seen.
class NoSource final : public Source {
 public:
  std::optional<Error> problem() const override { return std::nullopt; }
  std::optional<json::Object> default_spec() const override { return std::nullopt; }
  Task<Result<Supply>> supply(ClassPtr /*node_class*/, std::string /*secret_in_use*/) override {
    const Error none{ErrorKind::invalid,
                     "The boot data of a hosted cluster cannot be seen from inside it. Write an "
                     "EC2NodeClass, or run Tenon beside the control plane",
                     "BootDataNotFound"};
    co_return Supply{.boot = std::unexpected(none)};
  }
};

// Repeats a step until it succeeds, and logs each new kind of failure.
template <class Step>
auto insist(Loop& loop, std::string_view complaint, Step step) -> std::invoke_result_t<Step&> {
  std::string last_problem;
  for (int failures = 1;; ++failures) {
    auto outcome = co_await step();
    if (outcome) co_return outcome;
    if (std::exchange(last_problem, outcome.error().message) != outcome.error().message) {
      log::error(complaint, outcome.error());
    }
    co_await sleep(loop, Backoff{.first = 500ms, .longest = 30s}.after(failures));
  }
}

class Reconcilers final : public Support {
 public:
  Reconcilers(Settings settings, control::Services& services, aws::Provider& provider,
              HttpClient& http, std::optional<kube::Config> management)
      : settings_(std::move(settings)), services_(services), provider_(provider), http_(http) {
    if (!management) return;
    management_.emplace(services.loop, http, std::move(*management),
                        settings_.control_plane_namespace);
  }

  void start() override {
    if (!management_) return;
    teardown_.emplace(services_, *management_, provider_);
    management_->control_planes.start();
    scope_.spawn(install());
  }
  void lead() override { scope_.spawn(find_and_serve()); }
  bool tearing_down() const override { return teardown_ && teardown_->under_way(); }

 private:
  Task<> install() {
    kube::Client guest(services_.loop, http_, services_.kube.config());
    const auto step = [&guest] { return install_into(guest); };
    std::ignore = co_await insist(services_.loop, "cannot install the CRDs in the guest", step);
  }

  Task<> find_and_serve() {
    const auto step = [this] {
      return management_ ? ask_control_plane(management_->client, management_->ns)
                         : ask_cluster(services_.kube);
    };
    serve(*co_await insist(services_.loop, "cannot tell what kind of cluster this is", step));
  }

  void serve(const Platform& platform) {
    if (platform.topology == Topology::none) return;
    log::info("found openshift",
              {{"topology", name_of(platform.topology)}, {"infrastructure", platform.name}});
    if (platform.topology == Topology::operated) return;

    if (!settings_.disable_approval)
      approver_.emplace(services_, provider_, settings_.node_domains);
    if (management_) {
      source_ = std::make_unique<BootSecretSource>(*management_);
      publisher_.emplace(services_, *management_, classes_);
    } else if (platform.topology == Topology::standalone) {
      source_ = std::make_unique<MachineSetSource>(services_.kube, provider_, platform.name);
    } else {
      source_ = std::make_unique<NoSource>();
    }
    if (platform.topology != Topology::guest)
      protection_.emplace(services_, management_.has_value());
    class_controller_.emplace(services_, classes_, *source_);
    classes_.start();
  }

  Settings settings_;
  control::Services& services_;
  aws::Provider& provider_;
  HttpClient& http_;

  // Each uses only those above it.
  std::optional<Management> management_;
  std::optional<Teardown> teardown_;
  kube::Informer<NodeClass> classes_{services_.kube, read_node_class};
  std::unique_ptr<Source> source_;
  std::optional<Approver> approver_;
  std::optional<Publisher> publisher_;
  std::optional<Protection> protection_;
  std::optional<ClassController> class_controller_;
  Scope scope_{services_.loop};
};

}  // namespace

Result<std::unique_ptr<Support>> make_support(Settings settings, control::Services& services,
                                              aws::Provider& provider, HttpClient& http) {
  auto management = management_config(settings);
  if (!management) return std::unexpected(management.error());
  return std::make_unique<Reconcilers>(std::move(settings), services, provider, http,
                                       std::move(*management));
}

}  // namespace tenon::openshift
