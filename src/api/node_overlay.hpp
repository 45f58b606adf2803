#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/instance_type.hpp"
#include "api/node_pool.hpp"

namespace tenon::api {

namespace annotation {
inline constexpr std::string_view price_overlaid = "karpenter.sh/price-overlay-applied";
inline constexpr std::string_view capacity_overlaid = "karpenter.sh/capacity-overlay-applied";
}  // namespace annotation

// `price` or `priceAdjustment`: the new price is the old one times `factor`, plus `dollars`.
struct PriceRule {
  double factor = 1;
  double dollars = 0;
  bool replaces = false;

  [[nodiscard]] PriceMicros applied_to(PriceMicros price) const;
};

// Changes the price or capacity that Tenon assumes for some instance types.
struct NodeOverlay {
  static constexpr Kind kind{"karpenter.sh/v1alpha1", "NodeOverlay", "nodeoverlays"};
  static constexpr std::array readiness{condition::validation_succeeded};

  Metadata meta;
  Requirements requirements;
  std::optional<PriceRule> price;
  Resources capacity;
  std::int64_t weight = 0;
  std::vector<std::string> problems;  // With any, it is not applied. Each names its field.
  Conditions conditions;
};

using OverlayPtr = std::shared_ptr<const NodeOverlay>;

[[nodiscard]] NodeOverlay read_node_overlay(Field object);

}  // namespace tenon::api
