#include "engine/search/construct.hpp"

#include <algorithm>
#include <deque>
#include <limits>
#include <ranges>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "engine/search/followers.hpp"

namespace tenon::engine {
namespace {

// How many of a pool's latest nodes a pod tries before it opens one. Trying all would be quadratic.
constexpr std::size_t recent_nodes = 12;

enum class Outcome {
  placed,
  blocked,    // By a rule that other pods' places may yet satisfy.
  exhausted,  // For good.
  waits,      // At a limit, so it must not relax.
};

// How far one stage has looked. Nodes only fill up, so one that refused it will again.
struct Cursors {
  std::size_t next_host = 0;
  // Hosts that could take it but for their domains.
  std::vector<std::pair<const Item*, std::deque<NodeId>>> set_aside;
  std::unordered_map<const Menu*, std::size_t> next_node;
  bool exhausted = false;
};

// A class that has pods to place.
struct Queued {
  ClassId id = 0;
  std::vector<Cursors> by_stage;
};

struct Choice {
  const Item* item = nullptr;
  std::optional<NodeId> node;  // Unset opens one.
  Launch launch;
};

class Builder {
 public:
  Builder(Fleet& fleet, AtLimit at_limit)
      : fleet_(fleet),
        model_(*fleet.model),
        at_limit_(at_limit),
        followers_(fleet),
        launched_(model_.shops.size()),
        contested_in_pass_(model_.groups.size(), -1),
        second_looks_(1'000'000 + 32 * static_cast<std::int64_t>(model_.snapshot.waiting.size())) {
    for (NodeId id = 0; id < fleet.nodes.size(); ++id) {
      const FleetNode& node = fleet.nodes[id];
      if (node.is_launched()) launched_[node.launch.shop().position()].push_back(id);
      if (fleet.is_host(id) && model_.hosts[id].takes_pods) hosts_.push_back({id});
    }
    for (OpenHost& host : hosts_) refresh(host);
  }

  bool run(std::span<const ClassId> order) {
    std::vector<Queued> retry;
    for (const ClassId id : order) {
      Queued queued{id};
      if (!serve(queued)) retry.push_back(std::move(queued));
    }
    while (std::exchange(progressed_, false)) {
      ++pass_;
      std::erase_if(retry, [&](Queued& queued) { return serve(queued); });
    }
    return met_limit_;
  }

 private:
  // CPU and memory side by side, as most hosts are turned down on these alone.
  struct OpenHost {
    NodeId id = 0;
    std::int64_t cpu = 0;
    std::int64_t memory = 0;
  };

  void refresh(OpenHost& host) const {
    host.cpu = model_.hosts[host.id].room[0] - fleet_.nodes[host.id].load[0];
    host.memory = model_.hosts[host.id].room[1] - fleet_.nodes[host.id].load[1];
  }

  // Places what it can of a class. Returns whether another try would be useless.
  bool serve(Queued& queued) {
    const std::vector<GroupId>& groups = model_.classes.all[queued.id].member_of;
    // An earlier class is waiting for the skew to let it in, and must get its turn.
    const bool takes_turns = std::ranges::any_of(
        groups, [&](GroupId group) { return contested_in_pass_[group] == pass_; });
    while (fleet_.waiting[queued.id] > 0) {
      const Outcome outcome = place_one(queued);
      if (outcome == Outcome::blocked) {
        for (const GroupId group : groups) {
          if (model_.topology.scope(group) != nullptr) contested_in_pass_[group] = pass_;
        }
      }
      if (outcome != Outcome::placed) return outcome != Outcome::blocked;
      progressed_ = true;
      if (takes_turns) break;
    }
    return fleet_.waiting[queued.id] == 0;
  }

  Outcome place_one(Queued& queued) {
    Outcome overall = Outcome::exhausted;
    for (std::size_t step = 0; Stage* const stage = model_.stage(queued.id, step); ++step) {
      if (step == queued.by_stage.size()) queued.by_stage.emplace_back();
      Cursors& cursors = queued.by_stage[step];
      if (cursors.exhausted) continue;
      objected_ = stage->anchored;
      const Outcome outcome = place_at(*stage, cursors);
      if (outcome == Outcome::placed || outcome == Outcome::waits) return outcome;
      cursors.exhausted = !objected_;
      if (objected_) overall = Outcome::blocked;
    }
    return overall;
  }

  bool is_allowed(const Item& item) {
    const Tie* const tie = fleet_.tally.objection(item);
    objected_ =
        objected_ || (tie != nullptr && model_.groups[tie->group].kind != Group::Kind::apart);
    return tie == nullptr;
  }

  Outcome place_at(Stage& stage, Cursors& cursors) {
    if (const Tie* const tie = gathering(stage)) {
      return join_gathering(stage, tie->group) ? Outcome::placed : Outcome::blocked;
    }
    if (place_on_host(stage, cursors)) return Outcome::placed;
    if (fleet_.tally.objection(stage, {}) != nullptr) return Outcome::blocked;

    const auto same_rank = [](const Item* left, const Item* right) {
      return left->rank() == right->rank();
    };
    for (const auto items : model_.launchable(stage) | std::views::chunk_by(same_rank)) {
      const Outcome outcome = place_on_new(items, cursors);
      if (outcome == Outcome::placed || outcome == Outcome::waits) return outcome;
    }
    return Outcome::exhausted;
  }

  // The tie by which a pod may only go to a node that has certain others.
  [[nodiscard]] const Tie* gathering(const Stage& stage) const {
    const Tie* const tie = stage.anchored ? fleet_.tally.objection(stage, {}) : nullptr;
    return tie != nullptr && model_.groups[tie->group].kind == Group::Kind::together ? tie
                                                                                     : nullptr;
  }

