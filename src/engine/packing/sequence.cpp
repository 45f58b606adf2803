#include "engine/packing/sequence.hpp"

#include <algorithm>
#include <array>

namespace tenon::engine::packing {

Sequencer::Sequencer(const Problem& problem, const Fluid& fluid, Budget& budget)
    : problem_(problem),
      fluid_(fluid),
      budget_(budget),
      filler_(problem, fluid, budget),
      position_(problem.pieces.size()) {}

// Guesses each type's yield as if the pieces that it admits could be poured into it.
void Sequencer::list_prospects(const Job& job) {
  struct Heap {
    Kinds kind = 0;
    std::array<double, lanes> size{};
    double value = 0;
    double poured_value = 0;
  };
  boost::container::small_vector<Heap, 8> heaps;
  prospects_.clear();
  for (TypeId id = 0; id < problem_.for_sale; ++id) {
    const BinType& type = problem_.types[id];
    auto heap = std::ranges::find(heaps, type.kind, &Heap::kind);
    if (heap == heaps.end()) {
      heap = heaps.insert(heap, {type.kind});
      for (const Supply& each : supply_) {
        const Piece& piece = problem_.pieces[each.piece];
        if ((piece.kinds & type.kind) == 0) continue;
        for (std::size_t at = 0; at < problem_.used_lanes; ++at)
          heap->size[at] += 1.0 * piece.size.lane[at] * each.count;
        heap->value += each.value * each.count;
        heap->poured_value += fluid_.values.of_piece[each.piece] * each.count;
      }
    }
    if (heap->value == 0 || type.price >= job.ceiling) continue;
    double worth = fluid_.of_bin;
    for (std::size_t at = 0; at < problem_.used_lanes; ++at) {
      worth += fluid_.of_lane[at] * std::min<double>(type.room.lane[at], heap->size[at]);
    }
    const double share = worth < heap->poured_value ? worth / heap->poured_value : 1;
    prospects_.push_back({share * heap->value / job.values.of_type[id], id});
  }
  budget_.spend(15 * problem_.for_sale + 5 * heaps.size() * supply_.size());
}

std::int64_t Sequencer::repeats(const Bin& bin) const {
  std::int64_t times = problem_.affordable(bin.type, stocks_);
  for (const auto& [piece, count] : bin.parts)
    times = std::min<std::int64_t>(times, supply_[position_[piece]].count / count);
  return times;
}

// Yields only fall as pieces run out, so only the leader's need be worked out again.
const Filled* Sequencer::best_bin(const Job& job) {
  while (!prospects_.empty()) {
    Prospect& leader = *std::ranges::max_element(prospects_, {}, &Prospect::yield);
    budget_.spend(prospects_.size());
    if (leader.filled && repeats(leader.filled->bin) > 0) return &*leader.filled;

    const bool on_sale = problem_.affordable(leader.type, stocks_) > 0;
    Filled filled = on_sale ? filler_.fill(leader.type, supply_) : Filled();
    if (filled.bin.parts.empty()) {
      leader = std::move(prospects_.back());
      prospects_.pop_back();
      continue;
    }
    const TypeId cheaper = problem_.cheapest_type(filled.bin.parts, stocks_).value_or(leader.type);
    budget_.spend(2 * cheaper);
    if (job.values.of_type[cheaper] < job.values.of_type[leader.type]) filled.bin.type = cheaper;
    leader.yield = filled.value / job.values.of_type[filled.bin.type];
    leader.filled = std::move(filled);
  }
  return nullptr;
}

void Sequencer::use(const Bin& bin, std::int64_t times) {
  for (const auto& [piece, count] : bin.parts)
    supply_[position_[piece]].count -= count * static_cast<int>(times);
  problem_.draw(bin.type, times, stocks_);
  packed_.insert(packed_.end(), times, bin);
}

Parts Sequencer::remainder() const {
  Parts parts;
  parts.reserve(supply_.size());
  for (const Supply& each : supply_) {
    if (each.count > 0) parts.push_back({each.piece, each.count});
  }
  return parts;
}

std::optional<Packing> Sequencer::pack(const Job& job) {
  supply_ = supply_of(job.demand, job.values.of_piece);
  for (std::size_t at = 0; at < supply_.size(); ++at) position_[supply_[at].piece] = at;
  stocks_ = job.stocks;
  packed_.clear();
  for (const TypeId type : job.existing) use(filler_.fill(type, supply_).bin, 1);
  list_prospects(job);

  // After every bin, one more for all that is left is a packing too, and often the best.
  std::optional<Packing> best;
  double ceiling = job.ceiling;
  double spent = problem_.cost(packed_);
  while (true) {
    Parts rest = remainder();
    if (rest.empty()) return spent < ceiling ? std::move(packed_) : best;
    double least = 0;
    for (const auto& [piece, count] : rest) least += fluid_.values.of_piece[piece] * count;
    if (spent + (fluid_.is_scarce ? 0 : least) >= ceiling) return best;

    budget_.spend(100 + 10 * supply_.size());
    const auto last = problem_.cheapest_type(rest, stocks_);
    if (last && spent + problem_.types[*last].price < ceiling && problem_.marks_agree(rest)) {
      ceiling = spent + problem_.types[*last].price;
      best = packed_;
      best->push_back({*last, std::move(rest)});
    }

    const Filled* const next = best_bin(job);
    if (next == nullptr) return best;
    // The last few are added one by one, so that each gets the check above.
    const std::int64_t times = std::max<std::int64_t>(1, repeats(next->bin) - 2);
    use(next->bin, times);
    spent += problem_.types[next->bin.type].price * static_cast<double>(times);
  }
}

}  // namespace tenon::engine::packing
