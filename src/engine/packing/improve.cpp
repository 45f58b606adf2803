#include "engine/packing/improve.hpp"

#include <algorithm>
#include <random>

#include "engine/packing/exact.hpp"

namespace tenon::engine::packing {
namespace {

constexpr std::size_t most_emptied = 4;
// A bin is chosen as the most wasteful of up to this many.
constexpr std::size_t rivals_of_first = 32;
constexpr std::size_t rivals_of_others = 8;
constexpr double most_noise = 0.1;
constexpr double max_exact_steps_per_move = 30'000;
constexpr std::size_t idle_moves_per_piece = 50;

class LocalSearch {
 public:
  LocalSearch(const Problem& problem, const Fluid& fluid, const Values& values, Packing& packing,
              Budget& budget)
      : problem_(problem),
        values_(values),
        packing_(packing),
        budget_(budget),
        sequencer_(problem, fluid, budget),
        shaken_(values),
        stocks_(problem.left_by(packing)) {
    for (const Bin& bin : packing) waste_.push_back(waste_of(bin));
  }

  // Returns the saving.
  double step() {
    Packing old;
    std::vector<TypeId> existing;
    const std::size_t wanted = 2 + below(most_emptied - 1);
    Kinds kinds = 0;
    while (old.size() < wanted && !packing_.empty()) {
      old.push_back(
          take_out(pick(1 + below(old.empty() ? rivals_of_first : rivals_of_others), kinds)));
      if (old.size() == 1) kinds = kinds_of(old.front());
      if (problem_.exists(old.back().type)) existing.push_back(old.back().type);
    }
    const Parts demand = contents(old);
    const double before = problem_.cost(old);
    const double ceiling = before * (1 + 1e-9);
    budget_.spend(1500 + 60 * demand.size());

    std::optional<Packing> fresh;
    const double steps = exact_steps(problem_, demand);
    if (existing.empty() && steps < max_exact_steps_per_move) {
      budget_.spend(static_cast<std::size_t>(steps));
      fresh = pack_exactly(problem_, demand, stocks_);
    } else {
      const double noise = most_noise * unit();
      for (const Part& part : demand) {
        shaken_.of_piece[part.piece] = values_.of_piece[part.piece] * (1 + noise * (unit() - 0.5));
      }
      fresh = sequencer_.pack({demand, shaken_, stocks_, existing, ceiling});
    }
    // At the same cost, pieces must not leave the bins that exist.
    const bool is_better =
        fresh && problem_.cost(*fresh) < (existing.empty() ? ceiling : before * (1 - 1e-9));
    const double saving = is_better ? before - problem_.cost(*fresh) : 0;
    for (Bin& bin : is_better ? *fresh : old) put_in(std::move(bin));
    return saving;
  }

 private:
  // The standard distributions differ between libraries.
  std::size_t below(std::size_t end) { return random_() % end; }
  double unit() { return static_cast<double>(random_()) / std::minstd_rand::max(); }

  [[nodiscard]] double waste_of(const Bin& bin) const {
    if (problem_.exists(bin.type)) return 0;
    double waste = values_.of_type[bin.type];
    for (const auto& [piece, count] : bin.parts) waste -= values_.of_piece[piece] * count;
    return waste;
  }

  // The kinds of bin that its choosiest pieces go in.
  [[nodiscard]] Kinds kinds_of(const Bin& bin) const {
    Kinds kinds = ~Kinds{0};
    for (const Part& part : bin.parts) kinds &= problem_.pieces[part.piece].kinds;
    return kinds;
  }

  // The most wasteful of a few, of which those that can merge with `kinds` go first.
  std::size_t pick(std::size_t tries, Kinds kinds) {
    std::pair<std::pair<bool, double>, std::size_t> best{{false, -1e300}, 0};
    for (; tries > 0; --tries) {
      const std::size_t at = below(packing_.size());
      const bool related = (kinds & kinds_of(packing_[at])) != 0;
      best = std::max(best, {{related, waste_[at]}, at});
    }
    return best.second;
  }

  Bin take_out(std::size_t at) {
    std::swap(packing_[at], packing_.back());
    std::swap(waste_[at], waste_.back());
    Bin bin = std::move(packing_.back());
    packing_.pop_back();
    waste_.pop_back();
    problem_.draw(bin.type, -1, stocks_);
    return bin;
  }

  void put_in(Bin bin) {
    problem_.draw(bin.type, 1, stocks_);
    waste_.push_back(waste_of(bin));
    packing_.push_back(std::move(bin));
  }

  const Problem& problem_;
  const Values& values_;
  Packing& packing_;
  Budget& budget_;
  Sequencer sequencer_;
  Values shaken_;
  Stocks stocks_;
  std::vector<double> waste_;  // By bin.
  std::minstd_rand random_;    // NOLINT(bugprone-random-generator-seed): plans must repeat.
};

}  // namespace

void improve(const Problem& problem, const Fluid& fluid, const Values& values, double good_enough,
             Packing& packing, Budget& budget) {
  LocalSearch search(problem, fluid, values, packing, budget);
  const std::size_t patience =
      idle_moves_per_piece * (problem.pieces.size() + problem.types.size() - problem.for_sale);
  double cost = problem.cost(packing);

  for (std::size_t idle = 0; idle < patience && cost > good_enough && budget.left() > 0; ++idle) {
    const double saving = search.step();
    cost -= saving;

    if (saving > 1e-9) idle = 0;
  }
}

}  // namespace tenon::engine::packing
