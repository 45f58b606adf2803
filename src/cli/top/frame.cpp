#include "cli/top/frame.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "cli/live/words.hpp"
#include "cli/terminal.hpp"
#include "control/disruption/explainer.hpp"
#include "control/disruption/marks.hpp"

namespace tenon::cli {
namespace {

std::pair<std::string, Frame::Mood> status_of(const control::Machine& machine,
                                              const control::Outlook& outlook) {
  using Mood = Frame::Mood;
  if (machine.deleting()) return {"Terminating", Mood::going};
  if (!machine.initialized()) {
    return {machine.claim->provider_id.empty() ? "Launching" : "Starting", Mood::starting};
  }
  if (!machine.node->ready()) return {"NotReady", Mood::troubled};
  if (!machine.claim) return {"NotManaged", Mood::plain};
  if (control::is_marked(machine)) return {"Disrupting", Mood::going};

  std::string why = "Ready";
  if (const auto found = outlook.stays.find(machine.name()); found != outlook.stays.end()) {
    why = control::reason_of(found->second.kind);
  } else if (const auto* const retained =
                 find_condition(machine.claim->conditions, control::retained_condition)) {
    why = retained->reason;
  }
  if (!outlook.drifted.contains(machine.name())) return {why, Mood::plain};
  return {why == "Ready" ? "Drifted" : "Drifted, " + why, Mood::troubled};
}

std::string describe_disruption(const control::Machine& machine, const NodeFacts& facts) {
  const api::Condition* const mark =
      machine.claim ? find_condition(machine.claim->conditions, api::condition::disruption_reason)
                    : nullptr;
  const auto left = std::ranges::count_if(
      facts.pods, [](const api::PodPtr& pod) { return !pod->daemon() && !pod->mirror(); });
  return fmt::format("{}, {} left. {}", machine.deleting() ? "draining" : "waits for room",
                     count_of(static_cast<std::size_t>(left), "pod"),
                     mark == nullptr         ? "Deleted, expired or interrupted"
                     : mark->message.empty() ? mark->reason
                                             : mark->message);
}

void add_waiting(Frame& frame, const control::Outlook& outlook, const std::string& ns) {
  const engine::Snapshot& snapshot = outlook.situation.snapshot;
  std::map<std::tuple<bool, std::string, std::string>, std::size_t> counts;
  const auto count = [&](engine::PodIndex index, bool placed, const std::string& reason) {
    const api::Pod& pod = *snapshot.waiting[index].pod;
    if (pod.placeholder || !pod.node_name.empty() || (!ns.empty() && pod.meta.ns != ns)) return;
    ++counts[{placed, owner_of(pod), reason}];
  };
  for (const auto& [pod, node] : outlook.plan.placements) {
    count(pod, true, snapshot.nodes[node].initialized ? "a node has room" : "a node is on the way");
  }
  for (const engine::NewNode& node : outlook.plan.new_nodes) {
    const std::string reason =
        fmt::format("needs a new node from NodePool {}", snapshot.pools[node.pool].pool->meta.name);
    for (const engine::PodIndex pod : node.pods) count(pod, true, reason);
  }
  for (const engine::LeftOver& left : outlook.plan.left_over) {
    std::string reason = left.reason;
    for (const std::string& idle : outlook.situation.idle_pools) reason += "; " + idle;
    for (const engine::PodIndex pod : left.pods) count(pod, false, reason);
  }
  for (const auto& [key, pods] : counts) {
    const auto& [placed, owner, reason] = key;
    frame.waiting.push_back({owner, pods, reason, !placed});
  }
}

Frame frame_of(View& view, const control::Outlook& outlook, const std::string& ns) {
  Frame frame{.at = view.now(),
              .cost_micros = outlook.cost_micros,
              .lower_bound_micros = outlook.lower_bound_micros};
  for (std::size_t at = 0; at < outlook.situation.machines.size(); ++at) {
    const control::Machine& machine = outlook.situation.machines[at];
    Frame::Node node{.facts = view.facts_of(machine),
                     .created_at = machine.claim ? machine.claim->meta.created_at
                                                 : machine.node->meta.created_at,
                     .waste_micros = outlook.wastes[at]};
    std::tie(node.status, node.mood) = status_of(machine, outlook);
    if (node.mood == Frame::Mood::going) {
      frame.disruptions.push_back({node.facts.name, describe_disruption(machine, node.facts)});
    }
    frame.requested += node.facts.requested;
    frame.allocatable += node.facts.allocatable;
    frame.estimated = frame.estimated || node.facts.estimated;
    frame.nodes.push_back(std::move(node));
  }
  add_waiting(frame, outlook, ns);
  Notes notes;
  view.cloud().add_notes(notes);
  frame.notes = notes.sentences();
  if (const auto problem = view.preview().problem()) frame.problem = problem->message;
  return frame;
}

}  // namespace

std::size_t Frame::waiting_pods() const {
  std::size_t count = 0;
  for (const Waiting& each : waiting) count += each.count;
  return count;
}

std::string Frame::as_json() const {
  json::Array listed_nodes;
  for (const Node& node : nodes) {
    json::Object entry = node.facts.to_json();
    entry["pods"] = node.facts.pods.size();
    entry["waste"] = api::dollars(node.waste_micros);
    entry["status"] = node.status;
    listed_nodes.push_back(std::move(entry));
  }
  json::Array listed_pods;
  for (const Waiting& each : waiting) {
    listed_pods.push_back(json::Object{{"owner", each.owner},
                                       {"count", each.count},
                                       {"reason", each.reason},
                                       {"unschedulable", each.stuck}});
  }
  json::Array listed_disruptions;
  for (const Disruption& each : disruptions) {
    listed_disruptions.push_back(json::Object{{"node", each.node}, {"message", each.detail}});
  }
  json::Object object{{"time", format_time(at)},
                      {"cost", api::dollars(cost_micros)},
                      {"lowerBound", api::dollars(lower_bound_micros)},
                      {"estimated", estimated}};
  object["nodes"] = std::move(listed_nodes);
  object["pending"] = std::move(listed_pods);
  object["disruptions"] = std::move(listed_disruptions);
  object["notes"] = json::Array(notes.begin(), notes.end());
  return json::pretty(std::move(object)) + '\n';
}

Task<Frame> take_frame(View& view, std::string ns) {
  view.cloud().refresh();
  const control::Outlook outlook = co_await view.preview().ask({.patient = false, .search = false});
  co_return frame_of(view, outlook, ns);
}

}  // namespace tenon::cli
