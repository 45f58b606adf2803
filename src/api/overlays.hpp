#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "api/node_overlay.hpp"

namespace tenon::api {

// The catalogue as a pool whose nodes get `pool_labels` sees it: the same pointer if no overlay
// matches. Of the overlays, which are in order, the first to price an offering or to set a resource
// on a type wins.
[[nodiscard]] std::shared_ptr<const Catalog> overlaid(std::shared_ptr<const Catalog> catalog,
                                                      const Labels& pool_labels,
                                                      std::span<const OverlayPtr> overlays);

struct PoolCatalog {
  PoolPtr pool;
  std::shared_ptr<const Catalog> catalog;
};

struct OverlayRuling {
  std::vector<OverlayPtr> in_force;              // Heaviest first, then by name, descending.
  std::map<std::string, std::string> conflicts;  // Why, by the name of the overlay that loses.
};

// Leaves out the overlays that are invalid, and those that clash in any pool with an earlier one of
// the same weight.
[[nodiscard]] OverlayRuling rule_on(std::vector<OverlayPtr> overlays,
                                    std::span<const PoolCatalog> pools);

}  // namespace tenon::api
