#include "engine/disruption/repack.hpp"

#include <algorithm>
#include <cmath>

#include "api/keys.hpp"

namespace tenon::engine::disruption {
namespace {

constexpr int steps_per_hole = 200;
// Offered beyond those that were filled, for pods that topology turns away from their holes.
constexpr std::size_t spare_hosts = 8;

// The pods of one shape that have no hole yet.
struct Batch {
  const api::PodShape* shape = nullptr;
  Load load;
  double value = 0;
  bool one_to_a_node = false;
  std::vector<PodIndex> pods;
};

bool keeps_apart(const api::PodShape& shape) {
  return !shape.host_ports.empty() ||
         std::ranges::any_of(shape.pod_anti_affinity.required, [&](const api::PodTerm& term) {
           return term.selector && term.selector->matches(shape.labels);
         });
}

// The planner weighs preferences only for pods that come with no place.
bool has_preferences(const api::PodShape& shape) {
  return !shape.node_affinity.preferred.empty() || !shape.pod_affinity.preferred.empty() ||
         !shape.pod_anti_affinity.preferred.empty() ||
         !std::ranges::all_of(shape.spread, &api::SpreadConstraint::required);
}

bool has_shape(const Slot& slot, const api::PodShape* shape, bool with_arrivals) {
  const auto is_it = [&](const api::PodPtr& pod) { return pod->shape.get() == shape; };
  return std::ranges::any_of(slot.node->pods, is_it) || std::ranges::any_of(slot.booked, is_it) ||
         (with_arrivals && std::ranges::any_of(slot.arrivals, is_it, &Mover::pod));
}

// A depth-first search, cut short, for the pods that fill one hole best.
class Knapsack {
 public:
  void offer(Batch& batch, int most) { items_.push_back({&batch, most}); }

  template <class Take>
  void fill(const Load& room, Take take) {
    search(0, room, 0);
    for (const Item& item : items_) {
      for (int i = 0; i < item.best; ++i) take(*item.batch);
    }
  }

 private:
  struct Item {
    Batch* batch = nullptr;
    int most = 0;
    int count = 0;
    int best = 0;
  };

  void search(std::size_t from, const Load& room, double value) {
    if (value > best_value_) {
      best_value_ = value;
      for (Item& item : items_) item.best = item.count;
    }
    for (std::size_t at = from; at < items_.size() && steps_ < steps_per_hole; ++at) {
      Item& item = items_[at];
      const double copies = std::min<double>(item.most, 1 / item.batch->load.share_of(room) + 1e-9);
      for (item.count = static_cast<int>(copies); item.count > 0; --item.count) {
        if (++steps_ > steps_per_hole) break;
        Load left = room;
        for (int i = 0; i < item.count; ++i) left -= item.batch->load;
        search(at + 1, left, value + item.count * item.batch->value);
      }
      item.count = 0;
    }
  }

