#include "engine/disruption/advance.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "api/keys.hpp"
#include "engine/disruption/repack.hpp"

namespace tenon::engine::disruption {
namespace {

// Each step costs a check of the whole cluster, and the cluster moves on meanwhile.
constexpr std::size_t most_steps = 50;
// Spread may hold only if a move's nodes go in a certain order.
constexpr std::size_t most_orders = 12;

// A move's nodes, each time the one that adds least to the bill, so that a replacement is filled
// before the next is launched.
std::vector<Leaver> in_order(const Move& move) {
  std::map<std::string, std::set<const Replacement*>> needs;
  for (const Transfer& transfer : move.transfers) {
    if (const Replacement* each = move.replacement(transfer.to)) needs[transfer.from].insert(each);
  }
  std::set<const Replacement*> launched;
  const auto added = [&](const Leaver& leaver) {
    api::PriceMicros price = -leaver.price_micros;
    for (const Replacement* each : needs[leaver.name]) {
      if (!launched.contains(each)) price += each->node.offering->price_micros;
    }
    return price;
  };
  std::vector<Leaver> left = move.leavers;
  std::vector<Leaver> ordered;
  while (!left.empty()) {
    const auto next = std::ranges::min_element(left, {}, added);
    launched.merge(needs[next->name]);
    ordered.push_back(*next);
    left.erase(next);
  }
  return ordered;
}

std::string_view spread_key(const api::PodShape& shape) {
  const auto rule = std::ranges::find_if(shape.spread, [](const api::SpreadConstraint& each) {
    return each.required && each.topology_key != api::label::hostname;
  });
  return rule == shape.spread.end() ? std::string_view() : rule->topology_key;
}

// A spread that holds at the end of a move must also hold halfway. Replicas can swap destinations
// freely, so those that leave first take the ones in the emptiest domains.
void trade_places(const Layout& layout, Move& move, const std::vector<std::string>& first) {
  std::map<const api::PodShape*, std::vector<Transfer*>> replicas;
  for (Transfer& each : move.transfers) {
    if (!spread_key(*each.pod->shape).empty()) replicas[each.pod->shape.get()].push_back(&each);
  }
  if (replicas.empty()) return;
  std::map<std::pair<const api::PodShape*, std::string_view>, int> counts;
  for (const Slot& slot : layout.slots()) {
    if (slot.gone || std::ranges::contains(first, slot.node->name)) continue;
    for (const auto* pods : {&slot.node->pods, &slot.booked}) {
      for (const api::PodPtr& pod : *pods) {
        const api::PodShape* const shape = pod->shape.get();
        if (!replicas.contains(shape) || pod->meta.deleting()) continue;
        ++counts[{shape, api::value_of(*slot.node->labels, spread_key(*shape))}];
      }
    }
  }
  for (auto& [shape, transfers] : replicas) {
    const auto count_at = [&](const Transfer* transfer) -> int& {
      const Replacement* const launch = move.replacement(transfer->to);
      const api::Labels& labels = launch != nullptr
                                      ? launch->node.offering->market->labels
                                      : *layout.slots()[*layout.find(transfer->to)].node->labels;
      return counts[{shape, api::value_of(labels, spread_key(*shape))}];
    };
    const auto later = std::ranges::stable_partition(
        transfers, [&](const Transfer* each) { return std::ranges::contains(first, each->from); });
    for (auto next = transfers.begin(); next != later.begin(); ++next) {
      const auto emptiest = std::ranges::min_element(next, transfers.end(), {}, count_at);
      if (emptiest != next) std::swap((*next)->to, (*emptiest)->to);
      ++count_at(*next);
    }
  }
}

Step split(const Layout& layout, Move move, const std::vector<Leaver>& order, Allowance allowance) {
  std::vector<std::string> now;
  std::vector<std::string> later;
  for (const Leaver& leaver : order) {
    (allowance.take(leaver.pool_name, move.reason) ? now : later).push_back(leaver.name);
  }
  if (!later.empty()) trade_places(layout, move, now);
  Step step{move.part(now), move.part(later)};
  step.rest.begun = true;
  std::erase_if(step.rest.replacements,
                [&](const Replacement& each) { return step.now.replacement(each.name); });
  return step;
}

class Advance {
 public:
  Advance(const Survey& survey, std::vector<Move> target, Allowance allowance, OfferCache& cache)
      : survey_(survey),
        judge_(survey),
        actual_(survey),
        target_(std::move(target)),
        allowance_(std::move(allowance)),
        cache_(cache) {}

