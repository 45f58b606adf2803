#include "aws/catalogs.hpp"

#include <algorithm>

#include "aws/keys.hpp"
#include "aws/observed_sizes.hpp"

namespace tenon::aws {
namespace {

// Subnets change places in the status as their addresses are used.
bool same_catalog(const NodeClass& a, const NodeClass& b) {
  const auto sizes = [](const NodeClass& each) {
    return api::value_of(each.meta.annotations, annotation::observed_sizes);
  };
  return a.meta.generation == b.meta.generation && sizes(a) == sizes(b) &&
         std::ranges::is_permutation(a.status.subnets, b.status.subnets) &&
         a.status.images == b.status.images && a.status.reservations == b.status.reservations;
}

}  // namespace

Catalogs::Catalogs(Context& context)
    : context_(context),
      stock_(context.loop, [this] { invalidate(); }),
      inventory_(context, [this] { invalidate(); }) {
  context.classes.on_change([this](const ClassPtr& before, const ClassPtr& after) {
    if (!after) by_uid_.erase(before->meta.uid);
    announce();
  });
}

Result<CatalogPtr> Catalogs::of(const ClassPtr& node_class) {
  Entry& entry = by_uid_[node_class->meta.uid];
  if (!entry.catalog ||
      (entry.built_from != node_class && !same_catalog(*entry.built_from, *node_class))) {
    Result<CatalogPtr> built = build(*node_class);
    if (!built) return built;
    entry.catalog = std::move(*built);
  }
  entry.built_from = node_class;
  return entry.catalog;
}

Result<CatalogPtr> Catalogs::build(const NodeClass& node_class) const {
  if (auto problem = inventory_.problem()) return std::unexpected(std::move(*problem));
  const bool reserved = context_.settings.reserved_capacity;
  const PlacementGroup* const group = placement_group(node_class);
  const auto entry = by_uid_.find(node_class.meta.uid);
  const bool counted = entry != by_uid_.end() && entry->second.reservations_counted;
  if ((node_class.spec.placement_group && group == nullptr) ||
      (reserved && !node_class.status.reservations.empty() && !counted)) {
    return fail(ErrorKind::failed,
                "the placement group or reservations of EC2NodeClass {} have not been looked up",
                node_class.meta.name);
  }

  CatalogInputs inputs{.overheads = context_.settings.overheads,
                       .observed = observed_sizes(node_class),
                       .in_stock = [&](std::string_view type, const api::Market& market) {
                         return stock_.in_stock(type, market, node_class.status.subnets);
                       }};
  if (group != nullptr) inputs.placement_group = *group;
  if (reserved)
    inputs.reserved_free = [&](std::string_view id) { return stock_.reserved_free(id); };
  for (const api::ClaimPtr& claim : context_.cluster.claims.all()) {
    if (claim->spec.node_class.name != node_class.meta.name || claim->provider_id.empty()) continue;
    if (const auto zone = api::lookup(claim->meta.labels, label::zone)) {
      inputs.zones_in_use.emplace(*zone);
    }
  }
  return std::make_shared<const api::Catalog>(
      build_catalog(inventory_.types(), node_class, inputs));
}

void Catalogs::set_placement_group(const NodeClass& node_class, PlacementGroup group) {
  Entry& entry = by_uid_[node_class.meta.uid];
  if (entry.group == group && entry.group_generation == node_class.meta.generation) return;
  entry.group = std::move(group);
  entry.group_generation = node_class.meta.generation;
  invalidate();
}

void Catalogs::set_reservations_counted(const NodeClass& node_class) {
  if (!std::exchange(by_uid_[node_class.meta.uid].reservations_counted, true)) announce();
}

const PlacementGroup* Catalogs::placement_group(const NodeClass& node_class) const {
  const auto entry = by_uid_.find(node_class.meta.uid);
  const bool current = entry != by_uid_.end() && entry->second.group &&
                       entry->second.group_generation == node_class.meta.generation;
  return current ? &*entry->second.group : nullptr;
}

void Catalogs::invalidate() {
  for (auto& [uid, entry] : by_uid_) entry.catalog = nullptr;
  announce();
}

// From the loop, and once for a burst of changes.
void Catalogs::announce() {
  if (announcement_.pending()) return;
  announcement_ = context_.loop.after(0s, [this] {
    for (const auto& listener : listeners_) listener();
  });
}

}  // namespace tenon::aws
