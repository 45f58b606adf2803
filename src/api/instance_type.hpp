#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/requirements.hpp"
#include "api/resources.hpp"

namespace tenon::api {

// In the order in which a launch prefers them.
enum class CapacityType { reserved, spot, on_demand };

[[nodiscard]] std::string_view name_of(CapacityType type);
[[nodiscard]] std::optional<CapacityType> parse_capacity_type(std::string_view name);

// Millionths of a dollar an hour. Integers add up the same in any order.
using PriceMicros = std::int64_t;

[[nodiscard]] inline double dollars(PriceMicros price) { return static_cast<double>(price) / 1e6; }

// Where and how an instance is bought. All types that are sold there share one.
struct Market {
  std::string zone;
  CapacityType capacity_type = CapacityType::on_demand;
  std::string reservation_id;
  // What a node gets from being bought here: zone, zone id, capacity type, reservation, partition.
  Labels labels;
};

struct Offering {
  std::shared_ptr<const Market> market;
  PriceMicros price_micros = 0;
  std::int32_t reserved_free = 0;  // Free slots, if this is a reservation.
  // An offering that cannot be launched now stays listed, so that running nodes keep a price.
  bool available = true;
  bool estimated = false;         // The price is not one that AWS quoted for this market.
  bool lacks_only_price = false;  // It would be available if a NodeOverlay gave it a price.
};

// An instance type as one node class would launch it.
struct InstanceType {
  std::string name;
  // Shared between catalogues. A well-known key that is in neither these, nor the market's, nor
  // the catalogue's `choices` is absent on the node.
  std::shared_ptr<const Labels> labels;
  Resources capacity;
  Resources allocatable;
  std::vector<Offering> offerings;
  // How many volumes pods can attach, by CSI driver. One that is not listed has no limit.
  Resources attach_limits;
  // Whether a NodeOverlay has changed it.
  bool price_overlaid = false;
  bool capacity_overlaid = false;
};

// All that one node class can launch. Immutable: a change of price or availability makes a new one.
struct Catalog {
  std::vector<InstanceType> types;  // In name order.
  // Well-known labels whose value a claim may pick freely, such as the tenancy.
  Requirements choices;

  [[nodiscard]] const InstanceType* find(std::string_view name) const;
};

// The offering that a node or claim with these labels was bought from, if it is still listed.
[[nodiscard]] const Offering* offering_of(const Catalog& catalog, const Labels& labels);

}  // namespace tenon::api
