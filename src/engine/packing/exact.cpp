#include "engine/packing/exact.hpp"

#include <algorithm>
#include <tuple>

namespace tenon::engine::packing {
namespace {

constexpr double impossible = std::numeric_limits<double>::infinity();

// A part of the demand is a number whose digits are the counts of its pieces.
class Numbering {
 public:
  explicit Numbering(const Parts& demand) : demand_(demand) {
    for (const Part& part : demand) places_.push_back(places_.back() * (part.count + 1));
  }

  [[nodiscard]] std::size_t size() const { return places_.back(); }

  void spell(std::size_t number, Parts& parts) const {
    parts.clear();
    for (const auto& [piece, count] : demand_) {
      if (const auto digit = static_cast<int>(number % (count + 1)))
        parts.push_back({piece, digit});
      number /= count + 1;
    }
  }

  // The parts of `whole` that have some of its first piece: some bin must take that one.
  void list_first_bins(std::size_t whole, std::vector<std::size_t>& numbers) const {
    numbers.clear();
    for (std::size_t at = 0; at < demand_.size(); ++at) {
      std::size_t digit = whole / places_[at] % (demand_[at].count + 1);
      if (digit > 0 && numbers.empty()) {
        numbers.push_back(places_[at]);
        --digit;
      }
      const std::size_t known = numbers.size();
      for (std::size_t more = 0; more < known * digit; ++more)
        numbers.push_back(numbers[more] + places_[at]);
    }
  }

 private:
  const Parts& demand_;
  std::vector<std::size_t> places_{1};
};

}  // namespace

double exact_steps(const Problem& problem, const Parts& demand) {
  double parts = 1;
  double splits = 1;
  for (const Part& part : demand) {
    parts *= part.count + 1.0;
    splits *= (part.count + 1.0) * (part.count + 2.0) / 2;
  }
  return parts * (100.0 + problem.for_sale) + 2 * splits;
}

std::optional<Packing> pack_exactly(const Problem& problem, const Parts& demand, Stocks stocks) {
  const Numbering numbering(demand);
  std::vector<double> as_one_bin(numbering.size(), impossible);
  std::vector<double> least(numbering.size());
  std::vector<std::size_t> first_bin(numbering.size());
  Parts parts;
  std::vector<std::size_t> bins;
  for (std::size_t whole = 1; whole < numbering.size(); ++whole) {
    numbering.spell(whole, parts);
    if (problem.marks_agree(parts)) {
      if (const auto type = problem.cheapest_type(parts, stocks))
        as_one_bin[whole] = problem.types[*type].price;
    }
    double best = impossible;
    numbering.list_first_bins(whole, bins);
    for (const std::size_t bin : bins) {
      const double cost = as_one_bin[bin] + least[whole - bin];
      if (cost < best) std::tie(best, first_bin[whole]) = std::pair(cost, bin);
    }
    least[whole] = best;
  }
  if (least.back() == impossible) return std::nullopt;

  Packing packing;
  for (std::size_t rest = numbering.size() - 1; rest > 0; rest -= first_bin[rest]) {
    numbering.spell(first_bin[rest], parts);
    const auto type = problem.cheapest_type(parts, stocks);
    if (!type || problem.types[*type].price > as_one_bin[first_bin[rest]]) return std::nullopt;
    problem.draw(*type, 1, stocks);
    packing.push_back({*type, parts});
  }
  return packing;
}

}  // namespace tenon::engine::packing
