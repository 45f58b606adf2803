#include "engine/disruption/search.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <ranges>

#include "api/keys.hpp"
#include "engine/disruption/repack.hpp"
#include "engine/disruption/worth.hpp"

namespace tenon::engine::disruption {
namespace {

using api::DisruptionReason;

// One unit is about what it takes to plan for one more pod.
constexpr std::int64_t work_limit = 90'000;
constexpr std::int64_t work_per_plan = 100;
constexpr std::size_t most_nodes_at_once = 12;
constexpr std::size_t nearest_kin = 3;
constexpr std::size_t most_pods_at_once = 400;

class Search {
 public:
  Search(const Survey& survey, std::span<const Move> booked, bool lean, OfferCache& cache,
         std::stop_token stop)
      : survey_(survey),
        stop_(std::move(stop)),
        judge_(survey, lean),
        draft_(survey),
        agreed_(survey),
        drafter_(draft_, cache),
        mender_(agreed_, cache) {
    for (const Move& move : booked) {
      draft_.book(move);
      agreed_.book(move);
    }
  }

  Findings run() && {
    replace_drifted();
    agree(DisruptionReason::drifted);
    remove_singly();
    recombine();
    merge_pairs();
    agree(DisruptionReason::underutilized);
    for (auto& [node, reason] : stays_) {
      if (!agreed_.slots()[node].gone) {
        findings_.stays.push_back({survey_.snapshot.nodes[node].name, std::move(reason)});
      }
    }
    return std::move(findings_);
  }

 private:
  [[nodiscard]] const Slot& slot(SlotId id) const { return draft_.slots()[id]; }
  [[nodiscard]] bool has_work_left(std::int64_t limit = work_limit) const {
    return work_ < limit && !stop_.stop_requested();
  }
  // The same on every platform, unlike the standard's distributions.
  std::size_t below(std::size_t count) { return random_() % count; }

  [[nodiscard]] bool is_removable(SlotId id) const {
    return slot(id).launch ? !slot(id).gone && slot(id).booked.empty()
                           : draft_.may_go(id) == DisruptionReason::underutilized;
  }

  // What removing it must earn, now that its arrivals move anyway.
  [[nodiscard]] api::PriceMicros toll(SlotId id) const {
    return slot(id).launch ? 0 : judge_.balance().toll(id);
  }

  // The share of its price that removing it could not save.
  void score(SlotId id) {
    scores_.resize(draft_.slots().size());
    scores_[id] = (drafter_.worth(slot(id)) + static_cast<double>(toll(id))) /
                  static_cast<double>(std::max<api::PriceMicros>(slot(id).price_micros, 1));
  }

  // Nodes that stay in any case are filled first, and then the best.
  [[nodiscard]] auto host_rank() const {
    return [this](SlotId id) { return std::tuple(is_removable(id), -scores_[id], id); };
  }

  void open_hosts(DisruptionReason reason) {
    hosts_.clear();
    for (SlotId id = 0; id < draft_.slots().size(); ++id) {
      score(id);
      if (drafter_.takes_pods(id, reason)) hosts_.push_back(id);
    }
    std::ranges::sort(hosts_, {}, host_rank());
  }

  Attempt propose(Trial trial, double bias = 1.1) {
    Attempt attempt = drafter_.propose(std::move(trial), hosts_, bias);
    std::size_t bystanders = hosts_.size() / 8;
    for (const ExistingNode& node : attempt.snapshot.nodes) bystanders += 4 + node.pods.size();
    work_ += static_cast<std::int64_t>(1 + attempt.movers.size() / 4 + bystanders / 32);
    return attempt;
  }

  Result<> plan(Attempt& attempt) {
    drafter_.plan(attempt);
    work_ += work_per_plan + std::ssize(attempt.movers) + std::ssize(attempt.slots);
    if (!attempt.plan.left_over.empty()) return std::unexpected(no_place(attempt));
    return {};
  }

  void apply(const Attempt& attempt) {
    const SlotId first_new = draft_.slots().size();
    draft_.apply(attempt);
    const Trial& trial = attempt.trial;
    std::vector<SlotId> rescored;
    for (const auto* ids : {&trial.going, &trial.hosts, &trial.shaken}) {
      for (const SlotId id : *ids) {
        if (std::erase(hosts_, id) > 0 && !slot(id).gone) rescored.push_back(id);
        score(id);
      }
    }
    for (SlotId id = first_new; id < draft_.slots().size(); ++id) score(id);
    for (const SlotId id : rescored) {
      hosts_.insert(std::ranges::lower_bound(hosts_, host_rank()(id), {}, host_rank()), id);
    }
  }

