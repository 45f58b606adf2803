#include <algorithm>

#include <fmt/ranges.h>

#include "api/keys.hpp"
#include "cli/explain/explanation.hpp"
#include "cli/explain/progress.hpp"
#include "cli/explain/purchase.hpp"
#include "cli/live/words.hpp"
#include "cli/terminal.hpp"
#include "control/disruption/explainer.hpp"
#include "control/disruption/marks.hpp"
#include "control/lifecycle/drain.hpp"

namespace tenon::cli {
namespace {

using control::Obstacle;

constexpr std::string_view stays = "stays";
constexpr std::size_t most_obstacles_shown = 10;

class NodeExplainer {
 public:
  NodeExplainer(Replay& replay, control::Situation situation, std::size_t index)
      : replay_(replay),
        view_(replay.view()),
        situation_(std::move(situation)),
        index_(index),
        machine_(situation_.machines[index]),
        facts_(view_.facts_of(machine_)),
        answer_{.kind = machine_.node ? "Node" : "NodeClaim", .key = {.name = facts_.name}} {}

  Explanation run() && {
    answer_.details = facts_.to_json();
    answer_.details.erase("name");
    answer_.details["pods"] = facts_.pods.size();
    if (!machine_.claim) {
      answer_.conclude(stays, "NotManaged",
                       "it has no NodeClaim, so Tenon did not launch it and never removes it; it "
                       "does count its free room");
    } else if (machine_.deleting()) {
      is_terminating();
    } else if (!machine_.initialized()) {
      answer_.conclude("is starting", "Starting", describe_start(*machine_.claim, view_.now()));
    } else if (const api::Condition* const mark = condition(api::condition::disruption_reason)) {
      answer_.conclude("is going", "Disrupting",
                       fmt::format("it is drained once its pods' new places are ready. {}",
                                   mark->message.empty() ? mark->reason : mark->message));
    } else {
      weigh(replay_.run(view_.preview().examine(situation_, index_)));
    }
    if (machine_.claim) explain_purchase(view_, *machine_.claim, answer_);
    add_facts();
    return std::move(answer_);
  }

 private:
  // Null unless it is True.
  [[nodiscard]] const api::Condition* condition(std::string_view type) const {
    return machine_.claim->is(type) ? find_condition(machine_.claim->conditions, type) : nullptr;
  }

  void is_terminating() {
    const control::PodBudgets budgets(view_.cluster());
    std::vector<Obstacle> obstacles;
    std::size_t awaited = 0;
    for (const api::PodPtr& pod : facts_.pods) {
      if (!control::is_awaited(*pod, view_.now())) continue;
      ++awaited;
      if (const api::Protection protection = protection_of(*pod, view_.now());
          protection.in_force) {
        obstacles.push_back({Obstacle::Kind::annotation,
                             fmt::format("pod {} has the annotation {}", pod->meta.key().text(),
                                         api::annotation::do_not_disrupt),
                             protection.until});
      } else if (auto refusal = budgets.refusal(*pod)) {
        obstacles.push_back({Obstacle::Kind::pod_budget, std::move(*refusal)});
      }
    }
    const api::NodeClaim& claim = *machine_.claim;
    const auto deadline = api::lookup(claim.meta.annotations, api::annotation::termination_time);
    const auto* const volumes = find_condition(claim.conditions, api::condition::volumes_detached);
    if (!obstacles.empty()) {
      answer_.conclude("is being drained", "DrainBlocked",
                       fmt::format("{}. {}", obstacles.front().message,
                                   deadline ? fmt::format("The drain is forced at {}", *deadline)
                                            : "With no terminationGracePeriod, it waits for ever"));
      list_obstacles(obstacles);
    } else if (awaited > 0) {
      answer_.conclude("is being drained", "Terminating",
                       fmt::format("it waits for {} to stop", count_of(awaited, "pod")));
    } else if (volumes != nullptr && volumes->status == api::Status::unknown) {
      answer_.conclude("is going", "Terminating", "it waits for its volumes. " + volumes->message);
    } else {
      answer_.conclude("is going", "Terminating", "it waits for EC2 to terminate its instance");
    }
  }

  [[nodiscard]] std::string describe_move(const engine::disruption::Move& move) const {
    std::vector<std::string> launched;
    for (const engine::disruption::Replacement& each : move.replacements) {
      launched.push_back(NodeFacts::of(each.node, *each.pool.pool).offering());
    }
    const api::PriceMicros saving = move.saving_micros();
    return fmt::format(
        "{}{}, which {} {}",
        launched.empty() ? "remove it" : "replace it with " + first_few(launched),
        move.transfers.empty() ? "" : " and move " + count_of(move.transfers.size(), "pod"),
        saving < 0 ? "adds" : "saves", running_cost(std::abs(saving), facts_.estimated));
  }

