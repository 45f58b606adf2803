#include "cli/live/stored_cloud.hpp"

#include <algorithm>
#include <charconv>

#include "aws/endpoints.hpp"
#include "aws/keys.hpp"
#include "aws/observed_sizes.hpp"
#include "cli/snapshot/kinds.hpp"
#include "control/stamp.hpp"

namespace tenon::cli {
namespace {

aws::NodeClass read_stored_class(Field object) {
  aws::NodeClass node_class = aws::read_node_class(object);
  const std::string_view hash = api::value_of(node_class.meta.annotations, spec_hash_annotation);
  std::from_chars(hash.begin(), hash.end(), node_class.spec_hash);
  return node_class;
}

// `us-west-2` of `us-west-2a`, and of `us-west-2-lax-1a`.
std::string region_of_zone(std::string_view zone) {
  constexpr std::string_view digits = "0123456789";
  return std::string(zone.substr(0, zone.find_first_not_of(digits, zone.find_first_of(digits))));
}

std::unexpected<Error> needs_aws() {
  return fail(ErrorKind::denied, "this command does not call AWS");
}

}  // namespace

StoredCloud::StoredCloud(kube::Client& client, const control::Cluster& cluster,
                         aws::OfflineOptions options)
    : cluster_(cluster), options_(std::move(options)), classes_(client, read_stored_class) {}

bool StoredCloud::serves(const api::NodeClassRef& ref) const { return aws::is_ec2_class(ref); }

std::string_view StoredCloud::node_class_label() const { return aws::label::node_class; }

std::vector<control::NodeClass> StoredCloud::node_classes() const {
  std::vector<control::NodeClass> all;
  for (const aws::ClassPtr& each : classes_.all()) {
    all.push_back({each->meta, each->status.conditions});
  }
  return all;
}

const aws::OfflineCatalog& StoredCloud::offline() {
  if (offline_) return *offline_;
  const auto consider = [this](std::string_view zone) {
    const std::string region = region_of_zone(zone);
    if (options_.region.empty() && aws::is_region_name(region)) options_.region = region;
  };
  for (const aws::ClassPtr& each : classes_.all()) {
    for (const aws::Subnet& subnet : each->status.subnets) consider(subnet.zone);
  }
  for (const control::NodePtr& node : cluster_.nodes.all()) {
    if (options_.region.empty()) consider(api::value_of(node->meta.labels, api::label::zone));
  }
  consider(aws::OfflineOptions().region);
  return offline_.emplace(options_);
}

std::vector<api::ClaimPtr> StoredCloud::launched_from(std::string_view class_name) const {
  std::vector<api::ClaimPtr> claims;
  for (const api::ClaimPtr& claim : cluster_.claims.all()) {
    if (claim->spec.node_class.name == class_name && !claim->provider_id.empty()) {
      claims.push_back(claim);
    }
  }
  return claims;
}

// A node that runs was on offer, whatever the built-in data says. Unlisted, it would pass for
// drifted.
void StoredCloud::list_as_bought(const api::NodeClaim& claim, api::Catalog& catalog) {
  const auto label = [&](std::string_view key) {
    return std::string(api::value_of(claim.meta.labels, key));
  };
  const std::string name = label(api::label::instance_type);
  const auto capacity_type = api::parse_capacity_type(label(api::label::capacity_type));
  if (name.empty() || !capacity_type) return;

  auto type = std::ranges::lower_bound(catalog.types, name, {}, &api::InstanceType::name);
  if (type == catalog.types.end() || type->name != name) {
    type = catalog.types.insert(type, {.name = name,
                                       .labels = std::make_shared<const api::Labels>(),
                                       .capacity = claim.capacity,
                                       .allocatable = claim.allocatable});
  }
  api::Market market{.zone = label(api::label::zone),
                     .capacity_type = *capacity_type,
                     .reservation_id = label(api::label::reservation_id)};
  api::put(market.labels, api::label::zone, market.zone);
  api::put(market.labels, api::label::capacity_type, name_of(*capacity_type));
  api::Offering bought{.market = std::make_shared<const api::Market>(std::move(market)),
                       .available = false,
                       .estimated = true};
  const auto alike = std::ranges::find(type->offerings, *capacity_type,
                                       [](const auto& each) { return each.market->capacity_type; });
  if (alike != type->offerings.end()) bought.price_micros = alike->price_micros;
  if (bought.price_micros == 0 && capacity_type != api::CapacityType::reserved) {
    unpriced_.insert(name);
  }
  type->offerings.push_back(std::move(bought));
}

Result<StoredCloud::CatalogPtr> StoredCloud::catalog(const api::NodeClassRef& ref) {
  if (const auto built = by_class_.find(ref.name); built != by_class_.end()) {
    return built->second.catalog;
  }
  const aws::ClassPtr found = classes_.named(ref.name);
  if (!found) {
    const auto broken = classes_.unreadable().find({{}, ref.name});
    if (broken == classes_.unreadable().end()) {
      return fail(ErrorKind::not_found, "there is no EC2NodeClass {}", ref.name);
    }
    return fail(ErrorKind::invalid, "EC2NodeClass {} cannot be read: {}", ref.name, broken->second);
  }
  auto made =
      std::make_shared<api::Catalog>(offline().for_class(*found, aws::observed_sizes(*found)));
  for (const api::ClaimPtr& claim : launched_from(ref.name)) {
    if (offering_of(*made, claim->meta.labels) == nullptr) list_as_bought(*claim, *made);
  }
  by_class_[ref.name] = {found, made};
  return made;
}

StoredCloud::CatalogPtr StoredCloud::default_catalog() {
  if (!default_catalog_) default_catalog_ = std::make_shared<api::Catalog>(offline().for_class());
  return default_catalog_;
}

void StoredCloud::on_change(std::function<void()> listener) {
  classes_.on_change([told = std::move(listener)](const auto&, const auto&) { told(); });
}

void StoredCloud::refresh() {
  std::erase_if(by_class_, [this](const auto& entry) {
    const auto is_unlisted = [&entry](const api::ClaimPtr& claim) {
      return offering_of(*entry.second.catalog, claim->meta.labels) == nullptr;
    };
    return classes_.named(entry.first) != entry.second.node_class ||
           std::ranges::any_of(launched_from(entry.first), is_unlisted);
  });
}

void StoredCloud::add_notes(Notes& notes) const {
  if (!offline_) return;
  notes.add(options_.prices
                ? "Prices are those of --prices. AWS was not asked what is in stock."
                : fmt::format("Prices are AWS's list prices for us-east-1 of {}, with Spot at "
                              "{:.0f}% of them; ~ marks an estimate. AWS was not asked what is in "
                              "stock.",
                              aws::built_in_prices_date(), 100 * aws::estimated_spot_share));
  for (const std::string& type : unpriced_) {
    notes.add("No price is known for {}: it counts as free.", type);
  }
  for (const auto& [name, built] : by_class_) {
    if (built.node_class->status.reservations.empty()) continue;
    notes.add("Free slots in the capacity reservations of EC2NodeClass {} are not counted.", name);
  }
}

Task<Result<std::optional<control::Drift>>> StoredCloud::drift(api::ClaimPtr claim) {
  const api::PoolPtr pool = cluster_.pools.named(claim->pool_name());
  const aws::ClassPtr found = pool ? classes_.named(pool->template_spec.node_class.name) : nullptr;
  if (!found) co_return std::nullopt;

  // The controller keeps the class's own hash on it.
  namespace annotation = aws::annotation;
  const control::Stamp stamp{
      annotation::class_hash, annotation::class_hash_version,
      std::string(api::value_of(found->meta.annotations, annotation::class_hash)),
      std::string(api::value_of(found->meta.annotations, annotation::class_hash_version))};
  const api::Condition* const stored = find_condition(claim->conditions, api::condition::drifted);
  const std::string reason = claim->is(api::condition::drifted) ? stored->reason : "";
  if (!stamp.hash.empty() && stamp.differs(claim->meta)) {
    if (reason == "NodeClassDrift") co_return control::Drift{reason, stored->message};
    co_return control::Drift{"NodeClassDrift", fmt::format("EC2NodeClass {} has changed since the "
                                                           "launch",
                                                           found->meta.name)};
  }
  // What cannot be worked out again here is taken on the controller's word.
  if (reason.empty() || reason == "NodeClassDrift" || reason == "NodePoolDrifted" ||
      reason == "RequirementsDrifted") {
    co_return std::nullopt;
  }
  co_return control::Drift{reason, stored->message};
}

Task<Result<control::Launched>> StoredCloud::launch(api::ClaimPtr /*claim*/) {
  co_return needs_aws();
}

Task<Result<control::Termination>> StoredCloud::terminate(std::string /*provider_id*/) {
  co_return needs_aws();
}

Task<Result<bool>> StoredCloud::exists(std::string /*provider_id*/) { co_return needs_aws(); }

Task<Result<std::vector<control::Instance>>> StoredCloud::list() { co_return needs_aws(); }

}  // namespace tenon::cli
