#include "engine/search/claim.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "api/keys.hpp"

namespace tenon::engine {
namespace {

constexpr std::size_t max_listed_types = 600;
constexpr std::size_t max_launched_types = 60;  // A launch keeps the cheapest of those listed.

api::Expression one_of(std::string_view key, std::vector<std::string> values) {
  return {std::string(key), api::Operator::in, std::move(values)};
}

class ClaimWriter {
 public:
  ClaimWriter(const Model& model, const FleetNode& node, const Amounts& charge_limit)
      : model_(model),
        node_(node),
        menu_(*node.launch.menu),
        shop_(node.launch.shop()),
        pool_(shop_.compiled()),
        planned_(node.launch.bought()),
        charge_limit_(charge_limit),
        required_(pool_.required) {}

  NewNode write(std::vector<PodIndex> pods, Amounts& charge) {
    NewNode claim{.pool = shop_.pool_index(),
                  .type = pool_.types[planned_.type],
                  .offering = planned_.offering,
                  .pods = std::move(pods),
                  .labels = shop_.pool().node_labels()};
    add_pods_rules();
    choose_labels(claim.labels);
    const std::vector<OfferId> listed = shorten(choose_offers());

    Amounts most(charge.size());
    std::vector<std::string> names;
    names.reserve(listed.size());
    for (const OfferId id : listed) {
      names.push_back(shop_.compiled().type_of(id).name);
      raise_to(most, shop_.type_room(id).charge);
    }
    charge = std::move(most);

    claim.requests = least_overhead(listed);
    for (const PodIndex pod : claim.pods)
      claim.requests += model_.snapshot.waiting[pod].pod->shape->requests;
    required_.erase(api::label::instance_type);
    claim.requirements = required_.expressions();
    claim.requirements.push_back(one_of(api::label::instance_type, std::move(names)));
    write_min_values(claim);
    return claim;
  }

 private:
  // Custom keys are settled in the menu.
  void require(const api::Expression& expression) {
    if (api::is_well_known(expression.key)) required_.add(expression);
  }

  void add_pods_rules() {
    std::vector<const NodeRule*> rules;
    std::vector<std::pair<std::string_view, std::string_view>> pins;
    for (const Lot& lot : node_.lots) {
      const Stage& stage = *lot.item->stage;
      if (!std::ranges::contains(rules, stage.rule)) rules.push_back(stage.rule);
      for (std::size_t at = 0; at < stage.domain_ties.size(); ++at) {
        const GroupId group = stage.domain_ties[at].group;
        const DomainId domain = lot.item->domains[at];
        if (domain == no_domain) continue;
        const std::pair<std::string_view, std::string_view> pin(
            model_.groups[group].key, model_.topology.name_of(group, domain));
        if (!std::ranges::contains(pins, pin)) pins.push_back(pin);
      }
    }
    for (const auto& [key, value] : pins) require(one_of(key, {std::string(value)}));
    for (const NodeRule* rule : rules) {
      for (const auto& each : expressions_of(rule->needs->shape->node_selector)) require(each);
      for (const api::NodeTerm* term : {rule->term, rule->preferred}) {
        if (term == nullptr) continue;
        for (const api::Expression& each : term->labels.expressions) require(each);
      }
    }
  }

  void choose_labels(api::Labels& labels) {
    for (const auto& [key, value] : pool_.fixed) {
      if (required_.find(key) != nullptr) api::put(labels, key, value);
    }
    for (const api::Requirement& choice : menu_.open) {
      const api::Requirement* const offered = pool_.catalog->choices.find(choice.key());
      if (offered == nullptr || *offered != choice) required_.add(choice);
      const auto value = choice.some_value();
      if (offered == nullptr && value) api::put(labels, choice.key(), *value);
    }
  }

  [[nodiscard]] bool is_fallback(OfferId id) const {
    const Offer& offer = shop_.offer(id);
    const Shop::TypeRoom& type = shop_.type_room(id);
    return id >= node_.launch.offer && menu_.offers[id] &&
           offer.capacity_type >= planned_.capacity_type &&
           (!planned_.reserved() || offer.market == planned_.market) &&
           fits(node_.load, type.room) && fits(type.charge, charge_limit_);
  }

