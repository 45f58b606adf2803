#include "engine/disruption/toll.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "api/keys.hpp"
#include "base/text.hpp"

namespace tenon::engine::disruption {
namespace {

constexpr double balanced_score = 0.5;

struct PoolTotals {
  double price = 0;
  double cost = 0;
};

}  // namespace

Result<MinimumSaving> minimum_saving(const api::NodePool& pool) {
  MinimumSaving minimum;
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

double move_cost(const api::Pod& pod) {
  const auto text = api::lookup(pod.meta.annotations, api::annotation::deletion_cost);
  const double deletion_cost = text ? parse_number(*text).value_or(0) : 0;
  const double cost = 1 + deletion_cost / 0x1p27 + pod.shape->priority / 0x1p25;
  return std::isfinite(cost) ? std::clamp(cost, 0.0, 10.0) : 1;
}

std::vector<api::PodPtr> movable_pods(const Survey& survey, NodeIndex node) {
  std::vector<api::PodPtr> pods;
  for (const api::PodPtr& pod : survey.snapshot.nodes[node].pods) {
    if (pod->reschedulable() && !std::ranges::contains(survey.nodes[node].stuck, pod)) {
      pods.push_back(pod);
    }
  }
  return pods;
}

std::vector<api::PriceMicros> tolls(const Survey& survey) {
  std::vector<double> costs(survey.nodes.size());
  std::map<const api::NodePool*, PoolTotals> totals;
  for (NodeIndex node = 0; node < costs.size(); ++node) {
    for (const api::PodPtr& pod : survey.snapshot.nodes[node].pods) {
      if (pod->reschedulable()) costs[node] += move_cost(*pod);
    }
    PoolTotals& total = totals[survey.nodes[node].pool.get()];
    total.price += static_cast<double>(survey.nodes[node].price_micros);
    total.cost += 1 + costs[node];
  }

  std::vector<api::PriceMicros> all(costs.size());
  for (NodeIndex node = 0; node < costs.size(); ++node) {
    const Standing& standing = survey.nodes[node];
    if (!standing.pool) continue;
    const MinimumSaving minimum = minimum_saving(*standing.pool).value_or(MinimumSaving{});
    double toll = minimum.share * static_cast<double>(standing.price_micros) +
                  costs[node] * static_cast<double>(minimum.per_pod_micros);
    if (standing.pool->policy == api::ConsolidationPolicy::balanced) {
      const PoolTotals& total = totals[standing.pool.get()];
      toll = std::max(toll, balanced_score * total.price * (1 + costs[node]) / total.cost);
    } else if (standing.price_micros == 0) {
      toll = 0;  // Its price is not known, so it goes if its pods need nothing new.
    }
    all[node] = std::llround(toll);
  }
  return all;
}

}  // namespace tenon::engine::disruption
