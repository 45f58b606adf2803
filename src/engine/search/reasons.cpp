#include "engine/search/reasons.hpp"

#include <algorithm>
#include <ranges>
#include <set>
#include <tuple>
#include <utility>

#include <fmt/ranges.h>

#include "api/keys.hpp"
#include "base/text.hpp"

namespace tenon::engine {
namespace {

constexpr std::size_t max_reason_bytes = 900;  // An event's message holds 1 KiB.

template <class Texts>
std::string listed(const Texts& texts) {
  constexpr std::size_t shown = 6;
  const std::string first = fmt::to_string(fmt::join(texts | std::views::take(shown), ", "));
  return texts.size() <= shown ? first : fmt::format("{} and {} more", first, texts.size() - shown);
}

// A pool's offers, sold out or not, as expressions narrow them one by one.
struct Narrowing {
  PoolOffers* pool;
  Bits offers;
  api::Requirements open;

  // On failure, says what the expression asked and what there was.
  std::optional<std::string> apply(const api::Expression& expression) {
    const api::Requirement requirement(expression);
    std::string has;
    if (const api::Requirement* const choice = open.find(expression.key)) {
      has = "allows only " + api::describe(choice->expressions().front());
      open.add(requirement);
      if (open.satisfiable()) return std::nullopt;
    } else if (Bits left = offers & pool->matching(requirement); left.any()) {
      offers = std::move(left);
      return std::nullopt;
    } else {
      const LabelColumn& column = pool->column(expression.key);
      std::set<std::string_view> values;
      for_each_bit(offers, [&](OfferId id) {
        if (const auto& value = column.values[column.of_offer[id]]) values.insert(*value);
      });
      has = values.empty() ? "gives its nodes no such label" : "offers only " + listed(values);
    }
    return fmt::format("{}, but NodePool {} {}", api::describe(expression), pool->name(), has);
  }

