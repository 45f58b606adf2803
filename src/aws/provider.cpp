#include "aws/provider.hpp"

#include <array>

#include "aws/advice/pool_adviser.hpp"
#include "aws/class_controller.hpp"
#include "aws/drift.hpp"
#include "aws/interruptions.hpp"
#include "aws/keys.hpp"
#include "aws/launcher.hpp"
#include "aws/observed_sizes.hpp"
#include "aws/reservations.hpp"
#include "aws/starts.hpp"
#include "aws/tagger.hpp"
#include "aws/zonal_shift.hpp"
#include "base/file.hpp"

namespace tenon::aws {
namespace {

using api::Status;

// The kubelet's own condition, and those of EKS's node monitoring agent.
constexpr auto repairs = std::to_array<control::RepairPolicy>({
    {"Ready", Status::no, 30min},
    {"Ready", Status::unknown, 30min},
    {"AcceleratedHardwareReady", Status::no, 10min},
    {"StorageReady", Status::no, 30min},
    {"NetworkingReady", Status::no, 30min},
    {"KernelReady", Status::no, 30min},
    {"ContainerRuntimeReady", Status::no, 30min},
});

class Ec2Provider final : public Provider {
 public:
  Ec2Provider(Settings settings, control::Services& services, HttpClient& http, std::string region,
              Transport transport)
      : context_(services, std::move(settings), http, std::move(region), std::move(transport)) {}

  void start() override {
    context_.classes.start();
    catalogs_.inventory().start();
    standing_by_.emplace(context_.loop);
    standing_by_->spawn(
        repeat(context_.loop, "nodeclass.observe", 1s, [this] { return resolver_.observe_all(); }));
  }
  std::optional<Error> problem() const override {
    // Until the first answer, good or bad, every pool would seem to have no types.
    const std::optional<Error> types = catalogs_.inventory().problem();
    return types && types->code == "Loading" ? types : context_.classes.problem();
  }
  void lead() override {
    standing_by_.reset();
    launcher_.start();
    templates_.start();
    profiles_.start();
    classes_.start();
    sizes_.start();
    tagger_.start();
    adviser_.start();
    interruptions_.start();
    zonal_shift_.start();
    scope_.spawn(repeat(context_.loop, "instances.starting", 10s,
                        [this] { return check_starts(context_, instances_); }));
    if (!context_.settings.reserved_capacity) return;
    scope_.spawn(repeat(context_.loop, "capacityreservations", 1min,
                        [this] { return review_reserved_claims(context_, instances_); }));
  }

  bool serves(const api::NodeClassRef& ref) const override { return is_ec2_class(ref); }
  std::string_view node_class_label() const override { return label::node_class; }
  std::vector<control::NodeClass> node_classes() const override {
    std::vector<control::NodeClass> all;
    for (const ClassPtr& each : context_.classes.all()) {
      all.push_back({each->meta, each->status.conditions});
    }
    return all;
  }
  Result<CatalogPtr> catalog(const api::NodeClassRef& ref) override {
    if (const ClassPtr found = context_.classes.named(ref.name)) return catalogs_.of(found);
    const auto& unreadable = context_.classes.unreadable();
    if (const auto found = unreadable.find({{}, ref.name}); found != unreadable.end()) {
      return fail(ErrorKind::invalid, "EC2NodeClass {} cannot be read: {}", ref.name,
                  found->second);
    }
    return fail(ErrorKind::not_found, "there is no EC2NodeClass {}", ref.name);
  }
  void on_change(std::function<void()> listener) override {
    catalogs_.on_change(std::move(listener));
  }

  Task<Result<control::Launched>> launch(api::ClaimPtr claim) override {
    return launcher_.launch(std::move(claim));
  }
  control::Prognosis prognosis(const api::NodeClaim& claim) const override {
    return prognosis_for(context_, instances_, claim);
  }

  Task<Result<Instance>> describe(std::string provider_id) override {
    return instances_.read(std::move(provider_id));
  }
  bool owns(const Instance& instance) const override { return instances_.is_ours(instance); }
  void advise(std::string_view condition, std::string_view advice) override {
    api::put(context_.advice, condition, advice);
  }

  Task<Result<control::Termination>> terminate(std::string provider_id) override {
    return instances_.terminate(std::move(provider_id));
  }
  Task<Result<bool>> exists(std::string provider_id) override {
    co_return (co_await instances_.read(provider_id)).transform([](const Instance& instance) {
      return instance.state != Instance::State::gone;
    });
  }
  Task<Result<std::vector<control::Instance>>> list() override {
    const auto listed = co_await instances_.list();
    if (!listed) co_return std::unexpected(listed.error());
    std::vector<control::Instance> all;
    // The queue's notice is lost if it comes before the launch is recorded, or outlives an outage.
    const bool drains_stopped = !context_.settings.interruption_queue.empty();
    for (const Instance& each : *listed) {
      all.push_back({each.provider_id(), std::string(api::value_of(each.tags, tag::node_pool)),
                     each.launched_at, each.state == Instance::State::terminating,
                     drains_stopped && each.stopped});
    }
    co_return all;
  }

  Task<Result<std::optional<control::Drift>>> drift(api::ClaimPtr claim) override {
    return find_drift(context_, catalogs_, instances_, std::move(claim));
  }
  std::span<const control::RepairPolicy> repair_policies() const override { return repairs; }
  Task<Result<std::int64_t>> kubernetes_minor() override { return cluster_.minor_version(); }

 private:
  // Each uses only those above it.
  Context context_;
  ClusterInfo cluster_{context_};
  Catalogs catalogs_{context_};
  Templates templates_{context_};
  Profiles profiles_{context_};
  Instances instances_{context_, catalogs_.stock()};
  Fleets fleets_{context_, cluster_, catalogs_, templates_};
  Launcher launcher_{context_, catalogs_, fleets_, instances_};
  ClassResolver resolver_{context_, cluster_, catalogs_, fleets_, profiles_};
  ClassController classes_{context_, resolver_, profiles_, templates_};
  SizeObserver sizes_{context_};
  PoolAdviser adviser_{context_};
  Tagger tagger_{context_, instances_, catalogs_.stock()};
  Interruptions interruptions_{context_, catalogs_.stock()};
  ZonalShift zonal_shift_{context_, cluster_, catalogs_.stock()};
  std::optional<Scope> standing_by_;
  Scope scope_{context_.loop};
};

}  // namespace

Result<std::unique_ptr<Provider>> make_provider(Settings settings, control::Services& services,
                                                HttpClient& http) {
  if (const Result<> checked = check(settings); !checked) return std::unexpected(checked.error());
  const std::optional<std::string> region = find_region(settings.region);
  if (!region) return fail(ErrorKind::invalid, "the AWS region is not known; set AWS_REGION");
  if (!is_region_name(*region)) {
    return fail(ErrorKind::invalid,
                "{:?} is not an AWS region; set AWS_REGION to one such as us-east-1", *region);
  }
  Transport transport;
  if (const auto bundle = environment("AWS_CA_BUNDLE")) {
    Result<std::string> authorities = read_file(*bundle);
    if (!authorities) return fail("AWS_CA_BUNDLE", authorities.error());
    transport.ca = std::move(*authorities);
  }
  return std::make_unique<Ec2Provider>(std::move(settings), services, http, *region,
                                       std::move(transport));
}

}  // namespace tenon::aws
