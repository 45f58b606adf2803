#include "engine/disruption/toll.hpp"

#include <algorithm>
#include <cmath>

#include "api/keys.hpp"
#include "base/text.hpp"

namespace tenon::engine::disruption {
namespace {

constexpr double lean_margin = 0.05;
constexpr double lean_share = 0.30;

bool is_balanced(const Standing& standing) {
  return standing.pool && standing.pool->policy == api::ConsolidationPolicy::balanced;
}

}  // namespace

Result<MinimumSaving> minimum_saving(const api::NodePool& pool, bool lean) {
  MinimumSaving minimum;
  if (lean) minimum.share = lean_share;
  if (const auto text = api::lookup(pool.meta.annotations, min_saving_annotation)) {
    const auto percent =
        text->ends_with('%') ? parse_number(text->substr(0, text->size() - 1)) : std::nullopt;
    if (!percent || !std::isfinite(*percent) || *percent < 0 || *percent > 100) {
      return fail(ErrorKind::invalid, "annotation {} is {:?}; make it a percentage such as 10%",
                  min_saving_annotation, *text);
    }
    minimum.share = *percent / 100;
  }
  if (const auto text = api::lookup(pool.meta.annotations, min_saving_per_pod_annotation)) {
    const auto dollars = parse_number(*text);
    if (!dollars || !std::isfinite(*dollars) || *dollars < 0 || *dollars > 1000) {
      return fail(ErrorKind::invalid,
                  "annotation {} is {:?}; make it dollars an hour, such as \"0.01\"",
                  min_saving_per_pod_annotation, *text);
    }
    minimum.per_pod_micros = std::llround(*dollars * 1e6);
  }
  return minimum;
}

bool is_lean(const Survey& survey, std::span<const Move> booked,
             api::PriceMicros lower_bound_micros) {
  api::PriceMicros cost = 0;
  for (NodeIndex node = 0; node < survey.nodes.size(); ++node) {
    if (!survey.snapshot.nodes[node].deleting) cost += survey.nodes[node].price_micros;
  }
  for (const Move& move : booked) cost -= move.saving_micros();
  return static_cast<double>(cost) <= (1 + lean_margin) * static_cast<double>(lower_bound_micros);
}

double move_cost(const api::Pod& pod) {
  const auto text = api::lookup(pod.meta.annotations, api::annotation::deletion_cost);
  const double deletion_cost = text ? parse_number(*text).value_or(0) : 0;
  const double cost = 1 + deletion_cost / 0x1p27 + pod.shape->priority / 0x1p25;
  return std::isfinite(cost) ? std::clamp(cost, 0.0, 10.0) : 1;
}

std::vector<api::PodPtr> movable_pods(const Survey& survey, NodeIndex node) {
  std::vector<api::PodPtr> pods;
  for (const api::PodPtr& pod : survey.snapshot.nodes[node].pods) {
    // The snapshot may hold a copy of the pod, with default spread constraints.
    const auto is_same = [&](const api::PodPtr& each) {
      return each->meta.name == pod->meta.name && each->meta.ns == pod->meta.ns;
    };
    if (pod->reschedulable() && std::ranges::none_of(survey.nodes[node].stuck, is_same)) {
      pods.push_back(pod);
    }
  }
  return pods;
}

Balance::Balance(const Survey& survey, bool lean)
    : survey_(survey), pod_costs_(survey.nodes.size()) {
  for (NodeIndex node = 0; node < pod_costs_.size(); ++node) {
    for (const api::PodPtr& pod : survey.snapshot.nodes[node].pods) {
      if (pod->reschedulable()) pod_costs_[node] += move_cost(*pod);
    }
    if (const api::PoolPtr& pool = survey.nodes[node].pool) add(by_pool_[pool->meta.name], node);
  }
  for (NodeIndex node = 0; node < pod_costs_.size(); ++node) tolls_.push_back(toll_of(node, lean));
}

void Balance::add(Totals& totals, NodeIndex node) const {
  totals.price += static_cast<double>(survey_.nodes[node].price_micros);
  totals.cost += 1 + pod_costs_[node];
}

api::PriceMicros Balance::toll_of(NodeIndex node, bool lean) const {
  const Standing& standing = survey_.nodes[node];
  if (!standing.pool) return 0;
  const MinimumSaving minimum = minimum_saving(*standing.pool, lean).value_or(MinimumSaving{});
  const double toll = minimum.share * static_cast<double>(standing.price_micros) +
                      pod_costs_[node] * static_cast<double>(minimum.per_pod_micros);
  if (is_balanced(standing)) {
    const Totals& all = by_pool_.at(standing.pool->meta.name);
    return std::llround(
        std::ceil(std::max(toll, Score::least * all.price * (1 + pod_costs_[node]) / all.cost)));
  }
  // If its price is not known, it goes if its pods need nothing new.
  return standing.price_micros == 0 ? 0 : std::llround(toll);
}

std::vector<Score> Balance::scores(std::span<const NodeIndex> leavers,
                                   api::PriceMicros saving) const {
  Totals removed;
  std::map<std::string_view, Totals> lost;
  for (const NodeIndex node : leavers) {
    add(removed, node);
    const Standing& standing = survey_.nodes[node];
    if (is_balanced(standing)) add(lost[standing.pool->meta.name], node);
  }
  std::vector<Score> scores;
  for (const auto& [name, part] : lost) {
    Score& score = scores.emplace_back(std::string(name));
    if (saving <= 0 || part.price <= 0) continue;
    const Totals& all = by_pool_.at(name);
    const double saved = static_cast<double>(saving) * part.price / removed.price;
    score.value = (saved / all.price) / (part.cost / all.cost);
  }
  return scores;
}

}  // namespace tenon::engine::disruption
