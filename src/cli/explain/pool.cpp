#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "api/budgets.hpp"
#include "cli/explain/explanation.hpp"
#include "cli/explain/offers.hpp"
#include "cli/live/words.hpp"
#include "cli/terminal.hpp"
#include "control/disruption/marks.hpp"

namespace tenon::cli {
namespace {

// Far enough to see a weekly schedule come round.
constexpr Duration budget_horizon = 8 * 24h;

json::Array sorted_array(const std::set<std::string>& texts) {
  return json::Array(texts.begin(), texts.end());
}

bool is_in_force(const api::Budget& budget, Time now) {
  const api::NodePool alone{
      .budgets = {{.nodes = "0", .schedule = budget.schedule, .duration = budget.duration}}};
  return allowed_disruptions(alone, api::DisruptionReason::empty, 0, now).value_or(0) == 0;
}

std::optional<Time> next_switch(const api::Budget& budget, Time now) {
  if (budget.schedule.empty()) return std::nullopt;
  const bool in_force = is_in_force(budget, now);
  const Time minute = std::chrono::floor<std::chrono::minutes>(now);
  for (Time at = minute + 1min; at < now + budget_horizon; at += 1min) {
    if (is_in_force(budget, at) != in_force) return at;
  }
  return std::nullopt;
}

class PoolExplainer {
 public:
  PoolExplainer(Replay& replay, api::PoolPtr pool)
      : view_(replay.view()),
        pool_(std::move(pool)),
        situation_(replay.run(view_.preview().situation())),
        usage_(usage_by_pool(situation_.machines)[pool_->meta.name]),
        answer_{.kind = "NodePool", .key = pool_->meta.key()} {}

  Explanation run() && {
    if (const auto catalog = view_.context().catalog_of(*pool_)) add_offers(*catalog);
    add_limits();
    add_budgets();
    add_nodes();
    conclude();
    return std::move(answer_);
  }

 private:
  void conclude() {
    constexpr std::string_view cannot = "can launch nothing";
    const std::string subject = fmt::format("NodePool {} ", pool_->meta.name);
    const auto idle = std::ranges::find_if(
        situation_.idle_pools, [&](const std::string& why) { return why.starts_with(subject); });
    const auto* const joining =
        find_condition(pool_->conditions, api::condition::registration_healthy);
    const auto is_within_limits = [this](const Choice& choice) { return !exceeded_by(choice); };
    if (pool_->replicas) {
      answer_.conclude("is static", "StaticPool",
                       fmt::format("it keeps {}, and launches none for a pod",
                                   count_of(static_cast<std::size_t>(*pool_->replicas), "node")));
    } else if (idle != situation_.idle_pools.end()) {
      answer_.conclude(cannot, "NotReady", "it " + idle->substr(subject.size()));
    } else if (choices_.empty()) {
      answer_.conclude(
          cannot, "NoInstanceTypes",
          fmt::format("no instance type on offer meets its requirements{}", dead_end_));
    } else if (std::ranges::none_of(choices_, is_within_limits)) {
      answer_.conclude(
          cannot, "Limits",
          fmt::format("any further node would exceed a limit; {} would exceed limits.{}",
                      choices_.front().type->name, *exceeded_by(choices_.front())));
    } else if (joining != nullptr && joining->status == api::Status::no) {
      answer_.conclude("launches nodes that fail", "NodesNotJoining", joining->message);
    } else {
      answer_.conclude("can launch nodes", "Ready",
                       fmt::format("it has {} from EC2NodeClass {}, and weight {}",
                                   count_of(count_types(choices_), "instance type"),
                                   pool_->template_spec.node_class.name, pool_->weight));
    }
  }

  // The limit that one more such node would exceed.
  [[nodiscard]] std::optional<std::string> exceeded_by(const Choice& choice) const {
    for (const auto& [name, limit] : pool_->limits) {
      const std::int64_t more = name == api::resource::nodes ? 1 : choice.type->capacity.get(name);
      if (usage_.get(name) + more > limit) return name;
    }
    return std::nullopt;
  }

