#include "engine/model/model.hpp"

#include <algorithm>
#include <cassert>
#include <functional>
#include <ranges>
#include <tuple>

namespace tenon::engine {
namespace {

// Several topology keys with many values each multiply; past this, more choices add nothing.
constexpr std::size_t max_choices = 4096;

std::deque<Shop> open_shops(const Snapshot& snapshot, OfferCache& cache,
                            const Dimensions& dimensions) {
  const auto compiled = cache.compile(snapshot.pools);
  auto order = std::views::iota(PoolIndex{0}, compiled.size()) | std::ranges::to<std::vector>();
  std::ranges::sort(order, std::greater(), [&](PoolIndex index) {
    return std::tie(compiled[index]->pool->weight, compiled[index]->name());
  });
  std::deque<Shop> shops;
  for (const PoolIndex index : order) {
    shops.emplace_back(shops.size(), index, compiled[index], snapshot, dimensions);
  }
  return shops;
}

}  // namespace

struct Model::Concessions {
  std::optional<std::size_t> term;  // Unset is any one.
  std::size_t preferences = 0;      // How many of its own it has dropped.
  bool others_preferences = false;
  bool preferred_taints = false;
};

Model::Model(const Snapshot& source, OfferCache& cache)
    : snapshot(source),
      groups(source),
      classes(classify(source, groups)),
      hosts(survey_hosts(source, classes)),
      shops(open_shops(source, cache, classes.dimensions)),
      topology(groups, hosts, shops),
      ladders_(classes.all.size()),
      bare_stages_(classes.all.size()) {
  has_preferred_taints_ = std::ranges::any_of(shops, [](const Shop& shop) {
    return std::ranges::contains(shop.pool().template_spec.taints, api::Effect::prefer_no_schedule,
                                 &api::Taint::effect);
  });
}

// Each level gives up one more thing, and tries every required term again.
Stage* Model::stage(ClassId id, std::size_t step) {
  auto& ladder = ladders_[id];
  if (step < ladder.size()) return ladder[step];

  const PodClass& pods = classes.all[id];
  const auto& affinity = classes.needs[pods.needs].shape->node_affinity;
  const std::size_t own = pods.owned.preferred_terms.size() + pods.owned.preferred_spread.size() +
                          (snapshot.policy.respect_preferences ? affinity.preferred.size() : 0);
  const bool bound_by_others = std::ranges::any_of(pods.member_of, [&](GroupId group) {
    return !groups[group].required && !std::ranges::contains(pods.owned.preferred_terms, group) &&
           !std::ranges::contains(pods.owned.preferred_spread, group);
  });
  const std::size_t last_preference = own + (bound_by_others ? 1 : 0);
  const std::size_t terms = std::max<std::size_t>(1, affinity.required.size());
  const std::size_t level = step / terms;
  if (level > last_preference + (has_preferred_taints_ ? 1 : 0)) return nullptr;

  const Concessions given_up{
      .term = affinity.required.empty() ? std::nullopt : std::optional(step % terms),
      .preferences = std::min(level, own),
      .others_preferences = level > own,
      .preferred_taints = level > last_preference};
  assert(step == ladder.size());
  return ladder.emplace_back(&stages_.emplace_back(make_stage(id, given_up)));
}

Stage& Model::bare_stage(ClassId id) {
  if (bare_stages_[id] == nullptr) {
    bare_stages_[id] = &stages_.emplace_back(make_stage(
        id, {.preferences = SIZE_MAX, .others_preferences = true, .preferred_taints = true}));
  }
  return *bare_stages_[id];
}

Stage Model::make_stage(ClassId id, const Concessions& given_up) {
  const PodClass& pods = classes.all[id];
  const NodeNeeds& needs = classes.needs[pods.needs];
  std::size_t to_drop = given_up.preferences;
  const auto drop_from = [&](std::size_t count) {
    const std::size_t dropped = std::min(count, to_drop);
    to_drop -= dropped;
    return dropped;
  };

  boost::container::flat_map<GroupId, Tie> ties;
  for (const GroupId group : pods.member_of) {
    ties[group] = {group, false, true, groups[group].required || !given_up.others_preferences};
  }
  const auto own = [&](const std::vector<GroupId>& owned, std::size_t dropped) {
    for (std::size_t at = 0; at < owned.size(); ++at) {
      Tie& tie = ties[owned[at]];
      tie = {owned[at], at >= dropped, tie.member, at >= dropped};
    }
  };
  own(pods.owned.required, 0);
  own(pods.owned.preferred_terms, drop_from(pods.owned.preferred_terms.size()));
  const auto& affinity = needs.shape->node_affinity;
  const std::size_t preferences =
      snapshot.policy.respect_preferences ? affinity.preferred.size() : 0;
  const std::size_t heaviest = drop_from(preferences);
  own(pods.owned.preferred_spread, drop_from(pods.owned.preferred_spread.size()));

  NodeRule rule{.needs = &needs,
                .term = given_up.term ? &affinity.required[*given_up.term] : nullptr,
                .preferred = heaviest < preferences ? &affinity.preferred[heaviest].term : nullptr,
                .heeds_preferred_taints = !given_up.preferred_taints};
  const std::tuple key(pods.needs, rule.term, rule.preferred, rule.heeds_preferred_taints);
  Stage stage{.pods = &pods,
              .class_id = id,
              .rule = &rules_.try_emplace(key, std::move(rule)).first->second};
  for (const auto& [group, tie] : ties) {
    if (!tie.owner && !tie.member) continue;
    const bool per_node = groups[group].per_node;
    (per_node ? stage.node_ties : stage.domain_ties).push_back(tie);
    stage.anchored = stage.anchored || (per_node && groups[group].kind == Group::Kind::together);
  }
  return stage;
}

const Menus& Model::menus(NodeRule& rule) {
  if (rule.menus) return *rule.menus;
  const api::PodShape& shape = *rule.needs->shape;
  const std::vector<api::Expression> selector = expressions_of(shape.node_selector);
  rule.menus.emplace();
  for (Shop& shop : shops) {
    if (shop.everything() == nullptr || untolerated(shape, shop.pool().template_spec.taints,
                                                    rule.heeds_preferred_taints) != nullptr) {
      continue;
    }
    const Menu* start = shop.narrow(shop.everything(), selector);
    if (!shape.host_ports.empty()) start = shop.narrow(start, shop.free_of(shape.host_ports));
    Menus parts =
        shop.any_of(start, rule.term != nullptr ? std::span(rule.term, 1)
                                                : std::span(shape.node_affinity.required));
    const auto require = [&](std::span<const api::NodeTerm> terms) {
      Menus narrowed;
      for (const Menu* part : parts) {
        for (const Menu* each : shop.any_of(part, terms)) {
          if (narrowed.size() < max_choices && !std::ranges::contains(narrowed, each))
            narrowed.push_back(each);
        }
      }
      parts = std::move(narrowed);
    };
    if (rule.preferred != nullptr) require(std::span(rule.preferred, 1));
    for (const VolumeNeed& volume : rule.needs->volumes) require(volume.terms);
    rule.menus->insert(rule.menus->end(), parts.begin(), parts.end());
  }
  return *rule.menus;
}

bool Model::suits(NodeRule& rule, std::size_t at) {
  rule.suits_host.resize(hosts.size());
  std::optional<bool>& known = rule.suits_host[at];
  if (!known) {
    const Host& host = hosts[at];
    const api::PodShape& shape = *rule.needs->shape;
    known = untolerated(shape, host.node->taints, rule.heeds_preferred_taints) == nullptr &&
            host.is_selected_by(shape) &&
            (rule.preferred == nullptr || host.meets(*rule.preferred)) &&
            std::ranges::all_of(rule.needs->volumes,
                                [&](auto& each) { return host.meets_any(each.terms); });
  }
  return *known;
}

Amounts Model::lone_load(const PodClass& pods) {
  Amounts load = pods.request;
  for (const SharedVolume& volume : pods.shared_volumes) ++load[volume.dimension];
  return load;
}

// One item for each menu and choice of domains, not yet priced.
std::vector<Item> Model::split_by_domains(Stage& stage) {
  std::vector<Item> items;
  for (const Menu* menu : menus(*stage.rule)) items.push_back({.stage = &stage, .menus = {menu}});
  for (const Tie& tie : stage.domain_ties) {
    const bool needs_domain = tie.owner && groups[tie.group].kind != Group::Kind::apart;
    std::vector<Item> finer;
    for (const Item& item : items) {
      for (const Standing& part : topology.split(tie.group, *item.menus.front(), tie.owner)) {
        if ((needs_domain && part.domain == no_domain) || finer.size() == max_choices) continue;
        finer.push_back({.stage = &stage, .domains = item.domains, .menus = {part.menu}});
        finer.back().domains.push_back(part.domain);
      }
    }
    items = std::move(finer);
  }
  return items;
}

// Completes an item with this one menu, if the menu can hold the pod.
std::optional<Item> Model::priced(Item item, const Menu* menu) {
  if (menu == nullptr) return std::nullopt;
  Shop& shop = *menu->shop;
  const Amounts load = lone_load(*item.stage->pods);
  const auto holds = [&](OfferId id) { return fits(load, shop.type_room(id).room); };
  const std::vector<OfferId>& front = shop.front(*menu);
  const auto first = std::ranges::find_if(front, holds);
  if (first == front.end()) return std::nullopt;

  const auto is_plain = [&](OfferId id) { return !shop.offer(id).reserved() && holds(id); };
  item.needs_last_resort =
      std::ranges::none_of(
          first, front.end(),
          [&](OfferId id) { return !shop.offer(id).last_resort && is_plain(id); }) &&
      std::ranges::any_of(first, front.end(), is_plain);
  if (!menu->min_values.empty() && !snapshot.policy.strict_min_values) {
    menu = shop.with_min_values(*menu, variety_from(*menu, *first, load, &shop.headroom()).counts);
  }
  auto alone = cheapest_launch(*menu, load, item.needs_last_resort, nullptr);
  if (!alone) return std::nullopt;
  item.menus = {menu};
  item.weight = shop.pool().weight;
  item.alone = std::move(*alone);
  return item;
}

const std::vector<const Item*>& Model::launchable(Stage& stage) {
  if (stage.launchable) return *stage.launchable;
  std::vector<Item> singles;
  for (Item& item : split_by_domains(stage)) {
    const Menu* const menu = item.menus.front();
    const Menu* const quiet = topology.quiet_part(*menu);
    if (auto made = priced(item, quiet)) singles.push_back(std::move(*made));
    if (quiet == menu) continue;
    item.wakes_domain = true;
    if (auto made = priced(item, menu)) singles.push_back(std::move(*made));
  }
  std::ranges::stable_sort(singles, [&](const Item& left, const Item& right) {
    return left.rank() != right.rank() ? left.rank() < right.rank() : left.domains < right.domains;
  });

  std::vector<const Item*>& merged = stage.launchable.emplace();
  for (Item& single : singles) {
    if (merged.empty() || items_.back().rank() != single.rank() ||
        items_.back().domains != single.domains) {
      single.id = static_cast<std::uint32_t>(items_.size());
      merged.push_back(&items_.emplace_back(std::move(single)));
      continue;
    }
    Item& item = items_.back();
    item.menus.push_back(single.menus.front());
    if (single.alone.price_micros() < item.alone.price_micros()) item.alone = single.alone;
  }
  return merged;
}

const Item& Model::hosted(Stage& stage, std::size_t host) {
  DomainIds domains;
  for (const Tie& tie : stage.domain_ties) domains.push_back(topology.domain_of(tie.group, host));
  const auto found = std::ranges::find(stage.hosted, domains, &Item::domains);
  if (found != stage.hosted.end()) return **found;
  items_.push_back(
      {.id = static_cast<std::uint32_t>(items_.size()), .stage = &stage, .domains = domains});
  return *stage.hosted.emplace_back(&items_.back());
}

}  // namespace tenon::engine
