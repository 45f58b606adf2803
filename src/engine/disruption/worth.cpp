#include "engine/disruption/worth.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "api/keys.hpp"

namespace tenon::engine::disruption {
namespace {

bool allows_all(const api::Requirements& requirements, const api::Labels& labels) {
  return std::ranges::all_of(
      labels, [&](const auto& label) { return requirements.allows(label.first, label.second); });
}

}  // namespace

Load::Load(const api::Resources& resources) {
  for (const auto& [name, whole] : resources) {
    const auto amount = static_cast<double>(whole);
    if (name == api::resource::cpu) amounts[0] = amount;
    if (name == api::resource::memory) amounts[1] = amount;
    if (name == api::resource::pods) amounts[2] = amount;
    // Network interfaces come with most types, and would pass for accelerators.
    if (name.contains('/') && !name.starts_with("vpc.amazonaws.com/")) amounts[3] += amount;
  }
}

Load& Load::operator+=(const Load& other) {
  std::ranges::transform(amounts, other.amounts, amounts.begin(), std::plus());
  return *this;
}

Load& Load::operator-=(const Load& other) {
  std::ranges::transform(amounts, other.amounts, amounts.begin(), std::minus());
  return *this;
}

double Load::share_of(const Load& room) const {
  double share = 0;
  for (std::size_t at = 0; at < amounts.size(); ++at) {
    if (amounts[at] <= 0) continue;
    if (room.amounts[at] <= 0) return std::numeric_limits<double>::infinity();
    share = std::max(share, amounts[at] / room.amounts[at]);
  }
  return share;
}

std::vector<Load> Appraiser::rates_of(std::string_view pool_name,
                                      std::string_view capacity_type) const {
  const auto pool = std::ranges::find(
      snapshot_.pools, pool_name, [](const Pool& each) -> auto& { return each.pool->meta.name; });
  if (pool == snapshot_.pools.end()) return {};
  const api::Requirements required(pool->pool->template_spec.requirements);
  std::vector<Load> rates;
  for (const api::InstanceType& type : pool->catalog->types) {
    if (!allows_all(required, *type.labels)) continue;
    api::PriceMicros price = 0;
    for (const api::Offering& offering : type.offerings) {
      if (offering.available && name_of(offering.market->capacity_type) == capacity_type &&
          (price == 0 || offering.price_micros < price) &&
          allows_all(required, offering.market->labels)) {
        price = offering.price_micros;
      }
    }
    if (price <= 0) continue;
    Load rate(type.allocatable);
    for (double& amount : rate.amounts) amount /= static_cast<double>(price);
    if (std::ranges::any_of(rates, [&](const Load& each) { return rate.share_of(each) <= 1; })) {
      continue;
    }
    std::erase_if(rates, [&](const Load& each) { return each.share_of(rate) <= 1; });
    rates.push_back(rate);
  }
  return rates;
}

double Appraiser::worth(const Load& load, std::string_view pool_name,
                        std::string_view capacity_type, api::PriceMicros price_micros) {
  const auto [entry, is_new] =
      rates_.try_emplace({std::string(pool_name), std::string(capacity_type)});
  if (is_new) entry->second = rates_of(pool_name, capacity_type);
  auto worth = static_cast<double>(price_micros);
  for (const Load& rate : entry->second) worth = std::min(worth, load.share_of(rate));
  return worth;
}

std::vector<api::PriceMicros> wastes(const Survey& survey) {
  Appraiser appraiser(survey.snapshot);
  std::vector<api::PriceMicros> all(survey.nodes.size());
  for (NodeIndex at = 0; at < all.size(); ++at) {
    const Standing& standing = survey.nodes[at];
    const ExistingNode& node = survey.snapshot.nodes[at];
    if (!standing.pool) continue;
    Load load;
    for (const api::PodPtr& pod : node.pods) {
      if (pod->reschedulable()) load += Load(pod->shape->requests);
    }
    all[at] = standing.price_micros -
              std::llround(appraiser.worth(load, standing.pool->meta.name,
                                           api::value_of(*node.labels, api::label::capacity_type),
                                           standing.price_micros));
  }
  return all;
}

api::PriceMicros least_fleet_cost(const Survey& survey, OfferCache& cache) {
  Snapshot afresh = survey.snapshot;
  std::erase_if(afresh.waiting, [](const WaitingPod& each) { return each.planned_node.empty(); });
  for (WaitingPod& each : afresh.waiting) each.planned_node.clear();
  afresh.nodes.clear();
  for (Pool& pool : afresh.pools) pool.usage = {};
  for (NodeIndex at = 0; at < survey.nodes.size(); ++at) {
    const ExistingNode& node = survey.snapshot.nodes[at];
    if (!survey.nodes[at].pool) {
      afresh.nodes.push_back(node);
      continue;
    }
    for (const api::PodPtr& pod : node.pods) {
      if (pod->reschedulable()) afresh.waiting.push_back({pod});
    }
  }
  return afresh.waiting.empty() ? 0 : lower_bound(afresh, &cache);
}

}  // namespace tenon::engine::disruption
