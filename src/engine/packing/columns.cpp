#include "engine/packing/columns.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "engine/packing/cover.hpp"

namespace tenon::engine::packing {
namespace {

// How far the values at which bins are sought lean toward earlier ones, and how fast those follow.
constexpr double steadiness = 0.5;
constexpr double drift = 0.3;
// The values that go on to the local search lean further.
constexpr double final_steadiness = 0.7;

constexpr double least_gain = 1e-3;
constexpr int columns_per_round = 40;
constexpr int rounds_per_fixing = 2;
constexpr std::size_t leading_types = 10;

std::vector<double> demands_of(const Problem& problem, const Parts& demand, const Stocks& left) {
  std::vector<double> rows(problem.pieces.size());
  for (const auto& [piece, count] : demand) rows[piece] = count;
  for (std::uint32_t stock = 0; stock < left.size(); ++stock)
    rows.push_back(-stock_share(problem, {stock, left[stock]}));
  return rows;
}

class Master {
 public:
  Master(const Problem& problem, const Fluid& fluid, const Parts& demand, Budget& budget)
      : problem_(problem),
        budget_(budget),
        filler_(problem, fluid, budget),
        demand_(demand),
        stocks_(problem.stocks),
        cover_(demands_of(problem, demand, problem.stocks)),
        duals_(fluid.values),
        centre_(fluid.values),
        rest_(problem.for_sale) {}

  bool add(Bin bin) {
    std::ranges::sort(bin.parts);
    const auto [known, fresh] = known_.insert(std::move(bin));
    if (!fresh) return false;
    std::vector<Cover::Entry> entries;
    for (const auto& [piece, count] : known->parts)
      entries.push_back({static_cast<int>(piece), 1.0 * count});
    for (const Draw& draw : problem_.types[known->type].draws) {
      entries.push_back(
          {static_cast<int>(problem_.pieces.size() + draw.stock), -stock_share(problem_, draw)});
    }
    cover_.add_column(problem_.types[known->type].price, entries);
    columns_.push_back(&*known);
    entries_ += entries.size();
    return true;
  }

