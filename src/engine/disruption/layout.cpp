#include "engine/disruption/layout.hpp"

#include <algorithm>
#include <set>

#include <boost/pending/disjoint_sets.hpp>

#include "api/keys.hpp"
#include "engine/disruption/toll.hpp"

namespace tenon::engine::disruption {
namespace {

ExistingNode as_existing(const Replacement& replacement, SlotId id) {
  const NewNode& node = replacement.node;
  api::Labels labels = node.labels;
  api::overlay(labels, *node.type->labels);
  api::overlay(labels, node.offering->market->labels);
  return {.name = fmt::format("new/{}", id),
          .labels = std::make_shared<const api::Labels>(std::move(labels)),
          .taints = replacement.pool.pool->template_spec.taints,
          .allocatable = node.type->allocatable};
}

// Until a claim has launched, limits must allow for the largest type that it lists.
void charge_fallbacks(std::vector<Pool>& pools, const Replacement& replacement) {
  const auto pool =
      std::ranges::find(pools, replacement.pool.pool->meta.name,
                        [](const Pool& each) -> auto& { return each.pool->meta.name; });
  if (pool == pools.end() || pool->pool->limits.empty()) return;
  const api::Requirements required(replacement.node.requirements);
  api::Resources extra;
  for (const api::InstanceType& type : replacement.pool.catalog->types) {
    if (required.allows(api::label::instance_type, type.name)) extra.raise_to(type.capacity);
  }
  extra -= replacement.node.type->capacity;
  pool->usage += extra;
}

// With no room, so that it takes no pods.
ExistingNode as_bystander(const ExistingNode& node) {
  return {.name = node.name,
          .labels = node.labels,
          .taints = node.taints,
          .initialized = node.initialized,
          .deleting = node.deleting};
}

}  // namespace

std::string_view Slot::pool_name() const {
  return api::value_of(*node->labels, api::label::node_pool);
}

std::string_view Slot::capacity_type() const {
  return api::value_of(*node->labels, api::label::capacity_type);
}

Layout::Layout(const Survey& survey)
    : survey_(survey), company_(survey.snapshot), pools_(survey.snapshot.pools) {
  for (const ExistingNode& node : survey.snapshot.nodes) {
    const NodeIndex index = slots_.size();
    by_name_.emplace(node.name, index);
    by_zone_[api::value_of(*node.labels, api::label::zone)].push_back(index);
    Slot& slot = slots_.emplace_back(Slot{.node = &node,
                                          .price_micros = survey.nodes[index].price_micros,
                                          .room = Load(node.allocatable)});
    for (const api::PodPtr& pod : node.pods) {
      const Load load(pod->shape->requests);
      slot.room -= load;
      if (pod->reschedulable()) slot.load += load;
    }
  }
  for (const auto& [pod, planned_node] : survey.snapshot.waiting) {
    const auto node = find(planned_node);
    if (!node || slots_[*node].node->deleting) continue;
    company_.add(pod, *node);
    seat(pod, *node);
    slots_[*node].booked.push_back(pod);
  }
}

std::optional<NodeIndex> Layout::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<api::DisruptionReason> Layout::may_go(NodeIndex node) const {
  if (slots_[node].gone || !slots_[node].booked.empty()) return std::nullopt;
  return survey_.nodes[node].may_go;
}

std::vector<Mover> Layout::movers_of(const Trial& trial) const {
  std::vector<Mover> movers;
  for (const SlotId id : trial.going) {
    std::ranges::copy(slots_[id].arrivals, std::back_inserter(movers));
    if (slots_[id].launch) continue;
    for (api::PodPtr& pod : movable_pods(survey_, id)) movers.push_back({std::move(pod), id});
  }
  for (const SlotId id : trial.shaken) {
    std::ranges::copy(slots_[id].arrivals, std::back_inserter(movers));
  }
  return movers;
}

Leaver Layout::leaver(NodeIndex node) const {
  return {slots_[node].node->name, survey_.nodes[node].pool->meta.name, slots_[node].price_micros};
}

void Layout::seat(const api::PodPtr& pod, SlotId id) {
  const Load load(pod->shape->requests);
  slots_[id].load += load;
  slots_[id].room -= load;
  moved_to_[pod->meta.uid] = id;
}

// A node whose type is no longer listed gives back only what is surely in its capacity.
void Layout::charge(std::vector<Pool>& pools, SlotId id, int sign) const {
  const Slot& slot = slots_[id];
  for (Pool& pool : pools) {
    if (pool.pool->meta.name != slot.pool_name() || pool.pool->limits.empty()) continue;
    const api::InstanceType* const type =
        pool.catalog->find(api::value_of(*slot.node->labels, api::label::instance_type));
    for (const auto& [name, amount] : type != nullptr ? type->capacity : slot.node->allocatable) {
      pool.usage.add(name, sign * amount);
    }
    pool.usage.add(api::resource::nodes, sign);
  }
}

SlotId Layout::open(Replacement replacement) {
  const SlotId id = slots_.size();
  const ExistingNode& node = planned_nodes_.emplace_back(as_existing(replacement, id));
  const api::PriceMicros price = replacement.node.offering->price_micros;
  replacement.name = node.name;
  slots_.push_back({.node = &node,
                    .launch = std::move(replacement),
                    .price_micros = price,
                    .room = Load(node.allocatable)});
  charge(pools_, id, 1);
  return id;
}

void Layout::close(SlotId id) {
  Slot& slot = slots_[id];
  if (slot.gone || slot.node->deleting) return;
  slot.gone = true;
  slot.arrivals.clear();
  charge(pools_, id, -1);
}

void Layout::book(const Move& move) {
  std::map<std::string_view, SlotId> opened;
  for (const Replacement& each : move.replacements) {
    opened[each.name] = open(each);
    charge_fallbacks(pools_, each);
  }
  for (const Leaver& leaver : move.leavers) {
    if (const auto node = find(leaver.name)) close(*node);
  }
  for (const Transfer& transfer : move.transfers) {
    const auto to = opened.contains(transfer.to) ? opened[transfer.to] : find(transfer.to);
    if (!to) continue;
    seat(transfer.pod, *to);
    slots_[*to].booked.push_back(transfer.pod);
  }
}

void Layout::reserve(const Move& move) {
  for (const Leaver& leaver : move.leavers) {
    if (const auto node = find(leaver.name)) slots_[*node].leaving = true;
  }
  for (const Transfer& transfer : move.transfers) {
    const auto to = find(transfer.to);
    if (!to) continue;
    api::PodPtr pod = transfer.pod;
    if (!pod->shape->spread.empty() || !pod->shape->pod_affinity.required.empty()) {
      auto bulk =
          std::make_shared<const api::PodShape>(api::PodShape{.requests = pod->shape->requests});
      pod = std::make_shared<const api::Pod>(api::Pod{.shape = std::move(bulk)});
    }
    slots_[*to].room -= Load(pod->shape->requests);
    slots_[*to].booked.push_back(std::move(pod));
  }
}

void Layout::add_whole(Attempt& attempt, SlotId id) const {
  const Slot& slot = slots_[id];
  ExistingNode& node = attempt.snapshot.nodes.emplace_back(*slot.node);
  attempt.slots.push_back(id);
  node.pods.insert(node.pods.end(), slot.booked.begin(), slot.booked.end());
  if (std::ranges::contains(attempt.trial.shaken, id)) return;
  for (const Mover& mover : slot.arrivals) node.pods.push_back(mover.pod);
}

void Layout::add_company(Attempt& attempt) {
  std::set<const Company::Seats*> crowds;
  for (const Mover& mover : attempt.movers) {
    const auto& company = company_.of(*mover.pod->shape);
    crowds.insert(company.begin(), company.end());
  }
  if (crowds.empty()) return;

  std::set<SlotId> dealt_with(attempt.slots.begin(), attempt.slots.end());
  dealt_with.insert(attempt.trial.going.begin(), attempt.trial.going.end());
  std::map<SlotId, std::vector<api::PodPtr>> bystanders;
  for (const Company::Seats* seats : crowds) {
    for (const auto& [pod, node] : *seats) {
      const auto moved = slots_[node].gone ? moved_to_.find((*pod)->meta.uid) : moved_to_.end();
      const SlotId id = moved == moved_to_.end() ? node : moved->second;
      if (!slots_[id].gone && !dealt_with.contains(id)) bystanders[id].push_back(*pod);
    }
  }
  // A zone or a host that has none of the pods still counts in a spread.
  for (const auto& [zone, nodes] : by_zone_) {
    const auto witness = std::ranges::find_if(nodes, [&](NodeIndex node) {
      return !slots_[node].gone && !slots_[node].node->deleting && !dealt_with.contains(node) &&
             !bystanders.contains(node);
    });
    if (witness != nodes.end()) bystanders.try_emplace(*witness);
  }
  for (auto& [id, pods] : bystanders) {
    attempt.snapshot.nodes.emplace_back(as_bystander(*slots_[id].node)).pods = std::move(pods);
    attempt.slots.push_back(id);
  }
}

void Layout::add_storage(Snapshot& snapshot) const {
  const Snapshot& whole = survey_.snapshot;
  snapshot.storage.classes = whole.storage.classes;
  const auto add = [&](const api::PodShape& shape) {
    if (const auto labels = whole.namespace_labels.find(shape.ns);
        labels != whole.namespace_labels.end()) {
      snapshot.namespace_labels.try_emplace(shape.ns, labels->second);
    }
    for (const std::string& name : shape.volume_claims) {
      const auto claim = whole.storage.claims.find({shape.ns, name});
      if (claim == whole.storage.claims.end()) continue;
      snapshot.storage.claims.insert(*claim);
      const auto volume = whole.storage.volumes.find(claim->second->volume_name);
      if (volume != whole.storage.volumes.end()) snapshot.storage.volumes.insert(*volume);
    }
  };
  for (const Daemon& daemon : snapshot.daemons) add(*daemon.shape);
  for (const WaitingPod& each : snapshot.waiting) add(*each.pod->shape);
  for (const ExistingNode& node : snapshot.nodes) {
    for (const api::PodPtr& pod : node.pods) add(*pod->shape);
  }
}

Attempt Layout::pose(Trial trial, Reach reach) {
  Attempt attempt{.trial = std::move(trial)};
  Snapshot& snapshot = attempt.snapshot;
  snapshot.pools = pools_;
  snapshot.daemons = survey_.snapshot.daemons;
  snapshot.policy = survey_.snapshot.policy;

  attempt.movers = movers_of(attempt.trial);
  for (const SlotId id : attempt.trial.going) charge(snapshot.pools, id, -1);
  for (const Mover& mover : attempt.movers) {
    snapshot.waiting.push_back({company_.without_lost_preferences(mover.pod, mover.origin)});
  }

  if (reach == Reach::cluster) {
    for (SlotId id = 0; id < slots_.size(); ++id) {
      if (!slots_[id].gone && !std::ranges::contains(attempt.trial.going, id)) {
        add_whole(attempt, id);
      }
    }
  } else {
    for (const SlotId id : attempt.trial.shaken) add_whole(attempt, id);
    for (const SlotId id : attempt.trial.hosts) add_whole(attempt, id);
    add_company(attempt);
  }
  add_storage(snapshot);
  return attempt;
}

Move Layout::as_move(const Attempt& attempt) const {
  Move move;
  for (const SlotId id : attempt.trial.going) move.leavers.push_back(leaver(id));
  const auto send = [&](PodIndex pod, const std::string& to) {
    const Mover& mover = attempt.movers[pod];
    move.transfers.push_back({mover.pod, slots_[mover.origin].node->name, to});
  };
  for (const auto& [pod, node] : attempt.plan.placements) {
    send(pod, attempt.snapshot.nodes[node].name);
  }
  for (const NewNode& node : attempt.plan.new_nodes) {
    const std::string name = fmt::format("new/{}", move.replacements.size());
    move.replacements.push_back({name, survey_.snapshot.pools[node.pool], node});
    for (const PodIndex pod : node.pods) send(pod, name);
  }
  return move;
}

void Layout::apply(const Attempt& attempt) {
  for (const SlotId id : attempt.trial.going) {
    close(id);
    if (!slots_[id].launch) removed_.push_back(id);
  }
  for (const SlotId id : attempt.trial.shaken) {
    for (const Mover& mover : std::exchange(slots_[id].arrivals, {})) {
      const Load load(mover.pod->shape->requests);
      slots_[id].load -= load;
      slots_[id].room += load;
    }
  }
  const auto place = [&](PodIndex pod, SlotId id) {
    seat(attempt.movers[pod].pod, id);
    slots_[id].arrivals.push_back(attempt.movers[pod]);
  };
  for (const auto& [pod, node] : attempt.plan.placements) place(pod, attempt.slots[node]);
  for (const NewNode& node : attempt.plan.new_nodes) {
    const SlotId id = open({.pool = survey_.snapshot.pools[node.pool], .node = node});
    for (const PodIndex pod : node.pods) place(pod, id);
  }
}

std::vector<Move> Layout::take_moves(api::DisruptionReason reason) {
  boost::disjoint_sets_with_storage<> sharing(slots_.size());
  for (const Slot& slot : slots_) {
    if (!slot.launch) continue;
    for (const Mover& mover : slot.arrivals) {
      sharing.union_set(slot.arrivals.front().origin, mover.origin);
    }
  }
  std::vector<Move> moves;
  std::unordered_map<SlotId, std::size_t> positions;
  const auto move_of = [&](NodeIndex node) -> Move& {
    const auto [entry, is_new] = positions.try_emplace(sharing.find_set(node), moves.size());
    if (is_new) moves.push_back({.reason = reason});
    return moves[entry->second];
  };
  for (const NodeIndex node : std::exchange(removed_, {})) {
    move_of(node).leavers.push_back(leaver(node));
  }
  for (Slot& slot : slots_) {
    if (slot.launch && !slot.arrivals.empty()) {
      move_of(slot.arrivals.front().origin).replacements.push_back(*slot.launch);
    }
    for (const Mover& mover : std::exchange(slot.arrivals, {})) {
      move_of(mover.origin)
          .transfers.push_back({mover.pod, slots_[mover.origin].node->name, slot.node->name});
      slot.booked.push_back(mover.pod);
    }
  }
  return moves;
}

}  // namespace tenon::engine::disruption
