#include "control/disruption/reporter.hpp"

#include <set>

#include <fmt/ranges.h>

#include "api/keys.hpp"
#include "base/text.hpp"

namespace tenon::control {
namespace {

using api::DisruptionReason;
using engine::disruption::Leaver;
using engine::disruption::Move;
using engine::disruption::Replacement;
using engine::disruption::Score;

constexpr Metric decisions{"karpenter_voluntary_disruption_decisions_total",
                           "Disruptions that were started."};
constexpr Metric rolled_back{"karpenter_voluntary_disruption_queue_failures_total",
                             "Disruptions that were rolled back."};
constexpr Metric decisions_by_pool{"karpenter_voluntary_disruption_decisions_by_nodepool_total",
                                   "Disruptions that were started, for each pool that they touch."};
constexpr Metric evaluation_duration{
    "karpenter_voluntary_disruption_decision_evaluation_duration_seconds",
    "How long one search for a better fleet took."};
constexpr Metric search_duration{"tenon_disruption_search_duration_seconds",
                                 "How long one search for a better fleet took."};
constexpr Metric searches_cut_short{
    "karpenter_voluntary_disruption_consolidation_timeouts_total",
    "Searches that used up their work and left some nodes to the next."};
constexpr Metric failed_validations{"karpenter_voluntary_disruption_failed_validations_total",
                                    "Nodes that were chosen to go, and then could not."};
constexpr Metric balanced_score{"karpenter_consolidation_score",
                                "The scores of consolidations in Balanced pools."};
constexpr Metric balanced_moves{"karpenter_consolidation_moves_total",
                                "Consolidations that were scored in Balanced pools."};

MetricLabels decision_labels(const Move& move) {
  const char* const type = move.reason == DisruptionReason::drifted ? ""
                           : move.reason == DisruptionReason::empty ? "empty"
                           : move.leavers.size() == 1               ? "single"
                                                                    : "multi";
  return {{"decision", move.replacements.empty() ? "delete" : "replace"},
          {"reason", lower_case(name_of(move.reason))},
          {"consolidation_type", type}};
}

std::vector<std::string> describe_leavers(std::span<const Machine> machines) {
  std::vector<std::string> all;
  for (const Machine& machine : machines) {
    all.push_back(fmt::format("{} ({})", machine.name(),
                              api::value_of(*machine.labels(), api::label::instance_type)));
  }
  return all;
}

std::vector<std::string> describe_replacements(const Move& move) {
  std::vector<std::string> all;
  for (const Replacement& each : move.replacements) {
    all.push_back(fmt::format("{} ({})", each.name, each.node.type->name));
  }
  return all;
}

std::string listed(const std::vector<std::string>& names) {
  return names.empty() ? "nothing" : shorten(fmt::to_string(fmt::join(names, ", ")), 300);
}

std::string effect(api::PriceMicros saving) {
  return fmt::format("{} ${:.4f} an hour", saving < 0 ? "adds" : "saves",
                     api::dollars(std::abs(saving)));
}

void count_score(const Context& context, const Score& score) {
  const MetricLabels labels{{"decision", score.is_enough() ? "approved" : "rejected"},
                            {"nodepool", score.pool_name},
                            {"policy", "Balanced"}};
  context.metrics.observe(balanced_score, labels, score.value);
  context.metrics.count(balanced_moves, labels);
}

void report_approval(const Context& context, const Move& move, const std::string& summary) {
  for (const Score& score : move.scores) {
    count_score(context, score);
    const kube::Event event{.reason = "ConsolidationApproved",
                            .message = fmt::format("Scores {:.2f}. {}", score.value, summary)};
    if (move.leavers.size() == 1) {
      publish_on_both(context, move.leavers.front().name, event);
    } else if (const api::PoolPtr pool = context.cluster.pools.named(score.pool_name)) {
      context.events.publish(*pool, event);
    }
  }
}

}  // namespace

void publish_on_both(const Context& context, std::string_view claim_name,
                     const kube::Event& event) {
  const api::ClaimPtr claim = context.cluster.claims.named(claim_name);
  if (!claim) return;
  context.events.publish(*claim, event);
  if (const NodePtr node = context.cluster.node_of(*claim)) context.events.publish(*node, event);
}

std::string summarize(const Move& move, std::span<const Machine> machines, const Move& rest) {
  std::string summary = fmt::format(
      "{}: removes {}, launches {}, moves {} pod{}, {}", name_of(move.reason),
      listed(describe_leavers(machines)), listed(describe_replacements(move)),
      move.transfers.size(), move.transfers.size() == 1 ? "" : "s", effect(move.saving_micros()));
  if (rest.leavers.empty()) return summary;
  return fmt::format(
      "{}; with the {} to follow as the budgets allow, it {}", summary,
      rest.leavers.size() == 1 ? "node" : fmt::format("{} nodes", rest.leavers.size()),
      effect(move.saving_micros() + rest.saving_micros()));
}

void report_search(const Context& context, const engine::disruption::Findings& findings,
                   Duration took) {
  // One search does the work of all of Karpenter's methods.
  context.metrics.observe(evaluation_duration,
                          {{"reason", "underutilized"}, {"consolidation_type", "multi"}},
                          seconds(took));
  context.metrics.observe(search_duration, {}, seconds(took));
  context.metrics.count(searches_cut_short, {{"consolidation_type", "multi"}},
                        findings.complete ? 0 : 1);
  for (const Score& score : findings.unbalanced) count_score(context, score);
  if (findings.moves.empty()) return;

  std::size_t nodes = 0;
  std::size_t pods = 0;
  api::PriceMicros saving = 0;
  for (const Move& move : findings.moves) {
    nodes += move.leavers.size();
    pods += move.transfers.size();
    saving += move.saving_micros();
    if (move.reason != DisruptionReason::underutilized) continue;
    const kube::Event event{
        .reason = "ConsolidationCandidate",
        .message = fmt::format("Chosen for a move of {} of the nodes that {}", move.leavers.size(),
                               effect(move.saving_micros()))};
    for (const Leaver& leaver : move.leavers) publish_on_both(context, leaver.name, event);
  }
  log::info("planned disruptions", {{"nodeclaims", nodes},
                                    {"pods", pods},
                                    {"saving", fmt::format("{:.4f}", api::dollars(saving))}});
}

void report_dropped(const Context& context, const engine::disruption::Stay& stay) {
  log::debug("dropped a node from the target",
             {{"NodeClaim", log::named(stay.node)}, {"cause", stay.reason}});
  context.metrics.count(failed_validations, {{"consolidation_type", "multi"}});
  publish_on_both(context, stay.node, {.reason = "ConsolidationRejected", .message = stay.reason});
}

void report_start(const Context& context, const Move& move, std::span<const Machine> machines,
                  const std::string& summary, std::size_t followers) {
  MetricLabels labels = decision_labels(move);
  context.metrics.count(decisions, labels);
  std::set<std::string> pools;
  for (const Leaver& leaver : move.leavers) {
    labels["nodepool"] = leaver.pool_name;
    if (pools.insert(leaver.pool_name).second) context.metrics.count(decisions_by_pool, labels);
  }
  const auto array = [](const std::vector<std::string>& all) {
    return json::Array(all.begin(), all.end());
  };
  log::info("disrupting nodes",
            {{"reason", name_of(move.reason)},
             {"nodeclaims", array(describe_leavers(machines))},
             {"replacements", array(describe_replacements(move))},
             {"pods", move.transfers.size()},
             {"saving", fmt::format("{:.4f}", api::dollars(move.saving_micros()))},
             {"nodeclaims-to-follow", followers}});
  report_approval(context, move, summary);
}

void report_roll_back(const Context& context, const Move& move, const std::string& summary,
                      const Error& cause) {
  context.metrics.count(rolled_back, decision_labels(move));
  log::info("called off a disruption", {{"disruption", summary}, {"cause", cause.message}});
  for (const Leaver& leaver : move.leavers) {
    publish_on_both(context, leaver.name,
                    {.reason = "DisruptionCalledOff", .message = cause.message});
  }
}

}  // namespace tenon::control
