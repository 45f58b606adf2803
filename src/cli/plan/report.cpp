#include "cli/plan/report.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include <fmt/ranges.h>

#include "cli/terminal.hpp"

namespace tenon::cli {
namespace {

using engine::NewNode;
using engine::Plan;
using Row = std::vector<std::string>;
using OwnerCounts = std::map<std::string_view, std::size_t>;

constexpr int hours_a_month = 730;

OwnerCounts count_owners(const Scenario& scenario, std::span<const engine::PodIndex> pods) {
  OwnerCounts counts;
  for (const engine::PodIndex pod : pods) ++counts[scenario.owners[pod]];
  return counts;
}

// Counts by owner and reason.
auto left_over(const Scenario& scenario, const Plan& plan) {
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> counts;
  for (const engine::LeftOver& left : plan.left_over) {
    for (const auto& [owner, count] : count_owners(scenario, left.pods)) {
      counts[{owner, left.reason}] += count;
    }
  }
  return counts;
}

auto by_existing_node(const Scenario& scenario, const Plan& plan) {
  std::map<std::string_view, OwnerCounts> nodes;
  for (const auto& [pod, node] : plan.placements) {
    ++nodes[scenario.snapshot.nodes[node].name][scenario.owners[pod]];
  }
  return nodes;
}

const std::string& pool_name(const Scenario& scenario, const NewNode& node) {
  return scenario.snapshot.pools[node.pool].pool->meta.name;
}

bool is_estimate(const NewNode& node) { return node.offering->estimated; }

std::vector<std::string> notes_of(const Scenario& scenario, const Plan& plan) {
  Notes notes = scenario.notes;
  for (const engine::PoolIndex pool : plan.pools_without_types) {
    notes.add("No instance type on offer meets the requirements of NodePool {}.",
              scenario.snapshot.pools[pool].pool->meta.name);
  }
  for (const NewNode& node : plan.new_nodes) {
    if (node.min_values_relaxed) {
      notes.add("Some nodes of NodePool {} fall short of minValues.", pool_name(scenario, node));
    }
  }
  return notes.sentences();
}

// Nodes that share a row of the table.
struct Group {
  std::size_t nodes = 0;
  std::vector<engine::PodIndex> pods;
  api::Resources requests;
  api::Resources allocatable;
  api::PriceMicros price_micros = 0;
  bool estimated = false;