  // Fails as the term that got furthest did.
  std::optional<std::string> apply_any(std::span<const api::NodeTerm> terms) {
    if (terms.empty()) return std::nullopt;
    Bits passed(offers.size());
    std::string nearest = "a term that no new node can match";
    std::size_t furthest = 0;
    for (const api::NodeTerm& term : terms) {
      if (term.labels.expressions.empty() || !term.fields.expressions.empty()) continue;
      Narrowing trial = *this;
      std::optional<std::string> miss;
      std::size_t reached = 0;
      for (; !miss && reached < term.labels.expressions.size(); ++reached) {
        miss = trial.apply(term.labels.expressions[reached]);
      }
      if (!miss) {
        passed |= trial.offers;
      } else if (reached > furthest) {
        std::tie(furthest, nearest) = std::pair(reached, std::move(*miss));
      }
    }
    if (passed.none()) return nearest;
    offers = std::move(passed);
    return std::nullopt;
  }
};

std::string describe_members(const Group& group) {
  std::vector<std::string> parts;
  for (const Group::Query& query : group.queries) {
    if (!query.selector) return "no pod (the labelSelector is missing)";
    for (const api::Expression& each : query.selector->expressions)
      parts.push_back(api::describe(each));
  }
  return parts.empty() ? "any pod" : "pods with " + listed(parts);
}

}  // namespace

Reasons::Suited Reasons::suited(const NodeNeeds& needs, Shop& shop) const {
  const auto miss = [](Check check, std::string text, double closeness = 0) {
    return std::unexpected(Miss{check, closeness, std::move(text)});
  };
  PoolOffers& pool = shop.compiled();
  const api::PodShape& shape = *needs.shape;
  if (pool.offers.empty()) {
    return miss(Check::pool,
                fmt::format("no instance type meets the requirements of NodePool {}", pool.name()));
  }
  const api::Taint* const taint = untolerated(shape, shop.pool().template_spec.taints);
  Narrowing left{&pool, ~Bits(pool.offers.size()), pool.open};
  double met = 0;
  for (const api::Expression& expression : expressions_of(shape.node_selector)) {
    if (const auto text = left.apply(expression)) {
      return miss(taint != nullptr ? Check::pool : Check::labels, "its nodeSelector needs " + *text,
                  met);
    }
    ++met;
  }
  if (const auto text = left.apply_any(shape.node_affinity.required)) {
    return miss(taint != nullptr ? Check::pool : Check::labels, "its node affinity needs " + *text,
                met);
  }
  if (taint != nullptr) {
    return miss(Check::taints, fmt::format("it does not tolerate the taint {} of NodePool {}",
                                           api::describe(*taint), pool.name()));
  }
  for (const VolumeNeed& volume : needs.volumes) {
    if (const auto text = left.apply_any(volume.terms))
      return miss(Check::volumes, "its volume needs " + *text);
  }
  for (const api::HostPort& port : shape.host_ports) {
    left.offers &= shop.free_of(std::span(&port, 1));
    if (left.offers.any()) continue;
    return miss(Check::ports,
                fmt::format("a DaemonSet may take host port {}/{} on each type of NodePool {}",
                            port.port, port.protocol, pool.name()));
  }
  // One offer stands for each type, as this is searched again for every class. Those on sale come
  // first.
  std::vector<bool> seen(pool.types.size());
  for (OfferId id = 0; pool.min_values.empty() && id < left.offers.size(); ++id) {
    if (!left.offers[id]) continue;
    left.offers[id] = !seen[shop.offer(id).type];
    seen[shop.offer(id).type] = true;
  }
  return std::move(left.offers);
}

Reasons::Miss Reasons::too_large(const Shop& shop, const Bits& offers, const Amounts& load) const {
  // The nearest type is the one that holds the largest share of the pod's scarcest resource.
  double best_share = -1;
  OfferId nearest = offers.find_first();
  std::size_t scarcest = 0;
  for_each_bit(offers, [&](OfferId id) {
    std::pair<double, std::size_t> worst{1, 0};
    for (std::size_t at = 0; at < load.size(); ++at) {
      const auto room = static_cast<double>(std::max<std::int64_t>(0, shop.type_room(id).room[at]));
      if (load[at] > 0) worst = std::min(worst, {room / static_cast<double>(load[at]), at});
    }
    if (worst.first > best_share)
      std::tie(best_share, scarcest, nearest) = std::tuple(worst.first, worst.second, id);
  });
  const std::string& pool = shop.compiled().name();
  if (best_share >= 1) {
    return {
        Check::size, 1,
        fmt::format("the DaemonSets do not fit on any type of NodePool {} that suits it", pool)};
  }
  const Dimensions& dimensions = model_.classes.dimensions;
  const std::int64_t room = std::max<std::int64_t>(0, shop.type_room(nearest).room[scarcest]);
  return {
      Check::size, best_share,
      fmt::format("it needs {}, but the nearest type that suits it in NodePool {}, {}, has {} left "
                  "after DaemonSets",
                  dimensions.describe(scarcest, load[scarcest]), pool,
                  shop.compiled().type_of(nearest).name, dimensions.describe(scarcest, room))};
}

Reasons::Miss Reasons::short_of_stock(Shop& shop, const Menu& menu, OfferId offer,
                                      const Amounts& load) const {
  const std::string& pool = shop.compiled().name();
  const Variety variety = variety_from(menu, offer, load, nullptr);
  for (std::size_t at = 0; model_.snapshot.policy.strict_min_values && at < variety.counts.size();
       ++at) {
    if (variety.counts[at] == menu.min_values[at]) continue;
    return {Check::min_values, 0,
            fmt::format(
                "NodePool {} has minValues {} for {}, but the types that hold it have only {}",
                pool, menu.min_values[at], shop.compiled().min_values[at].key, variety.counts[at])};
  }

  Amounts charge = shop.type_room(offer).charge;
  const Amounts& headroom = fleet_.stock.headroom(shop);
  for (const OfferId other : variety.offers) {
    if (fits(charge, headroom)) raise_to(charge, shop.type_room(other).charge);
  }
  std::size_t at = 0;
  for (const auto& [name, limit] : shop.pool().limits) {
    if (name == api::resource::nodes && headroom[at] <= 0) {
      return {Check::limits, 0,
              fmt::format(
                  "NodePool {} is at its limit of nodes={}, and none of them has a place for it",
                  pool, limit)};
    }
    if (charge[at] > headroom[at]) {
      return {
          Check::limits, 0,
          fmt::format(
              "NodePool {} is at its limit of {}={}: {} is left, and the cheapest node that holds "
              "it ({}) takes {}",
              pool, name, api::format_amount(name, limit),
              api::format_amount(name, std::max<std::int64_t>(0, headroom[at])),
              shop.compiled().type_of(offer).name, api::format_amount(name, charge[at]))};
    }
    ++at;
  }
  if (shop.offer(offer).reserved()) {
    return {Check::limits, 0,
            fmt::format("capacity reservation {} of NodePool {} has no slot left",
                        shop.offer(offer).offering->market->reservation_id, pool)};
  }
  return {Check::limits, -1,
          fmt::format("NodePool {} has nothing left in the domains that its rules allow", pool)};
}

Reasons::Miss Reasons::miss_in(Shop& shop, const PodClass& pods) {
  auto found = suited_.find({pods.needs, &shop});
  if (found == suited_.end()) {
    found =
        suited_
            .emplace(std::pair(pods.needs, &shop), suited(model_.classes.needs[pods.needs], shop))
            .first;
  }
  if (!found->second) return found->second.error();

  const Amounts load = Model::lone_load(pods);
  Bits holding = *found->second;
  for_each_bit(*found->second, [&](OfferId id) {
    holding[id] = shop.type_room(id).holds_daemons && fits(load, shop.type_room(id).room);
  });
  if (holding.none()) return too_large(shop, *found->second, load);
  if (const Menu* const menu = shop.narrow(shop.everything(), holding)) {
    return short_of_stock(shop, *menu, menu->offers.find_first(), load);
  }

  OfferId cheapest = holding.find_first();
  for_each_bit(holding, [&](OfferId id) {
    if (shop.offer(id).price_micros < shop.offer(cheapest).price_micros) cheapest = id;
  });
  const api::Market& market = *shop.offer(cheapest).offering->market;
  return {Check::supply, 0,
          fmt::format("every type of NodePool {} that holds it is sold out or not on offer, such "
                      "as {} {} in {}",
                      shop.compiled().name(), api::name_of(market.capacity_type),
                      shop.compiled().type_of(cheapest).name, market.zone)};
}

std::string Reasons::describe_tie(const Tie& tie) const {
  const Group& group = model_.groups[tie.group];
  const std::string members = describe_members(group);
  const std::string_view whose = tie.owner ? "its" : "another pod's";
  if (group.kind == Group::Kind::apart) {
    return fmt::format("{} anti-affinity to {} rules out every {} that it can use", whose, members,
                       group.key);
  }
  if (group.kind == Group::Kind::together) {
    return fleet_.tally.members(tie.group) == 0
               ? fmt::format("{} affinity needs {}, and none is running or planned", whose, members)
               : fmt::format(
                     "{} affinity to {} needs a {} where they are, and none has a place for it",
                     whose, members, group.key);
  }
  std::vector<std::string> counts;
  const Scope* const scope = model_.topology.scope(tie.group);
  for (const DomainId domain :
       scope != nullptr ? std::span(scope->live) : std::span<const DomainId>()) {
    counts.push_back(fmt::format("{} has {}", model_.topology.name_of(tie.group, domain),
                                 fleet_.tally.in_domain(tie.group, domain).members));
  }
  std::string text =
      fmt::format("{} topology spread over {} would exceed maxSkew {} wherever it can go: {}",
                  whose, group.key, group.spread->max_skew, listed(counts));
  if (std::cmp_less(counts.size(), group.spread->min_domains)) {
    text += fmt::format("; minDomains is {}", group.spread->min_domains);
  } else if (scope != nullptr && fleet_.tally.least(tie.group) == 0 &&
             std::ranges::all_of(scope->live, [&](DomainId each) {
               return fleet_.tally.in_domain(tie.group, each).members > 0;
             })) {
    text += "; other pods' new nodes open a domain that it cannot use";
  }
  return text;
}

std::optional<std::string> Reasons::topology_miss(Stage& stage) const {
  if (const Tie* const tie = fleet_.tally.objection(stage, {})) return describe_tie(*tie);
  const Amounts load = Model::lone_load(*stage.pods);
  const Tie* objection = nullptr;
  for (const Item* item : model_.launchable(stage)) {
    const Tie* const tie = fleet_.tally.objection(*item);
    if (tie == nullptr) return std::nullopt;
    if (objection == nullptr) objection = tie;
  }
  if (objection != nullptr) return describe_tie(*objection);

  // No choice of domains is left at all.
  for (const Tie& tie : stage.domain_ties) {
    const Group& group = model_.groups[tie.group];
    for (const Menu* menu : model_.menus(*stage.rule)) {
      const auto parts = model_.topology.split(tie.group, *menu, true);
      if (!tie.owner || group.kind == Group::Kind::apart ||
          !cheapest_launch(*menu, load, true, nullptr) ||
          std::ranges::any_of(parts,
                              [](const Standing& part) { return part.domain != no_domain; })) {
        continue;
      }
      return fmt::format("its {} needs the label {}, but NodePool {} gives its nodes no such label",
                         group.spread != nullptr ? "topology spread" : "affinity", group.key,
                         menu->shop->compiled().name());
    }
  }
  return std::nullopt;
}

std::string Reasons::why(ClassId pods) {
  if (model_.shops.empty()) return "no existing node has a place for it, and no NodePool is ready";
  if (auto text = topology_miss(model_.bare_stage(pods))) return shorten(*text, max_reason_bytes);

  std::optional<Miss> nearest;
  for (Shop& shop : model_.shops) {
    Miss miss = miss_in(shop, model_.classes.all[pods]);
    if (!nearest ||
        std::tie(miss.check, miss.closeness) > std::tie(nearest->check, nearest->closeness)) {
      nearest = std::move(miss);
    }
  }
  if (model_.shops.size() > 1)
    nearest->text += fmt::format(" (the nearest of {} NodePools)", model_.shops.size());
  return shorten(nearest->text, max_reason_bytes);
}

}  // namespace tenon::engine
