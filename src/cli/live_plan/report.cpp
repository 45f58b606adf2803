#include "cli/live_plan/report.hpp"

#include <fmt/ranges.h>

#include "cli/live/words.hpp"
#include "cli/terminal.hpp"

namespace tenon::cli {
namespace {

using Counts = std::map<std::string, std::size_t>;

std::string signed_dollars(api::PriceMicros amount, int decimals) {
  return fmt::format("{:+.{}f}", api::dollars(amount), decimals);
}

// With `arriving`, only the pods that are not there yet.
Counts pods_by_owner(const Change::Node& node, bool arriving) {
  Counts counts;
  for (const auto& [key, lot] : node.lots) {
    if (key.first >= (arriving ? Change::Arrival::started : Change::Arrival::present)) {
      counts[key.second] += lot.count;
    }
  }
  return counts;
}

std::size_t total_of(const Counts& counts) {
  std::size_t total = 0;
  for (const auto& [name, count] : counts) total += count;
  return total;
}

std::string table_of_nodes(const Change& change, bool wide) {
  struct Sum {
    std::size_t nodes = 0;
    std::size_t pods = 0;
    api::PriceMicros price_micros = 0;
    const Change::Node* sample = nullptr;
  };
  std::map<std::pair<std::vector<std::string>, std::size_t>, Sum> sums;
  for (const Change::Node& node : change.nodes) {
    if (node.fate == Change::Fate::kept) continue;
    const NodeFacts& facts = node.facts;
    const bool added = node.fate == Change::Fate::added;
    Sum& sum = sums[{
        {added ? "add" : "remove", facts.pool, facts.instance_type, facts.zone, facts.capacity_type,
         node.drift && node.why == "Drifted" ? node.drift->reason : node.why},
        wide ? sums.size() : 0}];
    ++sum.nodes;
    sum.pods += node.pod_count();
    sum.price_micros += facts.price_micros.value_or(0) * (added ? 1 : -1);
    sum.sample = &node;
  }
  std::vector<std::vector<std::string>> rows{{"CHANGE", "NODEPOOL", "TYPE", "ZONE", "CAPACITY",
                                              "WHY", wide ? "NODE" : "NODES", "PODS", "$/HOUR",
                                              wide ? "WORKLOADS" : ""}};
  for (const auto& [key, sum] : sums) {
    std::vector<std::string>& row = rows.emplace_back(key.first);
    row.push_back(wide ? sum.sample->facts.name : fmt::to_string(sum.nodes));
    row.push_back(fmt::to_string(sum.pods));
    row.push_back((sum.sample->facts.estimated ? "~" : "") + signed_dollars(sum.price_micros, 4));
    if (!wide) continue;
    std::vector<std::string> owners;
    for (const auto& [owner, count] : pods_by_owner(*sum.sample, false)) {
      owners.push_back(fmt::format("{} x{}", owner, count));
    }
    row.push_back(fmt::to_string(fmt::join(owners, ", ")));
  }
  return sums.empty() ? "No node would be added or removed.\n" : format_table(std::move(rows));
}

std::string table_of_bills(const Change& change) {
  const auto row = [&](std::string name, api::PriceMicros bill) {
    const std::string_view mark = change.estimated() ? "~" : "";
    return std::vector{std::move(name), fmt::format("{}{:.4f}", mark, api::dollars(bill)),
                       fmt::format("{}{:.2f}", mark, api::dollars(bill * hours_in_month))};
  };
  const api::PriceMicros difference = change.after_micros - change.before_micros;
  std::vector<std::vector<std::string>> rows{{"BILL", "$/HOUR", "$/MONTH"},
                                             row("Before", change.before_micros),
                                             row("After", change.after_micros),
                                             {"Difference", signed_dollars(difference, 4),
                                              signed_dollars(difference * hours_in_month, 2)}};
  if (change.untouched_micros.value_or(change.before_micros) != change.before_micros) {
    rows.push_back(row("After, without the files", *change.untouched_micros));
  }
  return format_table(std::move(rows));
}

void append_list(std::string& text, std::string_view title, const std::vector<std::string>& lines) {
  if (!lines.empty()) text += fmt::format("\n{}:\n", title);
  for (const std::string& line : lines) text += fmt::format("  {}\n", printable(line));
}

json::Array counts_as_json(const Counts& counts) {
  json::Array array;
  for (const auto& [owner, count] : counts) {
    array.push_back(json::Object{{"owner", owner}, {"count", count}});
  }
  return array;
}

}  // namespace

std::vector<std::string> remarks_on(const Change& change) {
  std::vector<std::string> remarks = change.notes.sentences();
  std::vector<std::string> skipped;
  for (const auto& [kind, count] : change.skipped) {
    skipped.push_back(fmt::format("{} {}", count, kind));
  }
  if (!skipped.empty()) remarks.push_back(fmt::format("Skipped {}.", fmt::join(skipped, ", ")));
  return remarks;
}

std::string change_as_table(const Change& change, bool wide) {
  std::string text = table_of_nodes(change, wide);
  text += fmt::format(
      "\nNodes: {} added, {} removed, {} kept; {} drifted.\nPods: {} moved, {} started, {} "
      "stopped.\n\n",
      change.count(Change::Fate::added), change.count(Change::Fate::removed),
      change.count(Change::Fate::kept), change.drifted(), change.moved.size(), change.started,
      total_of(change.stopped));
  text += table_of_bills(change);

  std::map<std::string, std::vector<std::string>> held;
  for (const Change::Node& node : change.nodes) {
    if (node.drift && node.fate == Change::Fate::kept) held[node.why].push_back(node.facts.name);
  }
  std::vector<std::string> lines;
  for (const auto& [why, names] : held) lines.push_back(first_few(names) + ": " + why);
  append_list(text, "Drifted, but kept", std::exchange(lines, {}));
  for (const auto& [key, count] : change.unschedulable) {
    lines.push_back(fmt::format("{} ({}): {}", key.first, count_of(count, "pod"), key.second));
  }
  append_list(text, "Unschedulable", lines);
  append_list(text, "Notes", remarks_on(change));
  return text;
}

std::string change_as_json(const Change& change) {
  json::Array added;
  json::Array removed;
  json::Array existing;
  json::Array drifted;
  api::PriceMicros cost = 0;
  for (const Change::Node& node : change.nodes) {
    const std::string& name = node.facts.name;
    if (node.drift) {
      json::Object entry{
          {"name", name}, {"reason", node.drift->reason}, {"message", node.drift->message}};
      if (node.fate == Change::Fate::kept) entry["keptBecause"] = node.why;
      drifted.push_back(std::move(entry));
    }
    if (node.fate == Change::Fate::kept) {
      const Counts arriving = pods_by_owner(node, true);
      if (arriving.empty()) continue;
      existing.push_back(json::Object{{"name", name}, {"pods", counts_as_json(arriving)}});
      continue;
    }
    json::Object entry = node.facts.to_json();
    entry["reason"] = node.why;
    entry["pods"] = counts_as_json(pods_by_owner(node, false));
    if (node.fate == Change::Fate::added) {
      entry["labels"] = api::to_json(node.labels);
      cost += *node.facts.price_micros;
    }
    (node.fate == Change::Fate::added ? added : removed).push_back(std::move(entry));
  }
  json::Array moved;
  for (const auto& [pod, from, to] : change.moved) {
    moved.push_back(json::Object{{"pod", pod}, {"from", from}, {"to", to}});
  }
  json::Array unschedulable;
  for (const auto& [key, count] : change.unschedulable) {
    unschedulable.push_back(
        json::Object{{"owner", key.first}, {"count", count}, {"reason", key.second}});
  }
  json::Object bill{{"before", api::dollars(change.before_micros)},
                    {"after", api::dollars(change.after_micros)}};
  if (change.untouched_micros) bill["withoutFiles"] = api::dollars(*change.untouched_micros);
  const std::vector<std::string> notes = change.notes.sentences();

  json::Object report;
  report["bill"] = std::move(bill);
  report["nodes"] = std::move(added);
  report["removedNodes"] = std::move(removed);
  report["driftedNodes"] = std::move(drifted);
  report["existingNodes"] = std::move(existing);
  report["movedPods"] = std::move(moved);
  report["stoppedPods"] = counts_as_json(change.stopped);
  report["unschedulable"] = std::move(unschedulable);
  report["cost"] = api::dollars(cost);
  report["monthlyCost"] = api::dollars(cost * hours_in_month);
  report["lowerBound"] = api::dollars(change.lower_bound_micros);
  report["estimated"] = change.estimated();
  report["notes"] = json::Array(notes.begin(), notes.end());
  report["skipped"] = json::Object(change.skipped.begin(), change.skipped.end());
  return json::pretty(std::move(report)) + '\n';
}

}  // namespace tenon::cli