  void weigh(const control::Examination& found) {
    // The controller remembers what it has lately done, and sees the real prices.
    const api::Condition* const retained = condition(control::retained_condition);
    const bool remembered = retained != nullptr && (retained->reason == "RecentlyMoved" ||
                                                    retained->reason == "BackingOff");
    if (!found.obstacles.empty()) {
      const Obstacle& first = found.obstacles.front();
      answer_.conclude(stays, control::reason_of(first.kind), first.message + until(first));
    } else if (remembered) {
      answer_.conclude(stays, retained->reason, retained->message);
    } else if (!found.arrivals.empty()) {
      const api::Pod& pod = *found.arrivals.front();
      answer_.conclude(stays, pod.placeholder ? "CapacityBuffer" : "PodsChanging",
                       pod.placeholder
                           ? "it keeps room free for a CapacityBuffer"
                           : fmt::format("pod {} is on its way to it", pod.meta.key().text()));
    } else if (!found.move) {
      answer_.conclude(stays, control::reason_of(Obstacle::Kind::needed), found.needed);
    } else {
      answer_.conclude("can go", name_of(found.move->reason),
                       fmt::format("Tenon would {}{}", describe_move(*found.move),
                                   found.must_queue ? "; it waits for its turn under the pool's "
                                                      "budgets"
                                                    : ""));
    }
    list_obstacles(found.obstacles);
    add_cost(found);
    if (found.drift) {
      answer_.add_section("It has drifted").lines = {
          as_sentence(fmt::format("{}: {}", found.drift->reason, found.drift->message))};
      answer_.details["drift"] =
          json::Object{{"reason", found.drift->reason}, {"message", found.drift->message}};
    }
    if (retained == nullptr) return;
    answer_.details["retained"] =
        json::Object{{"reason", retained->reason}, {"message", retained->message}};
    if (retained->reason != answer_.cause) {
      answer_.add_section("The controller last said").lines = {
          as_sentence(fmt::format("{}: {}", retained->reason, retained->message))};
    }
  }

  [[nodiscard]] std::string until(const Obstacle& obstacle) const {
    if (!obstacle.until || obstacle.kind == Obstacle::Kind::unreadable) return {};
    return fmt::format("; that ends in {}", rough_duration(*obstacle.until - view_.now()));
  }

  void list_obstacles(const std::vector<Obstacle>& obstacles) {
    json::Array listed;
    std::vector<std::string> lines;
    for (const Obstacle& each : obstacles) {
      json::Object entry{{"cause", control::reason_of(each.kind)}, {"message", each.message}};
      if (each.until) entry["until"] = format_time(*each.until);
      listed.push_back(std::move(entry));
      if (&each == &obstacles.front() || lines.size() == most_obstacles_shown) continue;
      lines.push_back(as_sentence(each.message + until(each)));
    }
    if (obstacles.size() > lines.size() + 1) {
      lines.push_back(fmt::format("And {} more.", obstacles.size() - lines.size() - 1));
    }
    answer_.add_section("Also in the way").lines = std::move(lines);
    answer_.details["blockers"] = std::move(listed);
  }

  void add_cost(const control::Examination& found) {
    const bool blocked = answer_.state == stays && answer_.cause != "Needed";
    const api::PriceMicros saving = found.move ? found.move->saving_micros() : 0;
    answer_.details["saving"] = api::dollars(saving);
    answer_.details["waste"] = api::dollars(found.waste_micros);
    std::vector<std::string>& lines = answer_.add_section("What that costs").lines;
    if (blocked && found.move) {
      lines.push_back(
          fmt::format("With nothing in the way, Tenon would {}.", describe_move(*found.move)));
    } else if (blocked && !found.needed.empty()) {
      lines.push_back(fmt::format(
          "Nothing by itself. With nothing in the way it would stay too: {}.", found.needed));
    }
    if (!found.move && found.waste_micros > 0) {
      lines.push_back(fmt::format("About {} of its price pays for room that no pod uses.",
                                  running_cost(found.waste_micros)));
    }
  }

  void add_facts() {
    std::vector<std::string>& lines = answer_.add_section("The node").lines;
    std::string line = facts_.offering();
    if (facts_.price_micros) line += ", " + running_cost(*facts_.price_micros, facts_.estimated);
    lines.push_back(line + '.');
    std::vector<std::string> uses;
    for (const auto& [name, amount] : facts_.requested) {
      if (amount == 0) continue;
      uses.push_back(fmt::format("{} {} of {}", name, rough_amount(name, amount),
                                 rough_amount(name, facts_.allocatable.get(name))));
    }
    if (!uses.empty()) lines.push_back(fmt::format("Requested: {}.", fmt::join(uses, ", ")));
    if (!machine_.claim) return;

    const api::NodeClaim& claim = *machine_.claim;
    line = fmt::format("NodeClaim {}{}{}", claim.meta.name,
                       facts_.pool.empty() ? "" : " of NodePool ", facts_.pool);
    if (claim.spec.expire_after && !machine_.deleting()) {
      const Time end = later(claim.meta.created_at, *claim.spec.expire_after);
      line += fmt::format(" expires in {}", rough_duration(end - view_.now()));
      answer_.details["expiresAt"] = format_time(end);
    }
    lines.push_back(line + '.');
  }

  Replay& replay_;
  View& view_;
  control::Situation situation_;
  std::size_t index_;
  control::Machine machine_;
  NodeFacts facts_;
  Explanation answer_;
};

}  // namespace

Result<Explanation> explain_node(Replay& replay, const std::string& name) {
  control::Situation situation = replay.run(replay.view().preview().situation());
  for (std::size_t at = 0; at < situation.machines.size(); ++at) {
    const control::Machine& machine = situation.machines[at];
    if (machine.name() == name || (machine.node && machine.node->meta.name == name)) {
      return NodeExplainer(replay, std::move(situation), at).run();
    }
  }
  const control::Cluster& cluster = replay.view().cluster();
  for (const auto* const broken : {&cluster.nodes.unreadable(), &cluster.claims.unreadable()}) {
    if (const auto found = broken->find({{}, name}); found != broken->end()) {
      return fail(ErrorKind::invalid, "{} cannot be read: {}", name, found->second);
    }
  }
  if (cluster.nodes.named(name) || cluster.claims.named(name)) {
    return fail(ErrorKind::not_found,
                "{} is another provider's, or has joined and not yet been matched with a NodeClaim",
                name);
  }
  return fail(ErrorKind::not_found,
              "there is no node or NodeClaim {:?}; `kubectl get nodes,nodeclaims` lists them",
              name);
}

}  // namespace tenon::cli