  bool solve() {
    if (!cover_.solve()) return false;
    const std::size_t rows = demand_.size();
    budget_.spend(100'000 + 40 * entries_ + cover_.pivots() * (2000 + 60 * rows + 2 * entries_));
    const std::vector<double>& duals = cover_.duals();
    std::ranges::copy_n(duals.begin(), std::ssize(problem_.pieces), duals_.of_piece.begin());
    for (TypeId id = 0; id < problem_.for_sale; ++id) {
      duals_.of_type[id] = problem_.types[id].price;
      for (const Draw& draw : problem_.types[id].draws) {
        duals_.of_type[id] +=
            duals[problem_.pieces.size() + draw.stock] * stock_share(problem_, draw);
      }
    }
    return true;
  }

  // Duals swing widely from one solve to the next, so bins are sought at a blend with earlier ones.
  bool extend() {
    for (const double lean : {steadiness, steadiness / 2, 0.0}) {
      Values blend = duals_;
      for (std::size_t at = 0; at < blend.of_piece.size(); ++at) {
        blend.of_piece[at] = std::lerp(duals_.of_piece[at], centre_.of_piece[at], lean);
        centre_.of_piece[at] = std::lerp(centre_.of_piece[at], blend.of_piece[at], drift);
      }
      if (price(blend, lean == 0) > 0) return true;
    }
    return false;
  }

  // Keeps the whole bins of the mix, or else its largest share of one. Returns how many it kept.
  std::size_t fix(Packing& packing) {
    const std::vector<double>& amounts = cover_.amounts();
    std::vector<std::size_t> used;
    for (std::size_t at = 0; at < amounts.size(); ++at) {
      if (amounts[at] > 1e-6) used.push_back(at);
    }
    std::vector<int> left(problem_.pieces.size());
    for (const auto& [piece, count] : demand_) left[piece] = count;
    const auto keep = [&](const Bin& bin) {
      const auto lacks = [&](const Part& part) { return left[part.piece] < part.count; };
      if (std::ranges::any_of(bin.parts, lacks) || problem_.affordable(bin.type, stocks_) == 0)
        return false;
      for (const auto& [piece, count] : bin.parts) left[piece] -= count;
      problem_.draw(bin.type, 1, stocks_);
      packing.push_back(bin);
      return true;
    };

    const std::size_t before = packing.size();
    const auto fraction = [&](std::size_t at) {
      return amounts[at] - std::floor(amounts[at] + 1e-6);
    };
    std::ranges::stable_sort(used, std::greater(), fraction);
    for (const std::size_t at : used) {
      for (auto whole = static_cast<int>(amounts[at] + 1e-6); whole > 0 && keep(*columns_[at]);)
        --whole;
    }
    for (const std::size_t at : used) {
      if (packing.size() == before) keep(*columns_[at]);
    }

    for (Part& part : demand_) part.count = left[part.piece];
    std::erase_if(demand_, [](const Part& part) { return part.count == 0; });
    cover_.set_demands(demands_of(problem_, demand_, stocks_));
    return packing.size() - before;
  }

  // No piece is worth nothing, or bins would be left with room for it.
  [[nodiscard]] Values values() const {
    Values values = duals_;
    for (std::size_t at = 0; at < values.of_piece.size(); ++at) {
      values.of_piece[at] = std::lerp(duals_.of_piece[at], centre_.of_piece[at], final_steadiness);
    }
    return values;
  }

  [[nodiscard]] const Parts& demand() const { return demand_; }
  [[nodiscard]] const Stocks& stocks() const { return stocks_; }

 private:
  [[nodiscard]] double yield_of(const Bin& bin, const Values& values) const {
    double value = 0;
    for (const auto& [piece, count] : bin.parts) value += values.of_piece[piece] * count;
    return value / values.of_type[bin.type];
  }

  // Tries the types that have not disappointed lately, each for several bins of different pieces.
  int price(const Values& values, bool every_type) {
    const std::vector<Supply> whole = supply_of(demand_, values.of_piece);
    std::vector<std::size_t> position(problem_.pieces.size());
    for (std::size_t at = 0; at < whole.size(); ++at) position[whole[at].piece] = at;

    std::vector<std::pair<double, Bin>> found;
    std::vector<std::pair<double, TypeId>> leaders;
    const auto look = [&](TypeId type, std::vector<Supply>& supply) {
      Bin bin = filler_.fill(type, supply).bin;
      if (bin.parts.empty()) return 0.0;
      for (const Part& part : bin.parts) supply[position[part.piece]].count = 0;
      const double yield = yield_of(bin, values);
      const TypeId cheaper = problem_.cheapest_type(bin.parts, stocks_).value_or(type);
      if (values.of_type[cheaper] < values.of_type[type]) bin.type = cheaper;
      if (yield_of(bin, duals_) > 1 + least_gain)
        found.emplace_back(yield_of(bin, values), std::move(bin));
      return yield;
    };
    std::vector<Supply> supply;
    for (TypeId type = 0; type < problem_.for_sale; ++type) {
      if (rest_[type]-- > 0 && !every_type) continue;
      supply = whole;
      leaders.emplace_back(look(type, supply), type);
    }
    std::ranges::sort(leaders, std::greater());
    // A type sits out one round for each percent that it is behind.
    for (const auto& [yield, type] : leaders) {
      rest_[type] = static_cast<int>(100 * (leaders.front().first - yield));
    }
    supply = whole;
    for (int more = 0, misses = 0; !leaders.empty() && more < columns_per_round && misses < 5;
         ++more) {
      const std::size_t before = found.size();
      look(leaders[more % std::min(leaders.size(), leading_types)].second, supply);
      misses = found.size() > before ? 0 : misses + 1;
    }

    int added = 0;
    std::ranges::sort(found, std::greater());
    for (auto& [yield, bin] : found) {
      if (added < columns_per_round && add(std::move(bin))) ++added;
    }
    return added;
  }

  const Problem& problem_;
  Budget& budget_;
  Filler filler_;
  Parts demand_;
  Stocks stocks_;
  Cover cover_;
  std::set<Bin> known_;
  std::vector<const Bin*> columns_;
  std::size_t entries_ = 0;
  Values duals_;
  Values centre_;
  std::vector<int> rest_;  // By type: the rounds for which it is not tried.
};

}  // namespace

std::optional<Rounded> generate_columns(const Problem& problem, const Fluid& fluid,
                                        const Parts& demand, const Packing& start, Budget& budget,
                                        std::int64_t reserve) {
  Master master(problem, fluid, demand, budget);
  for (const Bin& bin : start) master.add(bin);
  if (!master.solve()) return std::nullopt;
  while (budget.left() > reserve && master.extend()) {
    if (!master.solve()) return std::nullopt;
  }

  Rounded rounded{.values = master.values()};
  Packing packing;
  master.fix(packing);
  while (budget.left() > reserve && !master.demand().empty() && master.solve()) {
    for (int round = 0; round < rounds_per_fixing && master.extend() && master.solve();) ++round;
    if (master.fix(packing) == 0) break;
  }
  if (auto rest = Sequencer(problem, fluid, budget)
                      .pack({master.demand(), rounded.values, master.stocks()})) {
    packing.append_range(std::move(*rest));
    rounded.packing = std::move(packing);
  }
  return rounded;
}

}  // namespace tenon::engine::packing
