#pragma once

#include "base/result.hpp"
#include "engine/disruption/layout.hpp"
#include "engine/disruption/toll.hpp"

namespace tenon::engine::disruption {

// Decides whether a move may be made. An error says why not, in words about one of its nodes.
class Judge {
 public:
  explicit Judge(const Survey& survey, bool lean = false);

  [[nodiscard]] const Balance& balance() const { return balance_; }

  // Whether, in the layout as it is, every pod may run where the move sends it.
  [[nodiscard]] static Result<> check_places(Layout& layout, const Move& move, Layout::Reach reach);

  // Brings a move up to date with its nodes' pods and today's prices, and narrows its claims to the
  // launches that still earn the minimum saving. Then it checks the places.
  [[nodiscard]] Result<Move> approve(Layout& layout, Move move, Layout::Reach reach) const;

  // Whether the planner's answer buys a node for the pods of Spot nodes alone, when that is off.
  [[nodiscard]] Result<> check_spot(const Attempt& attempt) const;

 private:
  [[nodiscard]] Result<> refresh(const Layout& layout, Move& move) const;
  [[nodiscard]] Result<> apply_prices(const Layout& layout, Move& move) const;
  [[nodiscard]] bool is_spot(NodeIndex node) const;

  const Survey& survey_;
  Balance balance_;
};

[[nodiscard]] Error too_little(api::PriceMicros saving, api::PriceMicros toll);
[[nodiscard]] Error no_place(const Attempt& attempt);

}  // namespace tenon::engine::disruption
