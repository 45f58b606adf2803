#include "control/pools/static_node.hpp"

#include <algorithm>

#include "api/keys.hpp"

namespace tenon::control {

std::optional<engine::NewNode> static_node(const api::NodePool& pool, const api::Catalog& catalog) {
  api::Requirements required(pool.template_spec.requirements);
  required.add(pool.template_labels);
  if (!required.satisfiable()) return std::nullopt;
  engine::NewNode node{.requirements = required.expressions(), .labels = pool.node_labels()};
  // A claim that lacked a custom key which its pool requires would drift at once.
  for (const api::Requirement& each : required) {
    if (api::is_well_known(each.key()) || node.labels.contains(each.key())) continue;
    if (const auto value = each.some_value()) api::put(node.labels, each.key(), *value);
  }

  const auto passes = [&](const api::InstanceType& type, const api::Offering& offering) {
    return std::ranges::all_of(required, [&](const api::Requirement& each) {
      if (!api::is_well_known(each.key()) || catalog.choices.find(each.key()) != nullptr)
        return true;
      return each.allows(api::lookup(offering.market->labels, each.key()).or_else([&] {
        return api::lookup(*type.labels, each.key());
      }));
    });
  };
  const auto rank = [](const api::Offering& each) {
    return std::pair(each.market->capacity_type, each.price_micros);
  };
  for (const api::InstanceType& type : catalog.types) {
    for (const api::Offering& offering : type.offerings) {
      if (!offering.available ||
          (node.offering != nullptr && rank(offering) >= rank(*node.offering)) ||
          !passes(type, offering)) {
        continue;
      }
      node.type = &type;
      node.offering = &offering;
    }
  }
  return node.type == nullptr ? std::nullopt : std::optional(std::move(node));
}

Headcount count_heads(const Context& context, Fleet& fleet, const api::NodePool& pool) {
  Headcount count{.coming = fleet.expected(pool.meta.name)};
  std::int64_t all = count.coming;
  for (const api::ClaimPtr& claim : context.cluster.claims.all()) {
    if (claim->pool_name() != pool.meta.name) continue;
    ++all;
    Machine machine = fleet.machine_of(claim);
    const bool awaits_replacement =
        std::exchange(machine.held, false) || claim->is(api::condition::disruption_reason);
    if (machine.deleting() || !context.pool_of(*claim)) continue;
    if (awaits_replacement) {
      ++count.leaving;
    } else {
      count.staying.push_back(std::move(machine));
    }
  }
  const bool limited = pool.limits.contains(api::resource::nodes);
  count.room = limited ? pool.limits.get(api::resource::nodes) - all : api::max_amount;
  return count;
}

}  // namespace tenon::control
