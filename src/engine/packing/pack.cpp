#include "engine/packing/pack.hpp"

#include <algorithm>
#include <cmath>

#include "engine/packing/columns.hpp"
#include "engine/packing/exact.hpp"
#include "engine/packing/improve.hpp"

namespace tenon::engine::packing {
namespace {

constexpr double max_exact_steps = 2e6;
constexpr double close_enough = 1.001;
constexpr int max_passes = 6;
constexpr double correction = 0.3;
constexpr double urgency = 1.5;
constexpr double first_surcharge = 0.05;  // For a whole stock, as a share of the whole cost.

// The shares of the budget that are left when each method hands over to the next.
constexpr double left_after_passes = 0.7;
constexpr double left_after_columns = 0.25;

// Sequential value correction: a piece that ended in a poor bin is worth more, so that the next
// pass packs it while there is still a choice.
void correct(const Problem& problem, const Packing& packing, const Parts& demand, Values& values) {
  std::vector<double> paid(problem.pieces.size());
  for (const Bin& bin : packing) {
    double held = 0;
    for (const auto& [piece, count] : bin.parts) held += values.of_piece[piece] * count;
    for (const auto& [piece, count] : bin.parts) {
      paid[piece] += values.of_type[bin.type] * values.of_piece[piece] * count / held;
    }
  }
  for (const auto& [piece, count] : demand) {
    values.of_piece[piece] = std::lerp(values.of_piece[piece], paid[piece] / count, correction);
  }
}

// A pass ran out of some stock, so the next must find it dearer. Returns whether any was low.
bool surcharge(const Problem& problem, const Stocks& left, double per_stock, Values& values) {
  bool any = false;
  for (TypeId type = 0; type < problem.for_sale; ++type) {
    for (const Draw& draw : problem.types[type].draws) {
      if (left[draw.stock] > problem.stocks[draw.stock] / 10) continue;
      values.of_type[type] += per_stock * stock_share(problem, draw);
      any = true;
    }
  }
  // With few bins to be had, a group that needs many must have a piece in each.
  for (PieceId piece = 0; piece < problem.pieces.size(); ++piece) {
    if (!problem.pieces[piece].marks.empty()) values.of_piece[piece] *= urgency;
  }
  return any;
}

// Packs the demand into bins for sale, and leaves in `values` the best that it has learnt.
std::optional<Packing> buy(const Problem& problem, const Fluid& fluid, const Parts& demand,
                           std::optional<Packing> best, Values& values, Budget& budget) {
  const auto consider = [&](std::optional<Packing> packing) {
    if (packing && (!best || problem.cost(*packing) < problem.cost(*best)))
      best = std::move(packing);
  };
  const auto is_done = [&] { return best && problem.cost(*best) <= fluid.cost * close_enough; };
  const auto share = [total = static_cast<double>(budget.left())](double part) {
    return static_cast<std::int64_t>(total * part);
  };

  Packing seen;
  Sequencer sequencer(problem, fluid, budget);
  Values corrected = values;
  double penalty = first_surcharge * fluid.cost;
  for (int pass = 0; pass < max_passes; ++pass) {
    auto packing = sequencer.pack({demand, corrected, problem.stocks});
    if (!packing) {
      if (!surcharge(problem, sequencer.stocks(), penalty, corrected)) break;
      penalty *= 4;
      continue;
    }
    correct(problem, *packing, demand, corrected);
    seen.append_range(*packing);
    consider(std::move(packing));
    if (is_done() || budget.left() <= share(left_after_passes)) break;
  }
  if (!best || is_done() || budget.left() <= share(2 * left_after_columns)) return best;

  seen.append_range(*best);
  if (auto rounded =
          generate_columns(problem, fluid, demand, seen, budget, share(left_after_columns))) {
    consider(std::move(rounded->packing));
    values = std::move(rounded->values);
  }
  return best;
}

}  // namespace

std::optional<Packing> pack(const Problem& problem, Start start, Budget& budget) {
  std::optional<Packing> best;
  if (exact_steps(problem, start.demand) <= max_exact_steps) {
    best = pack_exactly(problem, start.demand, problem.stocks);
  }
  if (best && start.existing.empty()) return best;

  const std::optional<Fluid> fluid = pour(problem, start.demand);
  if (!fluid) return std::nullopt;
  Values values = fluid->values;
  for (double& value : values.of_piece) value = std::max(value, 1e-6);
  if (!best) best = buy(problem, *fluid, start.demand, std::move(start.bought), values, budget);
  if (!best) return std::nullopt;

  // Bins that exist may take better pieces than they have, so there the bound does not hold.
  const double good_enough = start.existing.empty() ? fluid->cost * close_enough : 0;
  best->append_range(std::move(start.existing));
  improve(problem, *fluid, values, good_enough, *best, budget);
  return best;
}

}  // namespace tenon::engine::packing
