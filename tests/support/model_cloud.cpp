#include "tests/support/model_cloud.hpp"

#include <cmath>
#include <ranges>

#include "api/keys.hpp"
#include "control/machine.hpp"

namespace tenon::testing {
namespace {

namespace label = api::label;

constexpr Duration call_time = 100ms;

std::string node_name_of(std::string_view provider_id) {
  return fmt::format("node-{}", provider_id.substr(provider_id.rfind('/') + 1));
}

json::Object ready_status(std::string_view status, Time now) {
  return yaml(fmt::format("conditions: [{{type: Ready, status: '{}', lastTransitionTime: '{}'}}]",
                          status, format_time(now)));
}

api::Labels labels_of(std::initializer_list<std::pair<std::string_view, std::string_view>> pairs) {
  api::Labels labels;
  for (const auto& [key, value] : pairs) api::put(labels, key, value);
  return labels;
}

}  // namespace

ModelCloud::ModelCloud(Loop& loop, ApiServer& api) : loop_(loop), api_(api), scope_(loop) {
  sell({{"small", 2, 8, 0.10}, {"medium", 4, 16, 0.19}, {"large", 8, 32, 0.37}});
}

void ModelCloud::sell(std::vector<ModelType> types) {
  types_ = std::move(types);
  std::ranges::sort(types_, {}, &ModelType::name);
  publish_catalog();
}

void ModelCloud::publish_catalog() {
  std::vector<std::shared_ptr<const api::Market>> markets;
  for (const char* zone : {"a", "b", "c"}) {
    for (const auto bought : {api::CapacityType::spot, api::CapacityType::on_demand}) {
      markets.push_back(std::make_shared<const api::Market>(api::Market{
          .zone = zone,
          .capacity_type = bought,
          .labels = labels_of({{label::zone, zone}, {label::capacity_type, name_of(bought)}})}));
    }
  }
  api::Catalog catalog;
  for (const ModelType& model : types_) {
    const api::Resources size{
        {"cpu", model.cpus * 1000}, {"memory", model.memory_gib << 30}, {"pods", 110}};
    api::InstanceType type{
        .name = model.name,
        .labels = std::make_shared<const api::Labels>(labels_of(
            {{label::instance_type, model.name}, {label::arch, "amd64"}, {label::os, "linux"}})),
        .capacity = size,
        .allocatable = size};
    for (const auto& market : markets) {
      const double price =
          market->capacity_type == api::CapacityType::spot ? model.spot : model.on_demand;
      if (price == 0) continue;
      type.offerings.push_back({.market = market,
                                .price_micros = std::llround(price * 1e6),
                                .available = !unavailable_.contains(model.name)});
    }
    catalog.types.push_back(std::move(type));
  }
  catalog_ = std::make_shared<const api::Catalog>(std::move(catalog));
  notify();
}

void ModelCloud::notify() const {
  for (const auto& listener : listeners_) listener();
}

bool ModelCloud::serves(const api::NodeClassRef& ref) const { return ref.kind == "EC2NodeClass"; }

std::string_view ModelCloud::node_class_label() const { return "karpenter.k8s.aws/ec2nodeclass"; }

std::vector<control::NodeClass> ModelCloud::node_classes() const {
  return {
      {.meta = {.name = "default", .generation = 1},
       .conditions = {{.type = "Ready", .status = api::Status::yes, .observed_generation = 1}}}};
}

Result<std::shared_ptr<const api::Catalog>> ModelCloud::catalog(const api::NodeClassRef& ref) {
  if (ref.name != "default") return fail(ErrorKind::not_found, "there is no class {}", ref.name);
  return catalog_;
}

Task<Result<control::Launched>> ModelCloud::launch(api::ClaimPtr claim) {
  co_await sleep(loop_, call_time);
  if (outage || launch_failure) co_return std::unexpected(outage ? *outage : *launch_failure);
  if (launched_by_claim_uid_.contains(claim->meta.uid))
    co_return launched_by_claim_uid_.at(claim->meta.uid);

  control::Forecast forecast = control::forecast_launch(*claim, catalog_.get());
  while (true) {
    const api::Offering* const offering = offering_of(*catalog_, forecast.labels);
    if (offering == nullptr || !offering->available)
      co_return fail(ErrorKind::no_capacity, "sold out");
    const std::string type(api::value_of(forecast.labels, label::instance_type));
    if (!sold_out_.contains(type)) break;
    unavailable_.insert(type);
    publish_catalog();
    forecast = control::forecast_launch(*claim, catalog_.get());
  }
  const control::Launched launched{.provider_id = launch_stray(std::string(claim->pool_name())),
                                   .image_id = "image",
                                   .labels = forecast.labels,
                                   .capacity = forecast.allocatable,
                                   .allocatable = forecast.allocatable};
  launched_by_claim_uid_.emplace(claim->meta.uid, launched);
  if (joins) scope_.spawn(boot(launched, {api::unregistered_taint()}));
  co_await sleep(loop_, call_time);
  co_return launched;
}

std::string ModelCloud::launch_stray(std::string pool) {
  std::string provider_id = fmt::format("model:///{:03}", ++launches);
  instances[provider_id] = {provider_id, std::move(pool), loop_.now()};
  return provider_id;
}

Task<> ModelCloud::boot(control::Launched launched, std::vector<api::Taint> taints) {
  co_await sleep(loop_, boot_time);
  if (!instances.contains(launched.provider_id) || instances.at(launched.provider_id).terminating)
    co_return;
  const std::string name = node_name_of(launched.provider_id);
  json::Object status = ready_status("True", loop_.now());
  for (const char* key : {"capacity", "allocatable"}) status[key] = to_json(launched.allocatable);
  api_.create(
      api::Node::kind,
      {{"metadata",
        json::Object{{"name", name},
                     {"labels", json::Object{{label::hostname, name},
                                             {label::node_pool,
                                              api::value_of(launched.labels, label::node_pool)}}}}},
       {"spec",
        json::Object{{"providerID", launched.provider_id}, {"taints", api::to_json(taints)}}},
       {"status", status}});
}

void ModelCloud::lose(const std::string& provider_id) {
  instances.erase(provider_id);
  api_.patch(api::Node::kind, {"", node_name_of(provider_id)},
             {{"status", ready_status("Unknown", loop_.now())}});
}

Task<> ModelCloud::shut_down(std::string provider_id) {
  co_await sleep(loop_, 3s);
  lose(provider_id);
}

Task<Result<control::Termination>> ModelCloud::terminate(std::string provider_id) {
  const Result<bool> there = co_await exists(provider_id);
  if (!there) co_return std::unexpected(there.error());
  if (!*there) co_return control::Termination::gone;
  if (!std::exchange(instances.at(provider_id).terminating, true))
    scope_.spawn(shut_down(provider_id));
  co_return control::Termination::under_way;
}

Task<Result<bool>> ModelCloud::exists(std::string provider_id) {
  co_await sleep(loop_, call_time);
  if (outage) co_return std::unexpected(*outage);
  co_return instances.contains(provider_id);
}

Task<Result<std::vector<control::Instance>>> ModelCloud::list() {
  co_await sleep(loop_, call_time);
  if (outage) co_return std::unexpected(*outage);
  co_return std::views::values(instances) | std::ranges::to<std::vector>();
}

Task<Result<std::optional<control::Drift>>> ModelCloud::drift(api::ClaimPtr claim) {
  if (outage) co_return std::unexpected(*outage);
  const auto found = drift_by_claim.find(claim->meta.name);
  co_return found == drift_by_claim.end() ? std::nullopt : std::optional(found->second);
}

std::span<const control::RepairPolicy> ModelCloud::repair_policies() const {
  static constexpr std::array policies{control::RepairPolicy{"Ready", api::Status::no, 30min},
                                       control::RepairPolicy{"Ready", api::Status::unknown, 30min}};
  return policies;
}

}  // namespace tenon::testing
