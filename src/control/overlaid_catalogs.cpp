#include "control/overlaid_catalogs.hpp"

#include <algorithm>

#include "api/overlays.hpp"

namespace tenon::control {

OverlaidCatalogs::CatalogPtr OverlaidCatalogs::of(const api::NodePool* pool,
                                                  CatalogPtr catalog) const {
  if (in_force_.empty() || pool == nullptr) return catalog;
  api::Labels labels = pool->node_labels();
  Entry& entry = by_pool_[pool->meta.name];
  if (entry.plain != catalog || entry.pool_labels != labels) {
    entry.overlaid = api::overlaid(catalog, labels, in_force_);
    entry.plain = std::move(catalog);
    entry.pool_labels = std::move(labels);
  }
  return entry.overlaid;
}

void OverlaidCatalogs::put_in_force(std::vector<api::OverlayPtr> overlays) {
  const auto same_spec = [](const api::OverlayPtr& a, const api::OverlayPtr& b) {
    return a->meta.uid == b->meta.uid && a->meta.generation == b->meta.generation;
  };
  if (std::ranges::equal(in_force_, overlays, same_spec)) return;
  in_force_ = std::move(overlays);
  by_pool_.clear();
  for (const auto& listener : listeners_) listener();
}

}  // namespace tenon::control
