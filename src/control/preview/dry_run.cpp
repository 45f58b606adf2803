#include "control/preview/dry_run.hpp"

#include <algorithm>

#include "control/disruption/changes.hpp"
#include "control/disruption/reporter.hpp"

namespace tenon::control {
namespace {

constexpr Duration shortest_rest = 2s;
constexpr int rest_per_answer_time = 10;
// Budgets' windows open and annotations lapse with no change to any object.
constexpr Duration longest_rest = 5min;

constexpr Metric dry_cost{"tenon_dry_run_cost",
                          "Dollars an hour: of the `current` fleet, of the `projected` one that "
                          "Tenon would reach, and the `lower_bound` for the pods that run."};
constexpr Metric dry_nodes{"tenon_dry_run_nodes",
                           "Nodes that Tenon would `launch`, `remove` or mark with `drift`."};
constexpr Metric dry_pods{"tenon_dry_run_pods",
                          "Pods that Tenon would have `moved`, or finds `unschedulable`."};

std::string hourly(api::PriceMicros price) { return fmt::format("{:.4f}", api::dollars(price)); }

// A log line, and what tells it from the others.
struct Line {
  std::string key;
  std::string_view message;
  json::Object fields;
};

std::vector<Line> lines_about_pods(const Outlook& outlook) {
  const engine::Snapshot& snapshot = outlook.situation.snapshot;
  std::vector<Line> lines;
  for (const engine::NewNode& node : outlook.plan.new_nodes) {
    lines.push_back({snapshot.waiting[node.pods.front()].pod->meta.uid + node.type->name,
                     "would launch a node",
                     {{"NodePool", log::named(snapshot.pools[node.pool].pool->meta.name)},
                      {"instance-type", node.type->name},
                      {"capacity-type", name_of(node.offering->market->capacity_type)},
                      {"zone", node.offering->market->zone},
                      {"pods", node.pods.size()},
                      {"price", hourly(node.offering->price_micros)}}});
  }
  for (const engine::LeftOver& left : outlook.plan.left_over) {
    if (left.silent) continue;
    const api::Metadata& first = snapshot.waiting[left.pods.front()].pod->meta;
    lines.push_back({left.reason,
                     "could not schedule pods",
                     {{"Pod", log::named(first.name, first.ns)},
                      {"pods", left.pods.size()},
                      {"reason", left.reason}}});
  }
  return lines;
}

std::vector<Line> lines_about_nodes(const Outlook& outlook) {
  std::vector<Line> lines;
  for (const auto& [name, drift] : outlook.drifted) {
    lines.push_back(
        {name + drift.reason,
         "would mark a node as drifted",
         {{"NodeClaim", log::named(name)}, {"reason", drift.reason}, {"detail", drift.message}}});
  }
  for (const engine::disruption::Move& move : outlook.moves) {
    std::string key(name_of(move.reason));
    for (const auto& leaver : move.leavers) key += leaver.name;
    lines.push_back({std::move(key),
                     "would disrupt nodes",
                     {{"disruption", summarize(move, outlook.machines_of(move))}}});
  }
  return lines;
}

}  // namespace

DryRun::DryRun(Context& context) : context_(context), preview_(context), scope_(context.loop) {
  on_relevant_change(context, [this] { stale_ = true; });
  context.cluster.pods.on_change([this](const api::PodPtr& before, const api::PodPtr& after) {
    stale_ |= (before && needs_capacity(*before)) != (after && needs_capacity(*after));
  });
  context.metrics.on_scrape(std::bind_front(&DryRun::export_figures, this));
  scope_.spawn(run());
}

Task<> DryRun::run() {
  Loop& loop = context_.loop;
  for (Instant asked_at = loop.steady();; co_await sleep(loop, shortest_rest)) {
    if (preview_.problem() || (!stale_ && loop.steady() < asked_at + longest_rest)) continue;
    stale_ = false;
    asked_at = loop.steady();
    report(co_await preview_.ask({.without_launches = true}));
    co_await sleep(loop, rest_per_answer_time * (loop.steady() - asked_at));
  }
}

void DryRun::report(const Outlook& outlook) {
  const std::set<std::string> earlier = std::exchange(said_, {});
  for (const auto about : {lines_about_pods, lines_about_nodes}) {
    for (Line& line : about(outlook)) {
      if (!earlier.contains(line.key)) log::info(line.message, std::move(line.fields));
      said_.insert(std::move(line.key));
    }
  }

  Figures figures{.cost_micros = outlook.cost_micros,
                  .projected_micros = outlook.projected_micros,
                  .lower_bound_micros = outlook.lower_bound_micros,
                  .launched = outlook.plan.new_nodes.size(),
                  .drifted = outlook.drifted.size()};
  for (const engine::disruption::Move& move : outlook.moves) {
    figures.launched += move.replacements.size();
    figures.removed += move.leavers.size();
    figures.moved_pods += move.transfers.size();
  }
  for (const engine::LeftOver& left : outlook.plan.left_over) {
    if (!left.silent) figures.unschedulable_pods += left.pods.size();
  }
  if (std::exchange(figures_, figures) == figures) return;
  log::info("dry run", {{"cost", hourly(figures.cost_micros)},
                        {"projected-cost", hourly(figures.projected_micros)},
                        {"launch", figures.launched},
                        {"remove", figures.removed},
                        {"drift", figures.drifted},
                        {"pods-moved", figures.moved_pods}});
}

void DryRun::export_figures(const Metrics::SetGauge& set) const {
  if (!figures_) return;
  set(dry_cost, {{"fleet", "current"}}, api::dollars(figures_->cost_micros));
  set(dry_cost, {{"fleet", "projected"}}, api::dollars(figures_->projected_micros));
  set(dry_cost, {{"fleet", "lower_bound"}}, api::dollars(figures_->lower_bound_micros));
  set(dry_nodes, {{"action", "launch"}}, static_cast<double>(figures_->launched));
  set(dry_nodes, {{"action", "remove"}}, static_cast<double>(figures_->removed));
  set(dry_nodes, {{"action", "drift"}}, static_cast<double>(figures_->drifted));
  set(dry_pods, {{"outcome", "moved"}}, static_cast<double>(figures_->moved_pods));
  set(dry_pods, {{"outcome", "unschedulable"}}, static_cast<double>(figures_->unschedulable_pods));
}

}  // namespace tenon::control