  Progress run() && {
    std::ranges::stable_partition(target_, &Move::begun);
    for (; next_ < target_.size(); ++next_) {
      Move& move = target_[next_];
      if (!is_ready(move) || progress_.steps.size() == most_steps) {
        progress_.later.push_back(std::move(move));
        continue;
      }
      Result<Step> step = step_of(move).or_else([&](const Error&) {
        return replan(move).and_then([&](const Move& fresh) { return step_of(fresh); });
      });
      for (const Leaver& leaver : move.leavers) {
        const auto has_it = [&](const Move& part) {
          return std::ranges::contains(part.leavers, leaver.name, &Leaver::name);
        };
        if (step && (has_it(step->now) || has_it(step->rest))) continue;
        progress_.called_off.push_back(
            {leaver.name, step ? "it may no longer go" : step.error().message});
      }
      if (step) take(std::move(*step));
    }
    return std::move(progress_);
  }

 private:
  [[nodiscard]] bool is_ready(const Move& move) const {
    const auto is_due = [&](const Leaver& leaver) {
      const auto node = actual_.find(leaver.name);
      return !node || survey_.nodes[*node].due;
    };
    return std::ranges::all_of(move.leavers, is_due) &&
           std::ranges::any_of(move.leavers, [&](const Leaver& leaver) {
             return allowance_.has(leaver.pool_name, move.reason);
           });
  }

  Result<Step> step_of(const Move& planned) {
    const Result<Move> move = judge_.approve(actual_, planned, Layout::Reach::cluster);
    if (!move) return std::unexpected(move.error());
    std::vector<Leaver> order = in_order(*move);
    for (std::size_t tries = 1;; ++tries) {
      Step step = split(actual_, *move, order, allowance_);
      if (step.rest.leavers.empty() || step.now.leavers.empty()) return step;
      const Result<> holds = Judge::check_places(actual_, step.now, Layout::Reach::cluster);
      if (holds) return step;
      if (tries == std::min(most_orders, order.size())) return alone(*move, step, holds.error());
      std::ranges::rotate(order, order.begin() + 1);
    }
  }

  // Makes two moves of a step whose first part does not hold without the rest.
  Result<Step> alone(const Move& move, const Step& step, const Error& why) {
    const auto names = step.rest.leavers | std::views::transform(&Leaver::name);
    Move rest = move.part(names | std::ranges::to<std::vector>());
    Result<Move> first = replan(step.now, &rest).and_then([&](Move fresh) {
      return judge_.approve(actual_, std::move(fresh), Layout::Reach::cluster);
    });
    if (!first) return std::unexpected(why);
    for (Replacement& each : rest.replacements) {
      rest.redirect(each.name, each.name + "/rest");
      each.name += "/rest";
    }
    return Step{std::move(*first), std::move(rest)};
  }

  // It leaves the other moves the room that they count on.
  Result<Move> replan(const Move& move, const Move* rest = nullptr) {
    Layout layout(survey_);
    if (rest != nullptr) layout.reserve(*rest);
    for (const Step& step : progress_.steps) {
      layout.book(step.now);
      layout.reserve(step.rest);
    }
    for (const Move& other : progress_.later) layout.reserve(other);
    for (const Move& other : target_ | std::views::drop(next_ + 1)) layout.reserve(other);
    return Repacker(layout, cache_).replan(move, judge_);
  }

  void take(Step step) {
    if (step.now.leavers.empty()) {
      step.rest.begun = target_[next_].begun;
      progress_.later.push_back(std::move(step.rest));
      return;
    }
    for (const Leaver& leaver : step.now.leavers) {
      std::ignore = allowance_.take(leaver.pool_name, step.now.reason);
    }
    actual_.book(step.now);
    progress_.steps.push_back(std::move(step));
  }

  const Survey& survey_;
  Judge judge_;
  Layout actual_;
  std::vector<Move> target_;
  std::size_t next_ = 0;
  Allowance allowance_;
  OfferCache& cache_;
  Progress progress_;
};

}  // namespace

void Allowance::set(const std::string& pool, api::DisruptionReason reason, std::int64_t nodes) {
  left_[pool][std::to_underlying(reason)] = nodes;
}

bool Allowance::has(std::string_view pool, api::DisruptionReason reason) const {
  const auto found = left_.find(pool);
  return found != left_.end() && found->second[std::to_underlying(reason)] > 0;
}

bool Allowance::take(std::string_view pool, api::DisruptionReason reason) {
  if (!has(pool, reason)) return false;
  for (std::int64_t& left : left_.find(pool)->second) --left;
  return true;
}

Progress advance(const Survey& survey, std::vector<Move> target, Allowance allowance,
                 OfferCache& cache) {
  return Advance(survey, std::move(target), std::move(allowance), cache).run();
}

}  // namespace tenon::engine::disruption
