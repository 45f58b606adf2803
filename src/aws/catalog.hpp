#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "aws/capacity.hpp"
#include "aws/region_types.hpp"

namespace tenon::aws {

struct PlacementGroup {
  std::string id;
  std::string strategy;
  std::int64_t partitions = 0;  // Zero unless the strategy is `partition`.

  bool operator==(const PlacementGroup&) const = default;
};

// The smallest that real nodes have reported, by instance type.
using ObservedSizes = std::map<std::string, NodeSize, std::less<>>;

// What shapes a class's catalogue, besides the class and the region's types.
struct CatalogInputs {
  Overheads overheads;
  std::optional<PlacementGroup> placement_group;
  // Where the class has nodes. Without a subnet nothing is launched there, but prices stay listed.
  std::set<std::string> zones_in_use;
  ObservedSizes observed;
  // Whether the type can be launched there right now. If unset, it can.
  std::function<bool(std::string_view type, const api::Market&)> in_stock;
  // Free slots. If unset, reservations are not offered.
  std::function<std::int64_t(std::string_view reservation_id)> reserved_free;
};

// Zones, images and reservations come from the class's status.
[[nodiscard]] api::Catalog build_catalog(const RegionTypes& types, const NodeClass& node_class,
                                         const CatalogInputs& inputs);

}  // namespace tenon::aws