  void add_offers(const std::shared_ptr<const api::Catalog>& catalog) {
    Explanation::Section& section = answer_.add_section("What it can launch");
    std::vector<api::Expression> rules;
    choices_ = choices_under(*pool_, rules, catalog);
    section.table = {{"REQUIREMENT", "TYPES LEFT"},
                     {"(what its class can boot)", fmt::to_string(count_types(choices_))}};
    for (const api::Expression& rule : pool_->template_spec.requirements) {
      rules.push_back(rule);
      choices_ = choices_under(*pool_, rules, catalog);
      section.table.push_back({api::describe(rule), fmt::to_string(count_types(choices_))});
      if (choices_.empty() && dead_end_.empty()) {
        dead_end_ = ": none is left after " + api::describe(rule);
      }
    }

    std::set<std::string> types;
    std::set<std::string> zones;
    std::set<std::string> capacity_types;
    for (const Choice& each : choices_) {
      types.insert(each.type->name);
      zones.insert(each.offering->market->zone);
      capacity_types.emplace(name_of(each.offering->market->capacity_type));
    }
    answer_.details["instanceTypes"] = sorted_array(types);
    answer_.details["zones"] = sorted_array(zones);
    answer_.details["capacityTypes"] = sorted_array(capacity_types);
    if (choices_.empty()) return;

    section.lines.push_back(fmt::format("{} as {}, in {}.", count_of(types.size(), "type"),
                                        fmt::join(capacity_types, " or "), fmt::join(zones, ", ")));
    const auto add_line = [&](std::string_view which, const Choice& choice) {
      const api::Resources& room = choice.type->allocatable;
      section.lines.push_back(fmt::format(
          "The {} is {} at {} an hour, with {} CPUs and {} for pods.", which, choice.name(),
          choice.price(), rough_amount(api::resource::cpu, room.get(api::resource::cpu)),
          rough_amount(api::resource::memory, room.get(api::resource::memory))));
    };
    add_line("cheapest", choices_.front());
    if (types.size() > 1) {
      add_line("largest", std::ranges::max(choices_, {}, [](const Choice& each) {
                 const api::Resources& capacity = each.type->capacity;
                 return std::pair(capacity.get(api::resource::cpu),
                                  capacity.get(api::resource::memory));
               }));
    }
    for (const api::Taint& taint : pool_->template_spec.taints) {
      section.lines.push_back(fmt::format("Its nodes have the taint {}.", api::describe(taint)));
    }
  }

  void add_limits() {
    Explanation::Section& section = answer_.add_section("Limits");
    if (pool_->limits.empty()) section.lines = {"It has none."};
    section.table = {{"RESOURCE", "USED", "LIMIT", "LEFT"}};
    json::Object listed;
    for (const auto& [name, limit] : pool_->limits) {
      const std::int64_t used = usage_.get(name);
      section.table.push_back({name, rough_amount(name, used), rough_amount(name, limit),
                               rough_amount(name, std::max<std::int64_t>(0, limit - used))});
      listed[name] = json::Object{{"used", api::format_amount(name, used)},
                                  {"limit", api::format_amount(name, limit)}};
    }
    answer_.details["limits"] = std::move(listed);
  }

