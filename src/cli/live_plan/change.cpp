#include "cli/live_plan/change.hpp"

#include <algorithm>

#include "api/keys.hpp"
#include "cli/live/words.hpp"
#include "cli/live_plan/applied.hpp"
#include "engine/disruption/company.hpp"

namespace tenon::cli {
namespace {

using Arrival = Change::Arrival;
using Fate = Change::Fate;

// New nodes come after all others.
Change::Node& add_node(Change& change, const engine::NewNode& planned, const api::NodePool& pool,
                       std::string_view why) {
  Change::Node node{.facts = NodeFacts::of(planned, pool),
                    .fate = Fate::added,
                    .why = std::string(why),
                    .labels = planned.labels};
  const auto first_new = std::ranges::partition_point(
      change.nodes, [](const Change::Node& each) { return each.fate != Fate::added; });
  node.facts.name = fmt::format("new-{}", change.nodes.end() - first_new + 1);
  return change.nodes.emplace_back(std::move(node));
}

// A new node's daemons are what it requests beyond its pods.
void add_daemon_lot(Change::Node& node) {
  api::Resources rest = node.facts.requested;
  rest -= node.requests();
  const std::int64_t count = rest.get(api::resource::pods);
  if (count > 0)
    node.lots[{Arrival::daemon, "DaemonSets"}] = {static_cast<std::size_t>(count), rest};
}

Arrival presence_of(const api::Pod& pod) {
  return pod.daemon() || pod.mirror() ? Arrival::daemon : Arrival::present;
}

// Tells an outlook node by node.
class Account {
 public:
  Account(View& view, const control::Outlook& outlook, Change& change)
      : view_(view), outlook_(outlook), snapshot_(outlook.situation.snapshot), change_(change) {}

  void write() {
    for (const control::Machine& machine : outlook_.situation.machines) add_machine(machine);
    for (const engine::disruption::Move& move : outlook_.moves) add_move(move);
    add_plan();
    for (Change::Node& node : change_.nodes) {
      if (node.fate == Fate::added) add_daemon_lot(node);
    }
  }

 private:
  void add_machine(const control::Machine& machine) {
    index_of_[machine.name()] = change_.nodes.size();
    Change::Node& node = change_.nodes.emplace_back(view_.facts_of(machine));
    for (const api::PodPtr& pod : node.facts.pods)
      node.add(*pod, presence_of(*pod), owner_of(*pod));
    if (const auto drift = outlook_.drifted.find(machine.name()); drift != outlook_.drifted.end()) {
      node.drift = drift->second;
      const auto stay = outlook_.stays.find(machine.name());
      node.why = stay != outlook_.stays.end() ? stay->second.message
                                              : "its replacement is not part of this plan";
    }
    if (machine.deleting()) std::tie(node.fate, node.why) = std::pair(Fate::removed, "Terminating");
  }

  void add_move(const engine::disruption::Move& move) {
    for (const engine::disruption::Leaver& leaver : move.leavers) {
      Change::Node& node = change_.nodes[index_of_.at(leaver.name)];
      node.fate = Fate::removed;
      node.why = name_of(move.reason);
    }
    for (const engine::disruption::Replacement& each : move.replacements) {
      index_of_[each.name] = change_.nodes.size();
      add_node(change_, each.node, *each.pool.pool, "Replacement");
    }
    for (const engine::disruption::Transfer& transfer : move.transfers) {
      landed_.insert(transfer.pod->meta.uid);
      place(*transfer.pod, index_of_.at(transfer.to));
    }
  }

  // A waiting pod is told of only where it ends up.
  void place(const api::Pod& planned, std::size_t index) {
    Change::Node& node = change_.nodes[index];
    const api::PodPtr stored = view_.cluster().pods.find(planned.meta.key());
    const bool moves = stored && stored->meta.uid == planned.meta.uid && !stored->node_name.empty();
    node.add(planned, moves ? Arrival::moved : Arrival::started,
             planned.placeholder ? "CapacityBuffer" : owner_of(planned));
    if (moves)
      change_.moved.push_back({planned.meta.key().text(), stored->node_name, node.facts.name});
    if (!moves && !planned.placeholder) ++change_.started;
  }