  void add(const NewNode& node) {
    ++nodes;
    pods.append_range(node.pods);
    requests += node.requests;
    allocatable += node.type->allocatable;
    price_micros += node.offering->price_micros;
    estimated |= is_estimate(node);
  }
};

// CPU, memory, and such extended resources as the pods ask for.
std::vector<std::string> shown_resources(const Group& all) {
  std::vector<std::string> names{"cpu", "memory"};
  for (const auto& [name, amount] : all.requests) {
    if (name.contains('/') && amount > 0) names.push_back(name);
  }
  return names;
}

std::string upper_case(std::string text) {
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

std::string money(api::PriceMicros price, int decimals) {
  return fmt::format("{:.{}f}", api::dollars(price), decimals);
}

Row figures(Row row, const Group& group, const std::vector<std::string>& resources) {
  row.push_back(fmt::to_string(group.nodes));
  row.push_back(fmt::to_string(group.pods.size()));
  for (const std::string& name : resources) {
    const auto room = static_cast<double>(group.allocatable.get(name));
    const auto used = static_cast<double>(group.requests.get(name));
    row.push_back(room > 0 ? fmt::format("{:.0f}%", 100 * used / room) : "-");
  }
  const std::string mark = group.estimated ? "~" : "";
  row.push_back(mark + money(group.price_micros, 4));
  row.push_back(mark + money(group.price_micros * hours_a_month, 2));
  return row;
}

std::string list_owners(const OwnerCounts& counts) {
  std::vector<std::string> parts;
  for (const auto& [owner, count] : counts) parts.push_back(fmt::format("{} x{}", owner, count));
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string node_table(const Scenario& scenario, const Plan& plan, bool wide) {
  Group all;
  std::map<std::pair<Row, std::size_t>, Group> groups;
  for (const NewNode& node : plan.new_nodes) {
    const api::Market& market = *node.offering->market;
    const Row names{pool_name(scenario, node), node.type->name, market.zone,
                    std::string(name_of(market.capacity_type))};
    groups[{names, wide ? all.nodes : 0}].add(node);
    all.add(node);
  }
  const std::vector<std::string> resources = shown_resources(all);
  Row header{"NODEPOOL", "TYPE", "ZONE", "CAPACITY", "NODES", "PODS"};
  for (const std::string& name : resources) {
    header.push_back(upper_case(name.substr(name.rfind('/') + 1)));
  }
  header.insert(header.end(), {"$/HOUR", "$/MONTH", wide ? "WORKLOADS" : ""});

  std::vector<Row> rows{header};
  for (const auto& [key, group] : groups) {
    rows.push_back(figures(key.first, group, resources));
    if (wide) rows.back().push_back(list_owners(count_owners(scenario, group.pods)));
  }
  rows.push_back(figures({"Total", "", "", ""}, all, resources));
  return format_table(std::move(rows));
}

std::string distance_from_bound(const Plan& plan) {
  const api::PriceMicros bound = plan.lower_bound_micros;
  if (plan.cost_micros <= bound) return "No plan for these pods costs less.\n";
  if (bound <= 0) return "No lower bound is known for these pods.\n";
  const double above = static_cast<double>(plan.cost_micros - bound) / static_cast<double>(bound);
  return fmt::format(
      "This is {:.1f}% above the lower bound of ${} an hour, which no plan can beat.\n",
      100 * above, money(bound, 4));
}

std::string summary(const Scenario& scenario, const Plan& plan, bool wide) {
  std::string text;
  if (!plan.new_nodes.empty()) {
    text += node_table(scenario, plan, wide) + '\n' + distance_from_bound(plan);
  } else if (scenario.owners.empty()) {
    text += "No pod is waiting for a node.\n";
  } else {
    text += "No node would be launched.\n";
  }
  if (std::ranges::any_of(plan.new_nodes, is_estimate)) {
    text += "~ marks an estimate; --prices gives your own prices.\n";
  }
  if (plan.placements.empty()) return text;

  const auto nodes = by_existing_node(scenario, plan);
  text += fmt::format("There is room for {} on {}.\n", count_of(plan.placements.size(), "pod"),
                      count_of(nodes.size(), "existing node"));
  if (!wide) return text;
  for (const auto& [name, counts] : nodes) {
    text += fmt::format("  {}: {}\n", printable(name), printable(list_owners(counts)));
  }
  return text;
}

std::string as_text(const Scenario& scenario, const Plan& plan, bool wide) {
  std::string text = summary(scenario, plan, wide);
  if (!plan.left_over.empty()) text += "\nUnschedulable:\n";
  for (const auto& [key, count] : left_over(scenario, plan)) {
    text += fmt::format("  {} ({}): {}\n", printable(key.first), count_of(count, "pod"),
                        printable(key.second));
  }

  std::vector<std::string> notes = notes_of(scenario, plan);
  std::vector<std::string> skipped;
  for (const auto& [kind, count] : scenario.skipped) {
    skipped.push_back(fmt::format("{} {}", count, kind));
  }
  if (!skipped.empty()) notes.push_back(fmt::format("Skipped {}.", fmt::join(skipped, ", ")));
  if (!notes.empty()) text += "\nNotes:\n";
  for (const std::string& note : notes) text += fmt::format("  {}\n", printable(note));
  return text;
}

json::Array to_json(const OwnerCounts& counts) {
  json::Array array;
  for (const auto& [owner, count] : counts) {
    array.push_back(json::Object{{"owner", owner}, {"count", count}});
  }
  return array;
}

json::Object to_json(const Scenario& scenario, const NewNode& node) {
  const api::Market& market = *node.offering->market;
  return {{"nodePool", pool_name(scenario, node)},
          {"instanceType", node.type->name},
          {"zone", market.zone},
          {"capacityType", name_of(market.capacity_type)},
          {"price", api::dollars(node.offering->price_micros)},
          {"estimated", is_estimate(node)},
          {"labels", api::to_json(node.labels)},
          {"requests", api::to_json(node.requests)},
          {"allocatable", api::to_json(node.type->allocatable)},
          {"pods", to_json(count_owners(scenario, node.pods))}};
}

}  // namespace

std::string plan_as_table(const Scenario& scenario, const Plan& plan) {
  return as_text(scenario, plan, /*wide=*/false);
}

std::string plan_as_wide_table(const Scenario& scenario, const Plan& plan) {
  return as_text(scenario, plan, /*wide=*/true);
}

std::string plan_as_json(const Scenario& scenario, const Plan& plan) {
  json::Array nodes;
  for (const NewNode& node : plan.new_nodes) nodes.push_back(to_json(scenario, node));
  json::Array existing;
  for (const auto& [name, counts] : by_existing_node(scenario, plan)) {
    existing.push_back(json::Object{{"name", name}, {"pods", to_json(counts)}});
  }
  json::Array unschedulable;
  for (const auto& [key, count] : left_over(scenario, plan)) {
    unschedulable.push_back(
        json::Object{{"owner", key.first}, {"count", count}, {"reason", key.second}});
  }
  const std::vector<std::string> notes = notes_of(scenario, plan);

  json::Object report;
  report["nodes"] = std::move(nodes);
  report["existingNodes"] = std::move(existing);
  report["unschedulable"] = std::move(unschedulable);
  report["cost"] = api::dollars(plan.cost_micros);
  report["monthlyCost"] = api::dollars(plan.cost_micros * hours_a_month);
  report["lowerBound"] = api::dollars(plan.lower_bound_micros);
  report["estimated"] = std::ranges::any_of(plan.new_nodes, is_estimate);
  report["notes"] = json::Array(notes.begin(), notes.end());
  report["skipped"] = json::Object(scenario.skipped.begin(), scenario.skipped.end());
  return json::pretty(std::move(report)) + '\n';
}

}  // namespace tenon::cli
