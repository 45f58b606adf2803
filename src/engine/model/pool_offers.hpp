#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <boost/dynamic_bitset.hpp>

#include "engine/snapshot.hpp"

namespace tenon::engine {

// A set of one pool's offers, by position.
using Bits = boost::dynamic_bitset<std::uint64_t>;
using OfferId = std::size_t;

template <class Visit>
void for_each_bit(const Bits& bits, Visit visit) {
  for (std::size_t at = bits.find_first(); at != Bits::npos; at = bits.find_next(at)) visit(at);
}

// One instance type in one market.
struct Offer {
  const api::Offering* offering = nullptr;
  api::PriceMicros price_micros = 0;
  std::uint32_t type = 0;    // In `PoolOffers::types`.
  std::uint32_t market = 0;  // In `PoolOffers::markets`.
  api::CapacityType capacity_type = api::CapacityType::on_demand;
  // Metal or accelerated: a launch passes over it while another type is listed.
  bool last_resort = false;

  [[nodiscard]] bool reserved() const { return capacity_type == api::CapacityType::reserved; }
};

// The value of one label on each offer.
struct LabelColumn {
  std::vector<std::optional<std::string_view>> values;  // The first is "absent".
  std::vector<std::uint32_t> of_offer;
};

// The name that rules see on a node that does not exist yet. No rule can spell it.
inline constexpr std::string_view new_node_name = "(new node)";

// What one pool may launch, in dense form. It depends on nothing but the pool and its catalogue.
class PoolOffers {
 public:
  struct MinValues {
    std::string key;
    int count = 0;
  };

  explicit PoolOffers(const Pool& source);

  [[nodiscard]] const std::string& name() const { return pool->meta.name; }
  [[nodiscard]] const api::InstanceType& type_of(OfferId offer) const {
    return *types[offers[offer].type];
  }
  [[nodiscard]] const LabelColumn& column(std::string_view key);
  // The offers, sold out or not, whose label passes. Not for a key in `open`.
  [[nodiscard]] Bits matching(const api::Requirement& requirement);

  api::PoolPtr pool;
  std::shared_ptr<const api::Catalog> catalog;
  api::Requirements required;  // The pool's requirements and labels together.
  api::Labels fixed;           // Labels that every node of the pool has.
  api::Requirements open;      // Labels whose value each claim picks.
  std::vector<MinValues> min_values;
  std::vector<const api::InstanceType*> types;
  std::vector<const api::Market*> markets;
  // In the order in which a launch prefers them: reserved, then by price. Sold-out ones come last.
  std::vector<Offer> offers;
  Bits available;

 private:
  [[nodiscard]] bool sort_requirements();
  void collect_offers();

  std::map<std::string, LabelColumn, std::less<>> columns_;
};

}  // namespace tenon::engine
