#include "api/overlays.hpp"

#include <algorithm>
#include <tuple>

#include "api/keys.hpp"

namespace tenon::api {
namespace {

bool covers(const NodeOverlay& overlay, const Labels& pool_labels, const Catalog& catalog,
            const InstanceType& type, const Offering& offering) {
  return std::ranges::all_of(overlay.requirements, [&](const Requirement& requirement) {
    for (const Labels* const labels : {&offering.market->labels, type.labels.get(), &pool_labels}) {
      if (const auto value = lookup(*labels, requirement.key())) return requirement.allows(value);
    }
    const Requirement* const choice = catalog.choices.find(requirement.key());
    if (choice == nullptr) return requirement.allows(std::nullopt);
    Requirement both = *choice;
    both.intersect(requirement);
    return both.satisfiable();
  });
}

// Only an overlay that names types and nothing else can say what AWS has no price for.
bool quotes_types(const NodeOverlay& overlay) {
  const Requirement* const names = overlay.requirements.find(label::instance_type);
  return overlay.price->replaces && names != nullptr && names->finite() &&
         std::ranges::distance(overlay.requirements) == 1;
}

void reprice(Offering& offering, const NodeOverlay& overlay) {
  offering.price_micros = overlay.price->applied_to(offering.price_micros);
  if (!offering.lacks_only_price || !quotes_types(overlay)) return;
  offering.available = true;
  offering.lacks_only_price = false;
}

// What an overlay decides: an offering's price, or a resource of a type, in one pool.
using Subject = std::tuple<const NodePool*, const InstanceType*, const Offering*, std::string_view>;

std::vector<Subject> subjects_of(const NodeOverlay& overlay, std::span<const PoolCatalog> pools) {
  std::vector<Subject> subjects;
  for (const auto& [pool, catalog] : pools) {
    const Labels labels = pool->node_labels();
    for (const InstanceType& type : catalog->types) {
      bool any = false;
      for (const Offering& offering : type.offerings) {
        if (!covers(overlay, labels, *catalog, type, offering)) continue;
        any = true;
        if (overlay.price) subjects.emplace_back(pool.get(), &type, &offering, "");
      }
      for (const auto& [name, amount] : overlay.capacity) {
        if (any) subjects.emplace_back(pool.get(), &type, nullptr, name);
      }
    }
  }
  return subjects;
}

std::string describe_clash(const Subject& subject, std::string_view winner) {
  const auto& [pool, type, offering, resource] = subject;
  return fmt::format(
      "NodeOverlay {} has the same weight, and also sets the {} of {} in NodePool {}; give one of "
      "them another weight",
      winner, offering != nullptr ? "price" : resource, type->name, pool->meta.name);
}

}  // namespace

std::shared_ptr<const Catalog> overlaid(std::shared_ptr<const Catalog> catalog,
                                        const Labels& pool_labels,
                                        std::span<const OverlayPtr> overlays) {
  std::shared_ptr<Catalog> copy;
  for (std::size_t at = 0; at < catalog->types.size(); ++at) {
    const InstanceType& type = catalog->types[at];
    std::vector<bool> priced(type.offerings.size());
    Resources capacity;
    const auto changed = [&]() -> InstanceType& {
      if (!copy) copy = std::make_shared<Catalog>(*catalog);
      return copy->types[at];
    };
    for (const OverlayPtr& overlay : overlays) {
      bool any = false;
      for (std::size_t i = 0; i < type.offerings.size(); ++i) {
        if (!covers(*overlay, pool_labels, *catalog, type, type.offerings[i])) continue;
        any = true;
        if (!overlay->price || priced[i]) continue;
        priced[i] = changed().price_overlaid = true;
        reprice(changed().offerings[i], *overlay);
      }
      for (const auto& [name, amount] : overlay->capacity) {
        if (any && !capacity.contains(name)) capacity.set(name, amount);
      }
    }
    for (const auto& [name, amount] : capacity) {
      InstanceType& resized = changed();
      resized.capacity_overlaid = true;
      resized.capacity.set(name, amount);
      resized.allocatable.set(name, amount);
      // The kubelet takes huge pages out of the memory that it offers.
      if (name.starts_with("hugepages-")) {
        const std::int64_t left = resized.allocatable.get(resource::memory) - amount;
        resized.allocatable.set(resource::memory, std::max<std::int64_t>(left, 0));
      }
    }
  }
  return copy ? copy : catalog;
}

OverlayRuling rule_on(std::vector<OverlayPtr> overlays, std::span<const PoolCatalog> pools) {
  std::erase_if(overlays, [](const OverlayPtr& each) {
    return !each->problems.empty() || each->meta.deleting();
  });
  std::ranges::sort(overlays, std::greater(),
                    [](const OverlayPtr& each) { return std::tie(each->weight, each->meta.name); });
  OverlayRuling ruling;
  std::map<Subject, std::string_view> decided;  // At the current weight.
  for (const OverlayPtr& overlay : overlays) {
    if (!ruling.in_force.empty() && ruling.in_force.back()->weight != overlay->weight) {
      decided.clear();
    }
    const bool has_peer = std::ranges::any_of(overlays, [&](const OverlayPtr& other) {
      return other != overlay && other->weight == overlay->weight;
    });
    const std::vector<Subject> subjects =
        subjects_of(*overlay, pools.first(has_peer ? pools.size() : 0));
    const auto clash =
        std::ranges::find_if(subjects, [&](const Subject& each) { return decided.contains(each); });
    if (clash != subjects.end()) {
      ruling.conflicts[overlay->meta.name] = describe_clash(*clash, decided.at(*clash));
      continue;
    }
    for (const Subject& subject : subjects) decided.emplace(subject, overlay->meta.name);
    ruling.in_force.push_back(overlay);
  }
  return ruling;
}

}  // namespace tenon::api
