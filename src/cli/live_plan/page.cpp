#include <algorithm>
#include <array>
#include <utility>

#include "api/hash.hpp"
#include "cli/live/words.hpp"
#include "cli/live_plan/report.hpp"
#include "cli/terminal.hpp"

namespace tenon::embedded {
std::string_view plan_page();
}  // namespace tenon::embedded

namespace tenon::cli {
namespace {

constexpr std::string_view body_mark = "<!-- plan -->";
constexpr auto fate_names = std::to_array<std::string_view>({"added", "removed", "kept"});
constexpr auto arrival_names = std::to_array<std::string_view>({"daemon", "", "started", "moved"});

// All text that is not our own passes through here.
std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : printable(text)) {
    if (std::string_view("&<>\"'").contains(c)) {
      safe += fmt::format("&#{};", static_cast<int>(c));
    } else {
      safe += c;
    }
  }
  return safe;
}

// A workload has one hue on every node and in every plan.
std::uint64_t hue_of(std::string_view owner) {
  return (api::hash::text(owner) * 0x9E3779B97F4A7C15 >> 40) % 360;
}

std::string figure(std::string_view title, const std::string& value, const std::string& detail) {
  return fmt::format("<div><dt>{}</dt><dd>{}</dd><dd>{}</dd></div>\n", title, value, detail);
}

std::string figures_of(const Change& change) {
  const auto bill = [&](std::string_view title, api::PriceMicros price) {
    return figure(title, hourly(price, change.estimated()) + "<small> an hour</small>",
                  fmt::format("${:.2f} a month", api::dollars(price * hours_in_month)));
  };
  const std::size_t added = change.count(Change::Fate::added);
  if (change.offline) {
    return bill("Cost of the new nodes", change.after_micros) +
           bill("Lower bound", change.lower_bound_micros) +
           figure("New nodes", fmt::to_string(added), "for " + count_of(change.started, "pod"));
  }
  const std::size_t kept = change.count(Change::Fate::kept);
  const std::size_t removed = change.count(Change::Fate::removed);
  const double difference = api::dollars(change.after_micros - change.before_micros);
  std::size_t stopped = 0;
  for (const auto& [owner, count] : change.stopped) stopped += count;
  std::string html =
      bill("Bill before", change.before_micros) + bill("Bill after", change.after_micros);
  html += figure("Difference",
                 fmt::format("{}${:.4f}<small> an hour</small>", difference < 0 ? "&minus;" : "+",
                             std::abs(difference)),
                 fmt::format("${:.2f} {} a month", std::abs(difference) * hours_in_month,
                             difference < 0 ? "less" : "more"));
  if (change.untouched_micros.value_or(change.before_micros) != change.before_micros) {
    html += bill("After, without the files", *change.untouched_micros);
  }
  html += figure("Nodes", fmt::format("{} &rarr; {}", kept + removed, kept + added),
                 fmt::format("{} added, {} removed, {} drifted", added, removed, change.drifted()));
  return html + figure("Pods moved", fmt::to_string(change.moved.size()),
                       fmt::format("{} started, {} stopped", change.started, stopped));
}

std::string bar_of(const Change::Node& node, const std::string& resource,
                   const api::Resources& requests) {
  const api::Resources& room = node.facts.allocatable;
  std::string html = fmt::format("<span>{}</span><div class=bar>",
                                 escaped(resource.substr(resource.rfind('/') + 1)));
  for (const auto& [key, lot] : node.lots) {
    const auto& [arrival, owner] = key;
    const double share = share_of(resource, lot.requests, room);
    if (share == 0) continue;
    html +=
        fmt::format(R"(<i class="{}" style="width:{:.2f}%;--h:{}" title="{} x{}: {}"></i>)",
                    arrival_names[std::to_underlying(arrival)], 100 * share, hue_of(owner),
                    escaped(owner), lot.count, rough_amount(resource, lot.requests.get(resource)));
  }
  return html + fmt::format(R"(</div><span title="{} of {}">{:.0f}%</span>)",
                            rough_amount(resource, requests.get(resource)),
                            rough_amount(resource, room.get(resource)),
                            100 * share_of(resource, requests, room));
}

