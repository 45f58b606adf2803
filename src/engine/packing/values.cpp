#include "engine/packing/values.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "engine/packing/cover.hpp"

namespace tenon::engine::packing {
namespace {

// The group that needs the most bins, as only so many of its pieces go in one.
struct Crowd {
  std::uint32_t group = 0;
  double bins = 0;
};

double bins_for(const Mark& mark) {
  return mark.limit == no_limit ? 0 : static_cast<double>(mark.members) / std::max(1, mark.limit);
}

Crowd largest_crowd(const Problem& problem, const Parts& demand) {
  std::vector<double> bins(problem.groups);
  Crowd largest;
  for (const auto& [piece, count] : demand) {
    for (const Mark& mark : problem.pieces[piece].marks) {
      bins[mark.group] += bins_for(mark) * count;
      if (bins[mark.group] > largest.bins) largest = {mark.group, bins[mark.group]};
    }
  }
  return largest;
}

}  // namespace

double stock_share(const Problem& problem, const Draw& draw) {
  return static_cast<double>(draw.amount) /
         static_cast<double>(std::max<std::int64_t>(1, problem.stocks[draw.stock]));
}

std::optional<Fluid> pour(const Problem& problem, const Parts& demand) {
  const int crowd_row = static_cast<int>(problem.used_lanes);
  const int first_stock_row = crowd_row + 1;
  const Crowd crowd = largest_crowd(problem, demand);
  std::array<double, lanes> totals{};
  for (const auto& [piece, count] : demand) {
    for (int at = 0; at < crowd_row; ++at)
      totals[at] += 1.0 * problem.pieces[piece].size.lane[at] * count;
  }
  // Each lane is measured in its largest bin.
  std::array<double, lanes> units{};
  units.fill(1);
  for (const BinType& type : problem.types | std::views::take(problem.for_sale)) {
    for (int at = 0; at < crowd_row; ++at)
      units[at] = std::max<double>(units[at], type.room.lane[at]);
  }

  std::vector<double> demands(first_stock_row + problem.stocks.size(), -1);
  for (int at = 0; at < crowd_row; ++at) demands[at] = totals[at] / units[at];
  demands[crowd_row] = crowd.bins;
  Cover cover(demands);
  std::vector<Cover::Entry> entries;
  for (const BinType& type : problem.types | std::views::take(problem.for_sale)) {
    entries = {{crowd_row, 1}};
    for (int at = 0; at < crowd_row; ++at) entries.push_back({at, type.room.lane[at] / units[at]});
    for (const Draw& draw : type.draws) {
      entries.push_back(
          {first_stock_row + static_cast<int>(draw.stock), -stock_share(problem, draw)});
    }
    cover.add_column(type.price, entries);
  }
  if (!cover.solve()) return std::nullopt;

  const std::vector<double>& duals = cover.duals();
  Fluid fluid{.cost = cover.cost()};
  for (int at = 0; at < crowd_row; ++at) fluid.of_lane[at] = duals[at] / units[at];
  for (const Piece& piece : problem.pieces) {
    double value = 0;
    for (int at = 0; at < crowd_row; ++at) value += fluid.of_lane[at] * piece.size.lane[at];
    for (const Mark& mark : piece.marks) {
      if (mark.group == crowd.group) value += duals[crowd_row] * bins_for(mark);
    }
    fluid.values.of_piece.push_back(value);
  }
  for (const BinType& type : problem.types) {
    double price = type.price;
    for (const Draw& draw : type.draws)
      price += duals[first_stock_row + draw.stock] * stock_share(problem, draw);
    fluid.values.of_type.push_back(price);
    fluid.is_scarce = fluid.is_scarce || price > type.price;
  }
  fluid.of_bin = duals[crowd_row];
  return fluid;
}

}  // namespace tenon::engine::packing