  // Narrows the claim to the zones and capacity types that are of use, and returns each type's
  // cheapest offer there.
  std::vector<OfferId> choose_offers() {
    Bits fallbacks(pool_.offers.size());
    std::vector<bool> used(pool_.markets.size());
    for (OfferId id = node_.launch.offer; id != Bits::npos; id = menu_.offers.find_next(id)) {
      if (!is_fallback(id)) continue;
      fallbacks.set(id);
      used[shop_.offer(id).market] = true;
    }
    std::vector<std::string> zones;
    std::vector<std::string> capacity_types;
    for (std::size_t at = 0; at < used.size(); ++at) {
      if (!used[at]) continue;
      zones.push_back(pool_.markets[at]->zone);
      capacity_types.emplace_back(api::name_of(pool_.markets[at]->capacity_type));
    }
    required_.add(one_of(api::label::zone, std::move(zones)));
    required_.add(one_of(api::label::capacity_type, std::move(capacity_types)));

    std::vector<OfferId> listed =
        planned_.reserved() ? std::vector<OfferId>() : safe_offers(fallbacks);
    if (!listed.empty() && listed.front() == node_.launch.offer) return listed;
    // Requirements cannot say "this type, but not in that zone".
    required_.add(pool_.markets[planned_.market]->labels);
    return safe_offers(fallbacks);
  }

  // One offer for each type of which every launch that the claim allows is a fallback.
  [[nodiscard]] std::vector<OfferId> safe_offers(const Bits& fallbacks) const {
    std::vector<bool> allowed;
    allowed.reserve(pool_.markets.size());
    for (const api::Market* market : pool_.markets) {
      allowed.push_back(std::ranges::all_of(market->labels, [&](const auto& label) {
        return required_.allows(label.first, label.second);
      }));
    }
    enum class Seen : char { not_yet, safe, unsafe };
    std::vector<Seen> types(pool_.types.size());
    std::vector<OfferId> listed;
    const std::size_t available = pool_.available.count();
    for (OfferId id = 0; id < available; ++id) {
      const Offer& offer = shop_.offer(id);
      if (!allowed[offer.market]) continue;
      if (!fallbacks[id]) {
        types[offer.type] = Seen::unsafe;
      } else if (types[offer.type] == Seen::not_yet) {
        types[offer.type] = Seen::safe;
        listed.push_back(id);
      }
    }
    std::erase_if(listed, [&](OfferId id) { return types[shop_.offer(id).type] == Seen::unsafe; });
    return listed;
  }

  // Keeps the cheapest types, and those without which a launch would fall short of minValues.
  [[nodiscard]] std::vector<OfferId> shorten(std::vector<OfferId> listed) const {
    if (!menu_.min_values.empty() && listed.size() > max_launched_types) {
      std::vector<bool> needed(pool_.types.size());
      for (const OfferId id :
           variety_from(menu_, node_.launch.offer, node_.load, &charge_limit_).offers) {
        needed[shop_.offer(id).type] = true;
      }
      const auto is_needed = [&](OfferId id) -> bool { return needed[shop_.offer(id).type]; };
      if (std::ranges::any_of(listed | std::views::drop(max_launched_types), is_needed)) {
        const std::size_t count =
            std::ranges::stable_partition(listed, is_needed).begin() - listed.begin();
        listed.resize(std::max(count, max_launched_types));
        std::ranges::sort(listed);
      }
    }
    listed.resize(std::min(listed.size(), max_listed_types));
    return listed;
  }

  [[nodiscard]] api::Resources least_overhead(const std::vector<OfferId>& listed) const {
    const api::Resources* previous = shop_.type_room(listed.front()).daemons;
    api::Resources least = *previous;
    for (const OfferId id : listed) {
      const api::Resources* const overhead = shop_.type_room(id).daemons;
      if (std::exchange(previous, overhead) == overhead) continue;
      api::Resources common;
      for (const auto& [name, amount] : least) {
        if (overhead->contains(name)) common.set(name, std::min(amount, overhead->get(name)));
      }
      least = std::move(common);
    }
    return least;
  }

  // A reserved node has one type and no fallback, so its claim has no minValues.
  void write_min_values(NewNode& claim) const {
    for (api::Expression& expression : claim.requirements) expression.min_values = 0;
    if (pool_.min_values.empty() || planned_.reserved()) return;
    const Variety variety = variety_from(menu_, node_.launch.offer, node_.load, &charge_limit_);
    for (std::size_t at = 0; at < pool_.min_values.size(); ++at) {
      const auto& [key, wanted] = pool_.min_values[at];
      std::ranges::find(claim.requirements, key, &api::Expression::key)->min_values =
          variety.counts[at];
      claim.min_values_relaxed = claim.min_values_relaxed || variety.counts[at] < wanted;
    }
  }

  const Model& model_;
  const FleetNode& node_;
  const Menu& menu_;
  const Shop& shop_;
  const PoolOffers& pool_;
  const Offer& planned_;
  Amounts charge_limit_;
  api::Requirements required_;
};

}  // namespace

NewNode make_claim(const Model& model, const FleetNode& node, std::vector<PodIndex> pods,
                   Amounts& charge) {
  return ClaimWriter(model, node, charge).write(std::move(pods), charge);
}

}  // namespace tenon::engine
