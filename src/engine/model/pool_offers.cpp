#include "engine/model/pool_offers.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>

#include "api/keys.hpp"
#include "engine/plan.hpp"

namespace tenon::engine {
namespace {

bool is_metal_or_accelerated(const api::InstanceType& type) {
  constexpr std::string_view accelerators[] = {"nvidia.com/gpu", "amd.com/gpu", "habana.ai/gaudi",
                                               "aws.amazon.com/neuron"};
  return type.name.contains("metal") ||
         std::ranges::any_of(accelerators, [&](auto name) { return type.capacity.get(name) > 0; });
}

// Which requirements a type or a market has a label for, one bit each, if it passes all those.
using Answered = std::optional<std::uint64_t>;

Answered answer(std::span<const api::Requirement* const> requirements, const api::Labels& labels) {
  std::uint64_t answered = 0;
  for (std::size_t at = 0; at < requirements.size(); ++at) {
    const auto value = api::lookup(labels, requirements[at]->key());
    if (!value) continue;
    if (!requirements[at]->allows(value)) return std::nullopt;
    answered |= std::uint64_t{1} << at;
  }
  return answered;
}

}  // namespace

PoolOffers::PoolOffers(const Pool& source)
    : pool(source.pool), catalog(source.catalog), required(pool->template_spec.requirements) {
  required.add(pool->node_labels());
  if (sort_requirements()) collect_offers();
}

// Decides who gives each required label its value: the pool, the claim or the offer.
bool PoolOffers::sort_requirements() {
  open = catalog->choices;
  for (const api::Requirement& requirement : required) {
    const std::string& key = requirement.key();
    const bool well_known = api::is_well_known(key) && key != api::label::node_pool;
    if (well_known && open.find(key) == nullptr) {
      if (requirement.min_values() > 1) min_values.push_back({key, requirement.min_values()});
    } else if (!well_known && requirement.finite() && requirement.values().size() == 1) {
      api::put(fixed, key, requirement.values().front());
    } else {
      open.add(requirement);
    }
  }
  api::put(fixed, api::label::registered, "true");
  api::put(fixed, api::label::initialized, "true");
  api::put(fixed, api::label::hostname, new_node_name);
  return required.satisfiable() && open.satisfiable();
}

void PoolOffers::collect_offers() {
  std::vector<const api::Requirement*> asked;  // Well-known keys only, so fewer than 64.
  std::uint64_t must_answer = 0;
  for (const api::Requirement& requirement : required) {
    if (fixed.contains(requirement.key()) || open.find(requirement.key()) != nullptr) continue;
    if (!requirement.allows(std::nullopt)) must_answer |= std::uint64_t{1} << asked.size();
    asked.push_back(&requirement);
  }

  std::unordered_map<const api::Market*, std::pair<std::uint32_t, Answered>> seen;
  for (const api::InstanceType& type : catalog->types) {
    const Answered by_type = answer(asked, *type.labels);
    if (!by_type) continue;
    // A launch keeps every type when the pool has minValues.
    const bool last_resort = min_values.empty() && is_metal_or_accelerated(type);
    const std::size_t before = offers.size();
    for (const api::Offering& offering : type.offerings) {
      const api::Market& market = *offering.market;
      const auto [entry, fresh] = seen.try_emplace(&market);
      if (fresh) {
        entry->second = {static_cast<std::uint32_t>(markets.size()), answer(asked, market.labels)};
        markets.push_back(&market);
      }
      const auto& [position, by_market] = entry->second;
      if (!by_market || (must_answer & ~(*by_type | *by_market)) != 0) continue;
      Offer offer{.offering = &offering,
                  .price_micros = offering.price_micros,
                  .type = static_cast<std::uint32_t>(types.size()),
                  .market = position,
                  .capacity_type = market.capacity_type};
      offer.last_resort = last_resort && !offer.reserved();
      offers.push_back(offer);
    }
    if (offers.size() > before) types.push_back(&type);
  }

  const auto sold_out = std::ranges::stable_partition(offers, [](const Offer& offer) {
    return offer.offering->available && (!offer.reserved() || offer.offering->reserved_free > 0);
  });
  std::ranges::stable_sort(offers.begin(), sold_out.begin(), {}, [](const Offer& offer) {
    return std::tuple(!offer.reserved(), offer.price_micros, offer.capacity_type);
  });
  available.resize(sold_out.begin() - offers.begin(), true);
  available.resize(offers.size());
}

const LabelColumn& PoolOffers::column(std::string_view key) {
  // All other keys share one column, so that pods cannot grow the cache without bound.
  if (!api::is_well_known(key) && !fixed.contains(key)) key = {};
  if (const auto found = columns_.find(key); found != columns_.end()) return found->second;

  LabelColumn column{.values = {std::nullopt}};
  std::unordered_map<std::string_view, std::uint32_t> positions;
  const auto intern = [&](const api::Labels& labels) -> std::uint32_t {
    const auto value = api::lookup(labels, key);
    if (!value) return 0;
    const auto [entry, fresh] = positions.try_emplace(*value, column.values.size());
    if (fresh) column.values.push_back(value);
    return entry->second;
  };
  const std::uint32_t of_pool = intern(fixed);
  std::vector<std::uint32_t> of_type;
  std::vector<std::uint32_t> of_market;
  of_type.reserve(types.size());
  of_market.reserve(markets.size());
  for (const api::InstanceType* type : types) of_type.push_back(intern(*type->labels));
  for (const api::Market* market : markets) of_market.push_back(intern(market->labels));
  column.of_offer.reserve(offers.size());
  for (const Offer& offer : offers) {
    const std::uint32_t own =
        of_market[offer.market] != 0 ? of_market[offer.market] : of_type[offer.type];
    column.of_offer.push_back(of_pool != 0 ? of_pool : own);
  }
  return columns_.emplace(key, std::move(column)).first->second;
}

Bits PoolOffers::matching(const api::Requirement& requirement) {
  const LabelColumn& labels = column(requirement.key());
  Bits bits(offers.size());
  if (!api::is_well_known(requirement.key()) || fixed.contains(requirement.key())) {
    return requirement.allows(labels.values.back()) ? bits.set() : bits;
  }
  std::vector<char> passes;
  passes.reserve(labels.values.size());
  for (const auto& value : labels.values) passes.push_back(requirement.allows(value) ? 1 : 0);
  for (OfferId offer = 0; offer < offers.size(); ++offer) {
    bits[offer] = passes[labels.of_offer[offer]] != 0;
  }
  return bits;
}

std::vector<std::shared_ptr<PoolOffers>> OfferCache::compile(const std::vector<Pool>& pools) {
  std::vector<std::shared_ptr<PoolOffers>> wanted;
  wanted.reserve(pools.size());
  for (const Pool& pool : pools) {
    const auto found = std::ranges::find_if(compiled_, [&](const auto& each) {
      return each->pool == pool.pool && each->catalog == pool.catalog;
    });
    wanted.push_back(found != compiled_.end() ? *found : std::make_shared<PoolOffers>(pool));
  }
  return compiled_ = std::move(wanted);
}

}  // namespace tenon::engine