std::string card_of(const Change::Node& node) {
  const NodeFacts& facts = node.facts;
  const std::string_view fate = fate_names[std::to_underlying(node.fate)];
  std::string html =
      fmt::format("<article class=\"{}{}\"><h3>{} <span>{}</span></h3><p>{}</p><p>{} {}</p>", fate,
                  node.drift ? " drifted" : "", escaped(facts.instance_type),
                  facts.price_micros ? hourly(*facts.price_micros, facts.estimated) : "",
                  escaped(facts.name), escaped(facts.capacity_type), escaped(facts.zone));

  html += "<div class=bars>";
  const api::Resources requests = node.requests();
  for (const char* const resource : {"cpu", "memory"}) html += bar_of(node, resource, requests);
  for (const auto& [resource, amount] : requests) {
    if (resource.contains('/') && amount > 0) html += bar_of(node, resource, requests);
  }
  html += "</div>";

  if (node.fate != Change::Fate::kept || node.drift) {
    html += fmt::format("<p class=why><b>{}</b> {}</p>", fate, escaped(node.why));
  }
  if (node.drift) html += fmt::format("<p class=why>{}</p>", escaped(node.drift->message));
  html += fmt::format("<details><summary>{}</summary><ul>", count_of(node.pod_count(), "pod"));
  for (const auto& [key, lot] : node.lots) {
    const auto& [arrival, owner] = key;
    const std::string_view how = arrival_names[std::to_underlying(arrival)];
    html +=
        fmt::format(R"(<li><i class="{}" style="--h:{}"></i>{} x{} {}</li>)", how, hue_of(owner),
                    escaped(owner), lot.count, arrival == Change::Arrival::daemon ? "" : how);
  }
  return html + "</ul></details></article>\n";
}

std::string pools_of(const Change& change) {
  std::map<std::pair<bool, std::string_view>, std::vector<const Change::Node*>> by_pool;
  for (const Change::Node& node : change.nodes) {
    by_pool[{node.facts.pool.empty(), node.facts.pool}].push_back(&node);
  }
  std::string html;
  for (auto& [key, nodes] : by_pool) {
    std::ranges::stable_sort(nodes, {}, [](const Change::Node* node) {
      return std::tuple(node->fate, !node->drift, -node->facts.price_micros.value_or(0));
    });
    html += fmt::format("<section class=pool><h2>{} <small></small></h2><div class=nodes>\n",
                        key.first ? "In no NodePool" : "NodePool " + escaped(key.second));
    for (const Change::Node* const node : nodes) html += card_of(*node);
    html += "</div></section>\n";
  }
  return html;
}

std::string list_of(std::string_view title, const std::vector<std::string>& lines) {
  if (lines.empty()) return {};
  std::string html = fmt::format("<section class=list><h2>{}</h2><ul>", title);
  for (const std::string& line : lines) html += fmt::format("<li>{}</li>\n", escaped(line));
  return html + "</ul></section>\n";
}

std::string controls_of(const Change& change) {
  std::string html =
      "<nav><input type=search placeholder=\"Find a node, type, zone or workload\" "
      "aria-label=Find>";
  const auto add_choice = [&html](std::string_view name, std::size_t count) {
    if (count == 0) return;
    html += fmt::format("<label><input type=radio name=show value={0}{1}>{0} {2}</label>", name,
                        name == "all" ? " checked" : "", count);
  };
  add_choice("all", change.nodes.size());
  for (const Change::Fate fate : {Change::Fate::added, Change::Fate::removed, Change::Fate::kept}) {
    add_choice(fate_names[std::to_underlying(fate)], change.count(fate));
  }
  add_choice("drifted", change.drifted());
  return html +
         "<span class=key><i class=daemon></i>DaemonSets <i></i>in place <i class=started></i>"
         "started <i class=moved></i>moved here</span></nav>\n";
}

}  // namespace

std::string change_as_page(const Change& change) {
  std::vector<std::string> stuck;
  for (const auto& [key, count] : change.unschedulable) {
    stuck.push_back(fmt::format("{} ({}): {}", key.first, count_of(count, "pod"), key.second));
  }
  const std::string body =
      fmt::format("<dl>\n{}</dl>\n{}{}{}{}", figures_of(change), list_of("Unschedulable", stuck),
                  list_of("Notes", remarks_on(change)), controls_of(change), pools_of(change));
  std::string page(embedded::plan_page());
  return page.replace(page.find(body_mark), body_mark.size(), body);
}

}  // namespace tenon::cli
