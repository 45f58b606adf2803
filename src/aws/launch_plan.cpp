#include "aws/launch_plan.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <set>

#include "aws/keys.hpp"

namespace tenon::aws {
namespace {

using api::CapacityType;
using api::PriceMicros;
using Choices = std::vector<Choice>;

constexpr std::size_t most_types = 60;  // More would overrun CreateFleet's limits.

constexpr auto market_keys = std::to_array<std::string_view>(
    {label::zone, label::zone_id, label::capacity_type, label::reservation_id,
     label::reservation_type, label::reservation_interruptible, label::placement_group,
     label::partition});

// A claim's requirements, by what meets them. Custom labels are the claim's own to give.
struct Contract {
  explicit Contract(const api::NodeClaim& claim) {
    api::Requirements all(claim.spec.requirements);
    all.add(claim.meta.labels);
    for (const api::Requirement& each : all) {
      const std::string& key = each.key();
      if (!api::is_well_known(key) || key == label::node_pool) continue;
      if (key == label::tenancy) {
        dedicated = !each.allows("default");
      } else {
        (std::ranges::contains(market_keys, key) ? of_market : of_type).add(each);
      }
    }
  }

  api::Requirements of_type;
  api::Requirements of_market;
  bool dedicated = false;
};

const api::Market& market_of(const Choice& choice) { return *choice.offering->market; }
PriceMicros price_of(const Choice& choice) { return choice.offering->price_micros; }

template <class Wanted>
PriceMicros cheapest(const Choices& choices, Wanted wanted) {
  PriceMicros least = std::numeric_limits<PriceMicros>::max();
  for (const Choice& choice : choices) {
    if (wanted(choice)) least = std::min(least, price_of(choice));
  }
  return least;
}

CapacityType preferred_capacity(const Choices& choices) {
  const auto type_of = [](const Choice& each) { return market_of(each).capacity_type; };
  return type_of(*std::ranges::min_element(choices, {}, type_of));
}

// One request takes one kind of reservation, and one reservation for each type and zone.
void narrow_reservations(Choices& choices) {
  const auto kind_of = [](const Choice& each) {
    const api::Labels& labels = market_of(each).labels;
    return std::pair(api::value_of(labels, label::reservation_interruptible) == "true",
                     api::value_of(labels, label::reservation_type) == "capacity-block");
  };
  std::erase_if(choices, [](const Choice& each) { return market_of(each).reservation_id.empty(); });
  const Choice best = std::ranges::min(
      choices, {}, [&](const Choice& each) { return std::pair(price_of(each), kind_of(each)); });
  const Choices all = choices;
  std::erase_if(choices, [&](const Choice& each) {
    const bool block = kind_of(best).second;
    if (block) return market_of(each).reservation_id != market_of(best).reservation_id;
    return kind_of(each) != kind_of(best) || std::ranges::any_of(all, [&](const Choice& other) {
             return other.type == each.type && market_of(other).zone == market_of(each).zone &&
                    kind_of(other) == kind_of(each) &&
                    other.offering->reserved_free > each.offering->reserved_free;
           });
  });
}

bool is_exotic(const api::InstanceType& type) {
  return type.name.contains(".metal") || type.labels->contains(label::gpu_count) ||
         type.labels->contains(label::accelerator_count);
}

// Metal boots slowly and accelerators are scarce, so they are a last resort. But a claim that names
// one that beats all its ordinary types was planned for it.
void drop_exotic_types(Choices& choices, bool named) {
  const auto ordinary = [](const Choice& each) { return !is_exotic(*each.type); };
  if (std::ranges::none_of(choices, ordinary)) return;
  const CapacityType capacity = preferred_capacity(choices);
  const auto preferred = [&](const Choice& each) {
    return market_of(each).capacity_type == capacity;
  };
  const PriceMicros to_beat =
      cheapest(choices, [&](const Choice& each) { return ordinary(each) && preferred(each); });
  std::erase_if(choices, [&](const Choice& each) {
    return !ordinary(each) && !(named && preferred(each) && price_of(each) < to_beat);
  });
}

void drop_dear_spot(Choices& choices) {
  const PriceMicros ceiling = cheapest(choices, [](const Choice& each) {
    return market_of(each).capacity_type == CapacityType::on_demand;
  });
  std::erase_if(choices, [&](const Choice& each) {
    return market_of(each).capacity_type == CapacityType::spot && price_of(each) > ceiling;
  });
}

void keep_cheapest_types(Choices& choices) {
  Choices by_price = choices;
  std::ranges::stable_sort(by_price, {}, price_of);
  std::set<const api::InstanceType*> kept;
  for (const Choice& choice : by_price) {
    if (kept.size() < most_types) kept.insert(choice.type);
  }
  std::erase_if(choices, [&](const Choice& each) { return !kept.contains(each.type); });
}

Result<> check_min_values(const api::Requirements& of_type, const Choices& choices) {
  for (const api::Requirement& requirement : of_type) {
    if (requirement.min_values() == 0) continue;
    std::set<std::string_view> values;
    for (const Choice& choice : choices) {
      if (const auto value = api::lookup(*choice.type->labels, requirement.key())) {
        values.insert(*value);
      }
    }
    if (std::ssize(values) < requirement.min_values()) {
      return fail(ErrorKind::no_capacity, "{} has {} values on offer, and minValues asks for {}",
                  requirement.key(), values.size(), requirement.min_values());
    }
  }
  return {};
}

// Keeps the lowest partition that is on offer, and names it.
std::string narrow_partitions(Choices& choices) {
  const auto partition_of = [](const Choice& each) {
    return api::value_of(market_of(each).labels, label::partition);
  };
  const std::string lowest(partition_of(std::ranges::min(choices, {}, partition_of)));
  std::erase_if(choices, [&](const Choice& each) { return partition_of(each) != lowest; });
  return lowest;
}

}  // namespace

bool satisfies(const api::NodeClaim& claim, const api::InstanceType& type,
               const api::Market& market) {
  const Contract contract(claim);
  return contract.of_type.matches(*type.labels) && contract.of_market.matches(market.labels) &&
         claim.spec.requests.fits_in(type.allocatable);
}

std::string tenancy_of(const api::NodeClaim& claim) {
  return Contract(claim).dedicated ? "dedicated" : "default";
}

Result<LaunchPlan> plan_launch(const api::NodeClaim& claim, const api::Catalog& catalog,
                               bool strict_min_values) {
  const Contract contract(claim);
  const api::Requirement* const names = contract.of_type.find(label::instance_type);
  Choices choices;
  bool any_fits = false;
  for (const api::InstanceType& type : catalog.types) {
    if ((names != nullptr && !names->allows(type.name)) ||
        !claim.spec.requests.fits_in(type.allocatable) || !contract.of_type.matches(*type.labels)) {
      continue;
    }
    any_fits = true;
    for (const api::Offering& offering : type.offerings) {
      if (offering.available && contract.of_market.matches(offering.market->labels)) {
        choices.push_back({&type, &offering});
      }
    }
  }
  if (choices.empty()) {
    return fail(ErrorKind::no_capacity, "{}",
                any_fits
                    ? "every instance type that suits the claim is sold out or not on offer"
                    : "no instance type meets the claim's requirements and holds its requests");
  }

  if (preferred_capacity(choices) == CapacityType::reserved) narrow_reservations(choices);
  if (std::ranges::none_of(claim.spec.requirements, &api::Expression::min_values)) {
    drop_exotic_types(choices, names != nullptr && names->finite());
    drop_dear_spot(choices);
  }
  LaunchPlan plan{.capacity_type = preferred_capacity(choices),
                  .tenancy = contract.dedicated ? "dedicated" : "default"};
  // A reservation is for one type, so variety is not asked of it.
  if (strict_min_values && plan.capacity_type != CapacityType::reserved) {
    Choices kept = choices;
    keep_cheapest_types(kept);
    if (auto enough = check_min_values(contract.of_type, kept); !enough) {
      return std::unexpected(enough.error());
    }
  }
  std::erase_if(choices, [&](const Choice& each) {
    return market_of(each).capacity_type != plan.capacity_type;
  });
  keep_cheapest_types(choices);
  if (contract.of_market.find(label::partition) != nullptr) {
    plan.partition = narrow_partitions(choices);
  }
  std::set<std::pair<const api::InstanceType*, std::string_view>> seen;
  for (const Choice& choice : choices) {
    if (seen.emplace(choice.type, market_of(choice).zone).second) plan.choices.push_back(choice);
  }
  return plan;
}

}  // namespace tenon::aws