  std::vector<Item> items_;
  double best_value_ = 0;
  int steps_ = 0;
};

}  // namespace

Repacker::Repacker(Layout& layout, OfferCache& cache)
    : layout_(layout), cache_(cache), appraiser_(layout.survey().snapshot) {}

double Repacker::worth(const Slot& slot) {
  return appraiser_.worth(slot.load, slot.pool_name(), slot.capacity_type(), slot.price_micros);
}

bool Repacker::takes_pods(SlotId id, api::DisruptionReason reason) const {
  const Slot& slot = layout_.slots()[id];
  if (slot.launch || slot.gone || slot.leaving || slot.node->deleting || !slot.node->initialized)
    return false;
  const Standing& standing = layout_.survey().nodes[id];
  return !standing.closed && standing.may_go != api::DisruptionReason::drifted &&
         (standing.settled || reason == api::DisruptionReason::drifted);
}

Attempt Repacker::propose(Trial trial, std::span<const SlotId> hosts, double bias) {
  const std::vector<Mover> movers = layout_.movers_of(trial);
  std::vector<Batch> batches;
  for (PodIndex pod = 0; pod < movers.size(); ++pod) {
    const api::PodShape* const shape = movers[pod].pod->shape.get();
    auto batch = std::ranges::find(batches, shape, &Batch::shape);
    if (batch == batches.end()) {
      const Slot& origin = layout_.slots()[movers[pod].origin];
      const Load load(shape->requests);
      const double worth =
          appraiser_.worth(load, origin.pool_name(), origin.capacity_type(), origin.price_micros);
      batch = batches.insert(batch, {shape, load, std::pow(1 + worth, bias), keeps_apart(*shape)});
    }
    batch->pods.push_back(pod);
  }
  std::ranges::stable_sort(batches, std::greater(), &Batch::value);

  std::vector<std::optional<SlotId>> holes(movers.size());
  std::size_t unplaced = movers.size();
  // Returns whether any of the pods, placed or not, would fit.
  const auto fill = [&](SlotId id, bool shaken) {
    const Slot& slot = layout_.slots()[id];
    Load room = slot.room;
    if (shaken) {
      for (const Mover& mover : slot.arrivals) room += Load(mover.pod->shape->requests);
    }
    Knapsack knapsack;
    bool of_use = false;
    for (Batch& batch : batches) {
      if (!batch.load.fits_in(room) || !suits(*batch.shape, *slot.node) ||
          (batch.one_to_a_node && has_shape(slot, batch.shape, !shaken))) {
        continue;
      }
      of_use = true;
      if (batch.pods.empty()) continue;
      knapsack.offer(batch, batch.one_to_a_node ? 1 : static_cast<int>(batch.pods.size()));
    }
    knapsack.fill(room, [&](Batch& batch) {
      holes[batch.pods.back()] = id;
      batch.pods.pop_back();
      --unplaced;
    });
    return of_use;
  };

  for (const SlotId id : trial.shaken) fill(id, true);
  std::size_t spares = 0;
  for (const SlotId id : hosts) {
    if (unplaced == 0 && spares == spare_hosts) break;
    if (std::ranges::contains(trial.going, id) || std::ranges::contains(trial.shaken, id)) continue;
    const std::size_t before = unplaced;
    if (!fill(id, false) || (unplaced == before && spares == spare_hosts)) continue;
    if (unplaced == before) ++spares;
    trial.hosts.push_back(id);
  }

  Attempt attempt = layout_.pose(std::move(trial));
  for (PodIndex pod = 0; pod < holes.size(); ++pod) {
    WaitingPod& waiting = attempt.snapshot.waiting[pod];
    if (!holes[pod]) continue;
    const ExistingNode& node = *layout_.slots()[*holes[pod]].node;
    const bool weighs_preferences =
        (attempt.snapshot.policy.respect_preferences && has_preferences(*waiting.pod->shape)) ||
        std::ranges::contains(node.taints, api::Effect::prefer_no_schedule, &api::Taint::effect);
    if (!weighs_preferences) waiting.planned_node = node.name;
  }
  return attempt;
}

double Repacker::worth_left(const Attempt& attempt) {
  Load load;
  for (const auto& [pod, planned_node] : attempt.snapshot.waiting) {
    if (planned_node.empty() && !has_preferences(*pod->shape)) load += Load(pod->shape->requests);
  }
  const Slot& first = layout_.slots()[attempt.trial.going.front()];
  api::PriceMicros price = 0;
  for (const SlotId id : attempt.trial.going) price += layout_.slots()[id].price_micros;
  return appraiser_.worth(load, first.pool_name(), first.capacity_type(), price);
}

void Repacker::plan(Attempt& attempt) {
  attempt.plan = make_plan(attempt.snapshot, {.cache = &cache_});
}

Result<Move> Repacker::replan(const Move& move, const Judge& judge) {
  Trial trial;
  for (const Leaver& leaver : move.leavers) {
    const auto node = layout_.find(leaver.name);
    if (node && layout_.may_go(*node) == move.reason) trial.going.push_back(*node);
  }
  if (trial.going.empty()) return fail(ErrorKind::conflict, "it may no longer go");

  std::vector<SlotId> hosts;
  for (const Transfer& transfer : move.transfers) {
    const auto host = layout_.find(transfer.to);
    if (host && !layout_.slots()[*host].gone && !layout_.slots()[*host].node->deleting &&
        layout_.survey().nodes[*host].drifted_at == Time() &&
        !std::ranges::contains(hosts, *host)) {
      hosts.push_back(*host);
    }
  }
  const std::vector<SlotId> planned = hosts;
  for (SlotId id = 0; id < layout_.slots().size(); ++id) {
    if (takes_pods(id, move.reason) && !std::ranges::contains(planned, id)) hosts.push_back(id);
  }

  Attempt attempt = propose(std::move(trial), hosts);
  plan(attempt);
  if (!attempt.plan.left_over.empty()) return std::unexpected(no_place(attempt));
  if (move.reason == api::DisruptionReason::underutilized && !move.begun) {
    if (const auto allowed = judge.check_spot(attempt); !allowed) {
      return std::unexpected(allowed.error());
    }
  }
  Move fresh = layout_.as_move(attempt);
  fresh.reason = move.reason;
  fresh.begun = move.begun;
  return fresh;
}

}  // namespace tenon::engine::disruption