  // The empty ones first, then the oldest. Several of a pool are packed together.
  void replace_drifted() {
    std::map<std::string_view, std::vector<NodeIndex>> by_pool;
    for (NodeIndex node = 0; node < survey_.nodes.size(); ++node) {
      if (draft_.may_go(node) != DisruptionReason::drifted || survey_.nodes[node].tried) continue;
      by_pool[survey_.nodes[node].pool->meta.name].push_back(node);
    }
    if (by_pool.empty()) return;
    open_hosts(DisruptionReason::drifted);
    // Each pool gets its share of the work, and half is kept for consolidation.
    const std::int64_t share = work_limit / 2 / std::ssize(by_pool);
    for (auto& [pool, nodes] : by_pool) {
      std::ranges::sort(nodes, {}, [&](NodeIndex node) {
        return std::tuple(!slot(node).load.fits_in({}), survey_.nodes[node].drifted_at,
                          std::string_view(slot(node).node->name));
      });
      const std::int64_t limit = work_ + share;
      for (const auto group : nodes | std::views::chunk(most_nodes_at_once / 3)) {
        if (!has_work_left(limit)) {
          findings_.complete = false;
          break;
        }
        replace_drifted(group | std::ranges::to<std::vector>());
      }
    }
  }

  void replace_drifted(const std::vector<SlotId>& group) {
    Attempt attempt = propose({.going = group});
    const Result<> planned = plan(attempt);
    if (planned) {
      apply(attempt);
    } else if (group.size() == 1) {
      stays_[group.front()] = planned.error().message;
    } else {
      for (const SlotId id : group) replace_drifted({id});
    }
  }

  // Applies the attempt if it saves more than its toll.
  Result<> consolidate(Attempt& attempt) {
    if (auto planned = plan(attempt); !planned) return planned;
    api::PriceMicros saving = -attempt.plan.cost_micros;
    api::PriceMicros tolls = 0;
    for (const SlotId id : attempt.trial.going) {
      saving += slot(id).price_micros;
      tolls += toll(id);
    }
    const bool only_removes = attempt.plan.new_nodes.empty();
    if (saving < tolls || (saving == tolls && !only_removes)) {
      return std::unexpected(too_little(saving, tolls));
    }
    if (auto allowed = judge_.check_spot(attempt); !allowed) return allowed;
    apply(attempt);
    return {};
  }

  void note_refusal(NodeIndex node, const Plan& plan) {
    const api::PriceMicros saving = slot(node).price_micros - plan.cost_micros;
    for (Score& each : judge_.balance().scores({&node, 1}, saving)) {
      if (saving > 0 && !each.is_enough()) findings_.unbalanced.push_back(std::move(each));
    }
  }

  // The worst node's pods fill the holes of the best, until the two ends meet.
  void remove_singly() {
    open_hosts(DisruptionReason::underutilized);
    std::vector<NodeIndex> untried;
    for (NodeIndex node = 0; node < survey_.nodes.size(); ++node) {
      if (is_removable(node) && !survey_.nodes[node].tried) untried.push_back(node);
    }
    std::ranges::sort(untried, {}, [&](NodeIndex node) -> auto& { return slot(node).node->name; });
    while (!untried.empty() && has_work_left()) {
      const auto worst =
          std::ranges::min_element(untried, {}, [&](NodeIndex node) { return scores_[node]; });
      const NodeIndex node = *worst;
      untried.erase(worst);
      Attempt attempt = propose({.going = {node}});
      if (const Result<> done = consolidate(attempt); !done) {
        stays_[node] = done.error().message;
        if (attempt.plan.left_over.empty()) note_refusal(node, attempt.plan);
      }
    }
    findings_.complete = findings_.complete && untried.empty();
  }

  // Takes the more wasteful of two at random out of the list.
  SlotId draw(std::vector<SlotId>& ids) {
    const auto waste = [&](std::size_t at) {
      return (1 - scores_[ids[at]]) * static_cast<double>(slot(ids[at]).price_micros);
    };
    const std::size_t first = below(ids.size());
    const std::size_t second = below(ids.size());
    std::swap(ids[waste(first) >= waste(second) ? first : second], ids.back());
    const SlotId id = ids.back();
    ids.pop_back();
    return id;
  }

  // A few nodes, mostly of one pool and architecture, and some of those that have been given pods.
  std::optional<Trial> draw_neighbourhood() {
    std::vector<SlotId> removable;
    std::vector<SlotId> planned;
    std::vector<SlotId> filled;
    for (SlotId id = 0; id < draft_.slots().size(); ++id) {
      if (is_removable(id)) removable.push_back(id);
      if (is_removable(id) && slot(id).launch) planned.push_back(id);
      if (!slot(id).launch && !slot(id).arrivals.empty()) filled.push_back(id);
    }
    work_ += std::ssize(draft_.slots()) / 64;
    if (removable.empty()) return std::nullopt;

    const SlotId seed = draw(planned.empty() || below(2) == 0 ? removable : planned);
    std::erase(removable, seed);
    if (below(4) != 0) {
      const auto kind = [&](SlotId id) {
        return std::pair(slot(id).pool_name(),
                         api::value_of(*slot(id).node->labels, api::label::arch));
      };
      std::erase_if(removable, [&, own = kind(seed)](SlotId id) { return kind(id) != own; });
    }
    Trial trial{.going = {seed}};
    const std::size_t size = 1 + below(below(8) == 0 ? most_nodes_at_once : 3);
    Load load = slot(seed).load;
    while (trial.going.size() < size && !removable.empty() && load.pods() < most_pods_at_once) {
      trial.going.push_back(draw(removable));
      load += slot(trial.going.back()).load;
    }
    std::erase_if(filled, [&](SlotId id) { return std::ranges::contains(trial.going, id); });
    for (std::size_t count = below(7); count > 0 && !filled.empty(); --count) {
      trial.shaken.push_back(draw(filled));
    }
    return trial;
  }

