#include "engine/packing/filler.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <tuple>

namespace tenon::engine::packing {
namespace {

// Even a resource that costs nothing can run out.
constexpr double least_share = 0.1;
// Of equally good pieces the larger go first, which leaves the smaller to fill gaps.
constexpr float size_bonus = 0.05F;
// A piece that fits many times is added in lots of this part of that number.
constexpr int lots = 4;

constexpr int max_trades = 6;
constexpr int traded_alone = 8;
constexpr std::size_t traded_in_pairs = 4;

}  // namespace

std::vector<Supply> supply_of(const Parts& parts, std::span<const double> values) {
  std::vector<Supply> supply;
  supply.reserve(parts.size());
  for (const auto& [piece, count] : parts) supply.push_back({piece, count, values[piece]});
  std::ranges::sort(supply, {},
                    [](const Supply& each) { return std::pair(-each.value, each.piece); });
  return supply;
}

Filler::Filler(const Problem& problem, const Fluid& fluid, Budget& budget)
    : problem_(problem), fluid_(fluid), budget_(budget), groups_(problem.groups) {}

int Filler::allowed(const Candidate& candidate, int wanted) const {
  for (const Mark& mark : candidate.piece->marks) {
    const GroupState& group = groups_[mark.group];
    const int free = std::min(group.limit, mark.limit) - group.members;
    if (free < mark.members) return 0;
    if (wanted > 1 && mark.members > 0) wanted = std::min(wanted, free / mark.members);
  }
  return wanted;
}

void Filler::take(Candidate& candidate, int count) {
  if (candidate.taken == 0) inside_.push_back(&candidate);
  candidate.taken += count;
  candidate.spare -= count;
  slack_.add(candidate.size, -count);
  if (!candidate.marked) return;
  for (const Mark& mark : candidate.piece->marks) {
    GroupState& group = groups_[mark.group];
    group = {group.members + mark.members * count, std::min(group.limit, mark.limit)};
  }
}

void Filler::put_back(Candidate& candidate) {
  if (--candidate.taken == 0) inside_.erase(std::ranges::find_last(inside_, &candidate).begin());
  ++candidate.spare;
  slack_.add(candidate.size, 1);
  if (!candidate.marked) return;
  for (const Mark& mark : candidate.piece->marks) {
    GroupState& group = groups_[mark.group];
    group.members -= mark.members;
    if (candidate.taken > 0 || mark.limit != group.limit) continue;
    group.limit = no_limit;
    const auto tighten = [&](const Marks& marks) {
      for (const Mark& other : marks) {
        if (other.group == mark.group) group.limit = std::min(group.limit, other.limit);
      }
    };
    tighten(type_->marks);
    for (const Candidate* other : inside_) {
      if (other->marked) tighten(other->piece->marks);
    }
  }
}

void Filler::add_greedily() {
  // Each lane counts by its share of the bin's worth.
  std::array<float, lanes> shares{};
  double worth = 1e-12;
  for (std::size_t at = 0; at < lanes; ++at) worth += fluid_.of_lane[at] * slack_.lane[at];
  for (std::size_t at = 0; at < lanes; ++at) {
    shares[at] = static_cast<float>(fluid_.of_lane[at] * slack_.lane[at] / worth + least_share);
  }

  fitting_.clear();
  for (Candidate& candidate : candidates_) fitting_.push_back(&candidate);
  while (true) {
    std::array<float, lanes> weights{};
    for (std::size_t at = 0; at < lanes; ++at) {
      weights[at] = shares[at] / static_cast<float>(std::max(1, slack_.lane[at]));
    }
    const bool needs_key = type_->locked && inside_.empty();
    Candidate* best = nullptr;
    float best_value = 0;
    float best_weight = 1;
    budget_.spend(30 + 5 * fitting_.size());
    std::size_t kept = 0;
    for (Candidate* const candidate : fitting_) {
      if (!can_take(*candidate)) continue;
      fitting_[kept++] = candidate;
      std::array<float, lanes / 2> halves{};
      for (std::size_t at = 0; at < halves.size(); ++at) {
        halves[at] =
            weights[at] * static_cast<float>(candidate->size.lane[at]) +
            weights[at + lanes / 2] * static_cast<float>(candidate->size.lane[at + lanes / 2]);
      }
      const float weight = (halves[0] + halves[2]) + (halves[1] + halves[3]);
      const auto value = static_cast<float>(candidate->value) * (1 + size_bonus * weight);
      if ((best == nullptr || value * best_weight > best_value * weight) &&
          (!needs_key || candidate->piece->unlocks)) {
        std::tie(best, best_value, best_weight) = std::tuple(candidate, value, weight);
      }
    }
    fitting_.resize(kept);
    if (best == nullptr) return;
    const int fit = slack_.times(best->size, no_limit);
    take(*best, allowed(*best, std::clamp(fit / lots, 1, best->spare)));
  }
}

// Adds the best one or two pieces that fit, if they are worth more than `value`.
bool Filler::add_better_than(double value) {
  fitting_.clear();
  for (Candidate& candidate : candidates_) {
    if (can_take(candidate)) fitting_.push_back(&candidate);
  }
  std::size_t steps = 20 + 2 * candidates_.size();
  double best = value * (1 + 1e-9);
  std::pair<Candidate*, Candidate*> chosen{};
  if (!fitting_.empty() && fitting_.front()->value > best) {
    chosen = {fitting_.front(), nullptr};
    best = fitting_.front()->value;
  }
  for (std::size_t first = 0; first < fitting_.size() && 2 * fitting_[first]->value > best;
       ++first) {
    Candidate& one = *fitting_[first];
    Size rest = slack_;
    rest.add(one.size, -1);
    for (std::size_t second = one.spare > 1 ? first : first + 1; second < fitting_.size();
         ++second) {
      Candidate& other = *fitting_[second];
      steps += 2;
      if (one.value + other.value <= best) break;
      if (!rest.holds(other.size)) continue;
      if (one.marked && other.marked) {
        take(one, 1);
        const bool agree = can_take(other);
        put_back(one);
        steps += 30;
        if (!agree) continue;
      }
      chosen = {&one, &other};
      best = one.value + other.value;
    }
  }
  budget_.spend(steps);
  if (chosen.first != nullptr) take(*chosen.first, 1);
  if (chosen.second != nullptr) take(*chosen.second, 1);
  return chosen.first != nullptr;
}

bool Filler::trade() {
  // The last pieces in were the makeshifts.
  boost::container::small_vector<Candidate*, 16> latest;
  for (Candidate* each : inside_ | std::views::reverse | std::views::take(traded_alone))
    latest.push_back(each);
  const auto is_key = [&](const Candidate& candidate) {
    return type_->locked && candidate.piece->unlocks && candidate.taken == 1 &&
           std::ranges::count_if(inside_, [](auto* each) { return each->piece->unlocks; }) == 1;
  };
  const std::size_t paired = std::min<std::size_t>(latest.size(), traded_in_pairs);
  for (Candidate* const one : latest) {
    if (is_key(*one)) continue;
    put_back(*one);
    if (add_better_than(one->value)) return true;
    take(*one, 1);
  }
  for (std::size_t first = 0; first < paired; ++first) {
    Candidate& one = *latest[first];
    if (is_key(one)) continue;
    put_back(one);
    for (std::size_t second = one.taken > 0 ? first : first + 1; second < paired; ++second) {
      Candidate& other = *latest[second];
      if (is_key(other)) continue;
      put_back(other);
      if (add_better_than(one.value + other.value)) return true;
      take(other, 1);
    }
    take(one, 1);
  }
  return false;
}

Filled Filler::fill(TypeId type, std::span<const Supply> supply) {
  type_ = &problem_.types[type];
  slack_ = type_->room;
  for (const Mark& mark : type_->marks) groups_[mark.group] = {mark.members, mark.limit};
  candidates_.clear();
  for (const Supply& each : supply) {
    const Piece& piece = problem_.pieces[each.piece];
    if (each.count == 0 || !problem_.admits(type, each.piece) || !slack_.holds(piece.size))
      continue;
    candidates_.push_back(
        {piece.size, each.value, &piece, each.piece, each.count, 0, !piece.marks.empty()});
  }
  budget_.spend(150 + 5 * supply.size());

  add_greedily();
  const bool is_choice =
      std::ranges::any_of(candidates_, [](auto& each) { return each.spare > 0; });
  for (int trades = 0; is_choice && !inside_.empty() && trades < max_trades && trade(); ++trades)
    add_greedily();

  Filled filled{{type}};
  filled.bin.parts.reserve(inside_.size());
  for (const Candidate* candidate : inside_) {
    filled.bin.parts.push_back({candidate->id, candidate->taken});
    filled.value += candidate->value * candidate->taken;
    for (const Mark& mark : candidate->piece->marks) groups_[mark.group] = {};
  }
  for (const Mark& mark : type_->marks) groups_[mark.group] = {};
  inside_.clear();
  return filled;
}

}  // namespace tenon::engine::packing
