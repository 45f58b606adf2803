#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/price_list.hpp"
#include "aws/catalog.hpp"

namespace tenon::aws {

// With no Spot prices to go by, Spot is taken to cost this share of On-Demand.
inline constexpr double estimated_spot_share = 0.4;

struct OfflineOptions {
  std::string region = "us-east-1";
  std::vector<std::string> zones;        // If empty, the class's; else the region's a, b and c.
  std::optional<api::PriceList> prices;  // If set, only the listed types exist.
  Overheads overheads;
};

// Catalogues from the built-in data, with no call to AWS. Every type is on offer in every zone.
// Make one and ask it for each class: the data is read once, and labels are shared.
class OfflineCatalog {
 public:
  explicit OfflineCatalog(OfflineOptions options = {});

  // The default class boots AL2023. A class's status is used as far as it has one; reservations
  // are left out, as nothing says how many slots are free.
  [[nodiscard]] api::Catalog for_class(NodeClass node_class = {},
                                       ObservedSizes observed = {}) const;
  // Types in the price list that the built-in data does not have.
  [[nodiscard]] std::vector<std::string> unknown_types() const;

 private:
  OfflineOptions options_;
  RegionTypes types_;
};

}  // namespace tenon::aws
