#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "api/node_overlay.hpp"

namespace tenon::control {

// The NodeOverlays in force, and what they make of each pool's catalogue.
class OverlaidCatalogs {
 public:
  using CatalogPtr = std::shared_ptr<const api::Catalog>;

  // `catalog` is that of the pool's class. It gives the same pointer until something changes. A
  // claim without a pool, for which `pool` is null, has no overlays.
  [[nodiscard]] CatalogPtr of(const api::NodePool* pool, CatalogPtr catalog) const;

  void put_in_force(std::vector<api::OverlayPtr> overlays);
  void forget(const std::string& pool) { by_pool_.erase(pool); }
  void on_change(std::function<void()> listener) { listeners_.push_back(std::move(listener)); }

 private:
  struct Entry {
    api::Labels pool_labels;
    CatalogPtr plain;
    CatalogPtr overlaid;
  };

  std::vector<api::OverlayPtr> in_force_;
  mutable std::map<std::string, Entry> by_pool_;
  std::vector<std::function<void()>> listeners_;
};

}  // namespace tenon::control