  // Plans neighbourhoods afresh until many in a row have gained nothing.
  void recombine() {
    const auto nodes = std::ranges::count_if(std::views::iota(SlotId{0}, draft_.slots().size()),
                                             [&](SlotId id) { return is_removable(id); });
    const std::int64_t patience = std::min<std::int64_t>(8 + nodes * (nodes + 3), 600);
    for (std::int64_t failures = 0; failures < patience && has_work_left(); ++failures) {
      std::optional<Trial> trial = draw_neighbourhood();
      if (!trial) return;
      double most = 0;
      for (const SlotId id : trial->going) {
        most += static_cast<double>(slot(id).price_micros - toll(id));
      }
      Attempt attempt = propose(std::move(*trial), 0.9 + 0.05 * static_cast<double>(below(10)));
      // The estimate knows nothing of other pools or of mixing types, so it is not always heeded.
      if (drafter_.worth_left(attempt) >= most && below(8) != 0) continue;
      if (consolidate(attempt)) failures = 0;
    }
  }

  // Chance may never have drawn the two that belong together, so each node meets its nearest kin.
  void merge_pairs() {
    std::vector<SlotId> ids;
    for (SlotId id = 0; id < draft_.slots().size(); ++id) {
      if (is_removable(id)) ids.push_back(id);
    }
    std::ranges::stable_sort(ids, {}, [&](SlotId id) {
      const api::Labels& labels = *slot(id).node->labels;
      return std::tuple(slot(id).pool_name(), api::value_of(labels, api::label::arch),
                        api::value_of(labels, api::label::zone), slot(id).price_micros);
    });
    for (std::size_t distance = 1; distance <= nearest_kin; ++distance) {
      for (std::size_t at = distance; at < ids.size() && has_work_left(); ++at) {
        const std::vector pair{ids[at - distance], ids[at]};
        if (!is_removable(pair[0]) || !is_removable(pair[1])) continue;
        Attempt attempt = propose({.going = pair});
        std::ignore = consolidate(attempt);
      }
    }
  }

  // The draft's moves were found together. Each must also hold when only those before it are made.
  void agree(DisruptionReason reason) {
    std::vector<Move> moves = draft_.take_moves(reason);
    if (reason == DisruptionReason::underutilized) {
      std::ranges::stable_sort(moves, std::greater(), [](const Move& move) {
        return move.saving_micros() / std::ssize(move.leavers);
      });
    }
    const auto approve = [&](Move move) {
      return judge_.approve(agreed_, std::move(move), Layout::Reach::neighbourhood);
    };
    std::vector<Move> refused;
    const auto accept = [&](Move move) {
      agreed_.book(move);
      findings_.moves.push_back(std::move(move));
    };
    for (Move& move : moves) {
      if (stop_.stop_requested()) break;
      if (Result<Move> approved = approve(move)) {
        accept(std::move(*approved));
      } else {
        refused.push_back(std::move(move));
      }
    }
    for (const Move& move : refused) {
      if (stop_.stop_requested()) break;
      Result<Move> approved = approve(move).or_else(
          [&](const Error&) { return mender_.replan(move, judge_).and_then(approve); });
      if (approved) {
        accept(std::move(*approved));
        continue;
      }
      for (const Leaver& leaver : move.leavers) {
        stays_[*agreed_.find(leaver.name)] = approved.error().message;
      }
    }
  }

  const Survey& survey_;
  std::stop_token stop_;
  Judge judge_;
  Layout draft_;
  Layout agreed_;
  Repacker drafter_;
  Repacker mender_;
  std::vector<double> scores_;  // By slot.
  std::vector<SlotId> hosts_;
  std::map<NodeIndex, std::string> stays_;
  std::minstd_rand random_{1};  // NOLINT(bugprone-random-generator-seed): one input, one answer.
  std::int64_t work_ = 0;
  Findings findings_;
};

}  // namespace

Findings find_moves(const Survey& survey, std::span<const Move> booked, OfferCache& cache,
                    const std::stop_token& stop) {
  const api::PriceMicros bound = least_fleet_cost(survey, cache);
  Findings findings = Search(survey, booked, is_lean(survey, booked, bound), cache, stop).run();
  findings.lower_bound_micros = bound;
  return findings;
}

}  // namespace tenon::engine::disruption