  bool join_gathering(Stage& stage, GroupId group) {
    for (const NodeId id : fleet_.gathered(group)) {
      if (fleet_.is_host(id)) {
        if (!fleet_.host_takes(id, stage) || !is_allowed(model_.hosted(stage, id))) continue;
        commit_to_host(id, model_.hosted(stage, id));
        return true;
      }
      for (const Item* item : model_.launchable(stage)) {
        if (!is_allowed(*item)) continue;
        for (const Menu* menu : item->menus) {
          if (auto launch = fleet_.launch_with(fleet_.nodes[id], *item, *menu)) {
            fleet_.place(id, *item, std::move(*launch));
            return true;
          }
        }
      }
    }
    return false;
  }

  void commit_to_host(NodeId id, const Item& item) {
    fleet_.place(id, item);
    refresh(*std::ranges::lower_bound(hosts_, id, {}, &OpenHost::id));
  }

  bool place_on_host(Stage& stage, Cursors& cursors) {
    for (auto& [item, ids] : cursors.set_aside) {
      if (ids.empty() || !is_allowed(*item)) continue;
      while (!ids.empty() && !fleet_.host_takes(ids.front(), stage)) ids.pop_front();
      if (ids.empty()) continue;
      commit_to_host(ids.front(), *item);
      return true;
    }
    const std::int64_t cpu = stage.pods->request[0];
    const std::int64_t memory = stage.pods->request[1];
    for (std::size_t& at = cursors.next_host; at < hosts_.size(); ++at) {
      const OpenHost& host = hosts_[at];
      if (host.cpu < cpu || host.memory < memory || !fleet_.host_takes(host.id, stage)) continue;
      const Item& item = model_.hosted(stage, host.id);
      if (is_allowed(item)) {
        commit_to_host(host.id, item);
        return true;
      }
      auto aside =
          std::ranges::find(cursors.set_aside, &item, [](auto& each) { return each.first; });
      if (aside == cursors.set_aside.end()) aside = cursors.set_aside.insert(aside, {&item, {}});
      aside->second.push_back(host.id);
    }
    return false;
  }

  // `thorough` tries the nodes that are passed over while a new one can be had.
  std::optional<Choice> join(const Item& item, const Menu& menu, std::size_t& next, bool thorough) {
    const std::vector<NodeId>& ids = launched_[menu.shop->position()];
    for (; next < ids.size() && (!thorough || --second_looks_ > 0); ++next) {
      const FleetNode& node = fleet_.nodes[ids[next]];
      // Room to grow is saved for the pods that must join an anchored one.
      if (!thorough && (node.anchored || item.stage->anchored)) continue;
      if (auto launch = fleet_.launch_with(node, item, menu)) {
        return Choice{&item, ids[next], std::move(*launch)};
      }
    }
    return std::nullopt;
  }

  std::optional<Choice> best_for(const Item& item, const Menu& menu, Cursors& cursors) {
    const std::size_t count = launched_[menu.shop->position()].size();
    const std::size_t look_back =
        recent_nodes + (item.stage->node_ties.empty() ? 0 : fleet_.waiting[item.stage->class_id]);
    auto& next =
        cursors.next_node.try_emplace(&menu, count - std::min(count, look_back)).first->second;
    if (auto choice = join(item, menu, next, false)) return choice;

    auto launch = cheapest_launch(menu, Model::lone_load(*item.stage->pods), item.needs_last_resort,
                                  &fleet_.stock);
    if (launch) return Choice{&item, std::nullopt, std::move(*launch)};
    std::size_t from_first = 0;
    return join(item, menu, from_first, true);
  }

  Outcome place_on_new(std::span<const Item* const> items, Cursors& cursors) {
    const auto badness = [&](const Choice& choice) {
      return std::tuple(followers_.hindered_by(*choice.item), !choice.launch.bought().reserved(),
                        !choice.node, choice.item->alone.price_micros(),
                        fleet_.tally.crowd(*choice.item), choice.launch.price_micros());
    };
    std::optional<Choice> best;
    bool allowed = false;
    for (const Item* item : items) {
      if (!is_allowed(*item)) continue;
      allowed = true;
      for (const Menu* menu : item->menus) {
        auto choice = best_for(*item, *menu, cursors);
        if (choice && (!best || badness(*choice) < badness(*best))) best = std::move(choice);
      }
    }
    if (best && best->node) {
      fleet_.place(*best->node, *best->item, std::move(best->launch));
    } else if (best) {
      std::vector<NodeId>& ids = launched_[best->launch.shop().position()];
      ids.push_back(fleet_.open(*best->item, std::move(best->launch)));
    }
    if (best) return Outcome::placed;
    if (!allowed) return Outcome::exhausted;

    met_limit_ = true;
    return at_limit_ == AtLimit::wait ? Outcome::waits : Outcome::exhausted;
  }

  Fleet& fleet_;
  Model& model_;
  AtLimit at_limit_;
  Followers followers_;
  std::vector<OpenHost> hosts_;
  std::vector<std::vector<NodeId>> launched_;  // By shop.
  std::vector<int> contested_in_pass_;         // By group.
  std::int64_t second_looks_;
  int pass_ = 0;
  bool progressed_ = false;
  bool objected_ = false;  // Spread or affinity turned down a place for the pod at hand.
  bool met_limit_ = false;
};

}  // namespace

bool construct(Fleet& fleet, std::span<const ClassId> order, AtLimit at_limit) {
  return Builder(fleet, at_limit).run(order);
}

}  // namespace tenon::engine