  void add_plan() {
    const engine::Plan& plan = outlook_.plan;
    for (const auto& [index, node] : plan.placements) {
      const api::Pod& pod = *snapshot_.waiting[index].pod;
      if (!landed_.contains(pod.meta.uid)) place(pod, node);
    }
    for (const engine::NewNode& node : plan.new_nodes) {
      add_node(change_, node, *snapshot_.pools[node.pool].pool, "Pending pods");
      for (const engine::PodIndex pod : node.pods) {
        place(*snapshot_.waiting[pod].pod, change_.nodes.size() - 1);
      }
    }
    for (const engine::LeftOver& left : plan.left_over) {
      for (const engine::PodIndex pod : left.pods) {
        ++change_.unschedulable[{owner_of(*snapshot_.waiting[pod].pod), left.reason}];
      }
    }
    change_.lower_bound_micros = plan.lower_bound_micros;
  }

  View& view_;
  const control::Outlook& outlook_;
  const engine::Snapshot& snapshot_;
  Change& change_;
  std::map<std::string, std::size_t> index_of_;  // By a machine's or a replacement's name.
  std::set<std::string> landed_;                 // UIDs.
};

// The controller finds this out when the DaemonSet's pod stays pending.
bool has_no_room_for(const engine::Daemon& daemon, const engine::ExistingNode& node) {
  if (!engine::disruption::suits(*daemon.shape, node)) return false;
  api::Resources needed = daemon.shape->requests;
  for (const api::PodPtr& pod : node.pods) {
    const bool is_its_own = pod->daemon() && pod->meta.ns == daemon.key.ns &&
                            pod->meta.owner(api::DaemonSet::kind.name)->name == daemon.key.name;
    if (is_its_own && daemon.shape->requests.fits_in(pod->shape->requests)) return false;
    if (!is_its_own) needed += pod->shape->requests;
  }
  return !needed.fits_in(node.allocatable);
}

std::map<std::string, control::Drift> drift_to_come(Replay& after, const Applied& applied) {
  std::map<std::string, control::Drift> drifts;
  if (applied.reimaged.empty() && applied.daemon_sets.empty()) return drifts;
  const control::Situation situation = after.run(after.view().preview().situation());
  for (std::size_t at = 0; at < situation.machines.size(); ++at) {
    const control::Machine& machine = situation.machines[at];
    if (!control::Eligibility::applies_to(machine)) continue;
    if (applied.reimaged.contains(machine.claim->spec.node_class.name)) {
      drifts[machine.name()] = {"AMIDrift", "Its class selects other images"};
    }
    for (const engine::Daemon& daemon : situation.snapshot.daemons) {
      if (applied.daemon_sets.contains(daemon.key) &&
          has_no_room_for(daemon, situation.snapshot.nodes[at])) {
        drifts[machine.name()] = {"DaemonSetDoesNotFit",
                                  "The node has no room for DaemonSet " + daemon.key.text()};
      }
    }
  }
  return drifts;
}

void note_pools(const View& view, const control::Outlook& outlook, Notes& notes) {
  control::UsageByPool usage = usage_by_pool(outlook.situation.machines);
  std::set<std::string> fixed;
  for (const api::PoolPtr& pool : view.cluster().pools.all()) {
    if (!pool->replicas) continue;
    fixed.insert(fmt::format("NodePool {} ", pool->meta.name));
    if (*pool->replicas == usage[pool->meta.name].get(api::resource::nodes)) continue;
    notes.add("Nodes that a static pool adds or removes to meet its replicas are left out: {}.",
              pool->meta.name);
  }
  for (const std::string& why : outlook.situation.idle_pools) {
    const auto is_about = [&why](const std::string& subject) { return why.starts_with(subject); };
    if (std::ranges::none_of(fixed, is_about)) notes.add(as_sentence(why));
  }
}

void account_for(Replay& replay, control::Preview::Question question, Change& change) {
  const control::Outlook outlook = replay.run(replay.view().preview().ask(std::move(question)));
  Account(replay.view(), outlook, change).write();
  change.after_micros = outlook.projected_micros;
  change.before_micros = outlook.cost_micros;
  note_pools(replay.view(), outlook, change.notes);
  replay.add_notes(change.notes);
}

}  // namespace

void Change::Node::add(const api::Pod& pod, Arrival arrival, const std::string& owner) {
  Lot& lot = lots[{arrival, arrival == Arrival::daemon ? "DaemonSets" : owner}];
  ++lot.count;
  lot.requests += pod.shape->requests;
}

api::Resources Change::Node::requests() const {
  api::Resources total;
  for (const auto& [key, lot] : lots) total += lot.requests;
  return total;
}

std::size_t Change::Node::pod_count() const {
  std::size_t total = 0;
  for (const auto& [key, lot] : lots) total += key.first == Arrival::daemon ? 0 : lot.count;
  return total;
}

std::size_t Change::count(Fate fate) const { return std::ranges::count(nodes, fate, &Node::fate); }

std::size_t Change::drifted() const {
  return std::ranges::count_if(nodes, [](const Node& node) { return node.drift.has_value(); });
}

bool Change::estimated() const {
  return std::ranges::any_of(nodes, [](const Node& node) { return node.facts.estimated; });
}

Result<Change> plan_change(const Source& source, const Manifests& files) {
  Result<Capture> capture = source.capture();
  if (!capture) return std::unexpected(capture.error());
  const Result<Assumptions> assumed = source.assumptions(capture->settings);
  if (!assumed) return std::unexpected(assumed.error());
  const ScenarioOptions options{.default_namespace = source.ns.empty() ? capture->ns : source.ns,
                                .default_spread = assumed->control.default_spread};
  const auto opened = Replay::open(std::move(*capture), *assumed);
  if (!opened) return std::unexpected(opened.error());
  Replay& before = **opened;

  Change change;
  control::Preview::Question question{.bound = false, .landed = true};
  if (files.empty()) {
    account_for(before, question, change);
    return change;
  }
  Result<Applied> applied = apply_files(before, files, options);
  if (!applied) return std::unexpected(applied.error());
  const auto after = Replay::open(std::move(applied->capture), *assumed);
  if (!after) return std::unexpected(after.error());
  const control::Outlook untouched = before.run(before.view().preview().ask(question));

  change.stopped = std::move(applied->stopped);
  change.skipped = std::move(applied->skipped);
  change.notes = std::move(applied->notes);
  question.new_drift = drift_to_come(**after, *applied);
  question.new_pods = std::move(applied->new_pods);
  question.new_storage = std::move(applied->new_storage);
  account_for(**after, std::move(question), change);
  change.before_micros = untouched.cost_micros;
  change.untouched_micros = untouched.projected_micros;
  return change;
}

Change change_of(const Scenario& scenario, const engine::Plan& plan) {
  const engine::Snapshot& snapshot = scenario.snapshot;
  Change change{.after_micros = plan.cost_micros,
                .lower_bound_micros = plan.lower_bound_micros,
                .offline = true,
                .skipped = scenario.skipped,
                .notes = scenario.notes};
  const auto start = [&](Change::Node& node, engine::PodIndex pod) {
    node.add(*snapshot.waiting[pod].pod, Arrival::started, scenario.owners[pod]);
    ++change.started;
  };
  // A static pool's nodes come last, and are among the plan's new ones.
  const std::size_t existing = snapshot.nodes.size() - scenario.static_nodes.size();
  for (const engine::ExistingNode& each : std::span(snapshot.nodes).first(existing)) {
    const auto label = [&](auto key) { return std::string(api::value_of(*each.labels, key)); };
    Change::Node& node =
        change.nodes.emplace_back(NodeFacts{.name = each.name,
                                            .pool = label(api::label::node_pool),
                                            .instance_type = label(api::label::instance_type),
                                            .zone = label(api::label::zone),
                                            .capacity_type = label(api::label::capacity_type),
                                            .allocatable = each.allocatable});
    for (const api::PodPtr& pod : each.pods) node.add(*pod, presence_of(*pod), owner_of(*pod));
  }
  for (const auto& [pod, node] : plan.placements) start(change.nodes[node], pod);
  for (const engine::NewNode& planned : plan.new_nodes) {
    Change::Node& node = add_node(change, planned, *snapshot.pools[planned.pool].pool, "");
    for (const engine::PodIndex pod : planned.pods) start(node, pod);
    add_daemon_lot(node);
  }
  for (const engine::LeftOver& left : plan.left_over) {
    for (const engine::PodIndex pod : left.pods) {
      ++change.unschedulable[{scenario.owners[pod], left.reason}];
    }
  }
  return change;
}

}  // namespace tenon::cli