  void add_budgets() {
    const Time now = view_.now();
    const control::Allowances allowances(view_.cluster(), situation_.machines, {}, now);
    const std::int64_t in_use = allowances.in_use(pool_->meta.name);
    Explanation::Section& section = answer_.add_section("Budgets now");
    std::vector<std::string> parts;
    json::Object allowed;
    for (const api::DisruptionReason reason : control::disruption_reasons) {
      const std::int64_t count = allowances.allowed(pool_->meta.name, reason);
      const bool any = count == api::no_budget_limit;
      parts.push_back(
          fmt::format("{} as {}", any ? "all" : fmt::to_string(count), name_of(reason)));
      allowed[name_of(reason)] = any ? json::Value() : json::Value(count);
    }
    section.lines.push_back(fmt::format("Nodes that may go at once: {}. Going or not Ready: {}.",
                                        fmt::join(parts, ", "), in_use));
    if (const auto valid = allowed_disruptions(*pool_, api::DisruptionReason::empty, 0, now);
        !valid) {
      section.lines.push_back("No node may go until this is mended: " + valid.error().message +
                              '.');
    }

    json::Array listed;
    section.table = {{"NODES", "REASONS", "SCHEDULE (UTC)", "NOW"}};
    for (const api::Budget& budget : pool_->budgets) {
      std::vector<std::string_view> reasons;
      if (!budget.reasons) reasons = {"all"};
      for (const auto reason : budget.reasons.value_or(std::vector<api::DisruptionReason>())) {
        reasons.push_back(name_of(reason));
      }
      const bool active = is_in_force(budget, now);
      const std::optional<Time> next = next_switch(budget, now);
      section.table.push_back(
          {budget.nodes, fmt::to_string(fmt::join(reasons, ",")),
           budget.schedule.empty() ? "always" : budget.schedule + " for " + budget.duration,
           fmt::format("{}{}", active ? "in force" : "not in force",
                       next ? " until " + format_time(*next) : "")});
      json::Object entry{{"nodes", budget.nodes}, {"inForce", active}};
      if (next) entry["until"] = format_time(*next);
      listed.push_back(std::move(entry));
    }
    answer_.details["budgets"] = std::move(listed);
    answer_.details["allowedDisruptions"] = std::move(allowed);
    answer_.details["disrupting"] = in_use;
  }

  void add_nodes() {
    std::map<std::string, std::vector<std::string>> by_state;
    std::size_t count = 0;
    api::PriceMicros cost = 0;
    bool estimated = false;
    for (const control::Machine& machine : situation_.machines) {
      if (!machine.claim || machine.pool_name() != pool_->meta.name) continue;
      const NodeFacts facts = view_.facts_of(machine);
      ++count;
      cost += facts.price_micros.value_or(0);
      estimated = estimated || facts.estimated;
      const api::Condition* const retained =
          find_condition(machine.claim->conditions, control::retained_condition);
      const std::string state = machine.deleting()       ? "Terminating"
                                : !machine.initialized() ? "Starting"
                                : machine.claim->is(api::condition::disruption_reason)
                                    ? "Disrupting"
                                : retained != nullptr ? retained->reason
                                                      : "(not judged yet)";
      by_state[state].push_back(facts.name);
    }
    Explanation::Section& section = answer_.add_section("Its nodes");
    section.lines = {count == 0 ? "It has none."
                                : fmt::format("{}, at {}.", count_of(count, "node"),
                                              running_cost(cost, estimated))};
    section.table = {{"WHY THEY ARE THERE", "NODES", "SUCH AS"}};
    for (const auto& [state, names] : by_state) {
      section.table.push_back({state, fmt::to_string(names.size()), names.front()});
    }
    answer_.details["nodes"] = count;
    answer_.details["cost"] = api::dollars(cost);
  }

  View& view_;
  api::PoolPtr pool_;
  control::Situation situation_;
  api::Resources usage_;
  Explanation answer_;
  std::vector<Choice> choices_;
  std::string dead_end_;  // Names the requirement that left no type.
};

}  // namespace

Result<Explanation> explain_pool(Replay& replay, const std::string& name) {
  const control::Cluster& cluster = replay.view().cluster();
  if (api::PoolPtr pool = cluster.pools.named(name)) {
    if (replay.view().context().manages(*pool)) return PoolExplainer(replay, std::move(pool)).run();
    return fail(ErrorKind::invalid, "NodePool {} uses a {}, so it is another provider's", name,
                pool->template_spec.node_class.kind);
  }
  if (const auto broken = cluster.pools.unreadable().find({{}, name});
      broken != cluster.pools.unreadable().end()) {
    return fail(ErrorKind::invalid, "NodePool {} cannot be read: {}", name, broken->second);
  }
  std::vector<std::string> names;
  for (const api::PoolPtr& pool : cluster.pools.all()) names.push_back(pool->meta.name);
  return fail(ErrorKind::not_found, "there is no NodePool {:?}; the cluster has {}", name,
              names.empty() ? "none" : first_few(names, 5));
}

}  // namespace tenon::cli
