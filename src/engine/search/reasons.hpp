#pragma once

#include <map>
#include <optional>
#include <string>

#include "engine/search/fleet.hpp"

namespace tenon::engine {

// Says why pods were left over: the rule that stopped them in the pool where they got furthest.
class Reasons {
 public:
  explicit Reasons(Fleet& fleet) : fleet_(fleet), model_(*fleet.model) {}

  [[nodiscard]] std::string why(ClassId pods);

 private:
  // The checks, in the order in which a pod passes them.
  enum class Check { pool, labels, taints, volumes, ports, size, supply, min_values, limits };

  struct Miss {
    Check check = Check::pool;
    double closeness = 0;  // Ranks misses of one check.
    std::string text;
  };

  // The offers, sold out or not, that a pod's rules allow in one pool, or why there are none.
  using Suited = std::expected<Bits, Miss>;

  [[nodiscard]] Suited suited(const NodeNeeds& needs, Shop& shop) const;
  [[nodiscard]] Miss miss_in(Shop& shop, const PodClass& pods);
  [[nodiscard]] Miss too_large(const Shop& shop, const Bits& offers, const Amounts& load) const;
  [[nodiscard]] Miss short_of_stock(Shop& shop, const Menu& menu, OfferId offer,
                                    const Amounts& load) const;
  [[nodiscard]] std::optional<std::string> topology_miss(Stage& stage) const;
  [[nodiscard]] std::string describe_tie(const Tie& tie) const;

  Fleet& fleet_;
  Model& model_;
  std::map<std::pair<std::uint32_t, const Shop*>, Suited> suited_;
};

}  // namespace tenon::engine
