#include "aws/drift.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "aws/keys.hpp"

namespace tenon::aws {
namespace {

using control::Drift;
using Finding = Result<std::optional<Drift>>;

std::string describe_change(const NodeClass& node_class, const api::NodeClaim& claim) {
  std::string sentence =
      fmt::format("EC2NodeClass {} has changed since the launch", node_class.meta.name);
  const Result<api::Labels> at_launch =
      read_json(api::value_of(claim.meta.annotations, annotation::field_hashes), api::read_labels);
  if (!at_launch) return sentence;

  api::Labels either = *at_launch;
  api::overlay(either, node_class.field_hashes);
  std::vector<std::string> changed;
  for (const auto& [field, hash] : either) {
    if (api::lookup(*at_launch, field) == api::lookup(node_class.field_hashes, field)) continue;
    const bool boot_data = field == "userData" && node_class.generated();
    changed.push_back(boot_data ? "the boot data (the version, or the nodes' configuration)"
                                : "spec." + field);
  }
  if (changed.empty()) changed.emplace_back("the cluster's certificate authority");
  return fmt::format("{}: {}", sentence, fmt::join(changed, ", "));
}

Result<> check_resolved(const NodeClass& node_class, const Settings& settings) {
  std::vector types{condition::images_ready, condition::subnets_ready,
                    condition::security_groups_ready, condition::placement_group_ready};
  if (settings.reserved_capacity) types.push_back(condition::reservations_ready);
  for (const std::string_view type : types) {
    const api::Condition* const found = find_condition(node_class.status.conditions, type);
    if (found != nullptr && found->status == api::Status::yes &&
        found->observed_generation == node_class.meta.generation) {
      continue;
    }
    return fail(ErrorKind::not_ready, "{} of EC2NodeClass {} is not True", type,
                node_class.meta.name);
  }
  return {};
}

Finding image_drift(const NodeClass& node_class, const api::Catalog& catalog,
                    const api::NodeClaim& claim) {
  const std::string_view name = api::value_of(claim.meta.labels, label::instance_type);
  const api::InstanceType* const type = catalog.find(name);
  if (type == nullptr) return fail(ErrorKind::failed, "the instance type {:?} is not known", name);
  if (claim.image_id.empty()) return fail(ErrorKind::failed, "the claim has no status.imageID");
  const Image* const image = node_class.status.image_for(*type->labels);
  if (image != nullptr && image->id == claim.image_id) return std::nullopt;
  return Drift{"AMIDrift",
               fmt::format("The node runs {}, and its class now has {} for {}", claim.image_id,
                           image != nullptr ? image->id : "no image", name)};
}

Finding instance_drift(const ClassStatus& status, const Instance& instance) {
  if (instance.state != Instance::State::live || instance.security_groups.empty()) {
    return fail(ErrorKind::failed, "EC2 does not list instance {} as running", instance.id);
  }
  if (const auto groups = status.security_group_ids();
      !std::ranges::is_permutation(groups, instance.security_groups)) {
    return Drift{"SecurityGroupDrift",
                 fmt::format("The instance is in {}, and its class now selects {}",
                             fmt::join(instance.security_groups, ", "), fmt::join(groups, ", "))};
  }
  if (!std::ranges::contains(status.subnets, instance.subnet_id, &Subnet::id)) {
    return Drift{"SubnetDrift", fmt::format("The class no longer selects {}", instance.subnet_id)};
  }
  if (!instance.reservation_id.empty() && status.reservation(instance.reservation_id) == nullptr) {
    return Drift{"CapacityReservationDrift",
                 fmt::format("The class no longer selects {}", instance.reservation_id)};
  }
  return std::nullopt;
}

}  // namespace

control::Stamp class_stamp(const Context& context, const NodeClass& node_class) {
  return {annotation::class_hash, annotation::class_hash_version,
          node_class.hash(context.ca_bundle()),
          control::stamp_version(class_hash_version, node_class.unhashed_fields)};
}

Task<Finding> find_drift(Context& context, Catalogs& catalogs, Instances& instances,
                         api::ClaimPtr claim) {
  const api::PoolPtr pool = context.cluster.pools.named(claim->pool_name());
  const ClassPtr node_class = pool && is_ec2_class(pool->template_spec.node_class)
                                  ? context.live_class(pool->template_spec.node_class.name)
                                  : nullptr;
  if (!node_class) co_return std::nullopt;
  if (class_stamp(context, *node_class).differs(claim->meta)) {
    co_return Drift{"NodeClassDrift", describe_change(*node_class, *claim)};
  }
  const Result<CatalogPtr> catalog = check_resolved(*node_class, context.settings).and_then([&] {
    return catalogs.of(node_class);
  });
  if (!catalog) co_return std::unexpected(catalog.error());
  const PlacementGroup* const group = catalogs.placement_group(*node_class);
  const std::string wanted_group = group != nullptr ? group->id : "";
  Finding finding = image_drift(*node_class, **catalog, *claim);
  if (!finding || *finding) co_return finding;

  const auto compare = [&](const Instance& each) {
    return instance_drift(node_class->status, each);
  };
  finding = (co_await instances.recall(claim->provider_id)).and_then(compare);
  // What we remember may be old: a reservation may just have ended, which is not drift.
  if (finding && *finding)
    finding = (co_await instances.read(claim->provider_id)).and_then(compare);
  if (!finding || *finding) co_return finding;

  if (api::value_of(claim->meta.labels, label::placement_group) == wanted_group)
    co_return std::nullopt;
  co_return Drift{"PlacementGroupDrift", "The class no longer selects the node's placement group"};
}

}  // namespace tenon::aws
