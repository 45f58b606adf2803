#include "engine/disruption/judge.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "api/keys.hpp"
#include "engine/verify.hpp"

namespace tenon::engine::disruption {
namespace {

// Fewer would trade a Spot node for one that is likelier to be reclaimed. With more, the type that
// EC2 picks could have that many cheaper ones in its turn.
constexpr std::size_t spot_choices = 15;

std::unexpected<Error> spot_is_off() {
  return fail(ErrorKind::failed,
              "its pods do not fit on other nodes, and replacing a Spot node needs the feature "
              "gate SpotToSpotConsolidation");
}

void restrict(NewNode& node, std::string_view key, std::vector<std::string> values) {
  const auto found = std::ranges::find_if(node.requirements, [&](const api::Expression& each) {
    return each.key == key && each.op == api::Operator::in;
  });
  if (found != node.requirements.end()) {
    found->values = std::move(values);
  } else {
    node.requirements.push_back({std::string(key), api::Operator::in, std::move(values)});
  }
}

// Whether the types have as many values of each label as the claim's `minValues` ask for.
bool is_varied(const NewNode& node, std::span<const api::InstanceType* const> types) {
  return std::ranges::all_of(node.requirements, [&](const api::Expression& rule) {
    if (rule.min_values < 2 || !node.type->labels->contains(rule.key)) return true;
    std::set<std::string_view> values;
    for (const auto* type : types) values.insert(api::value_of(*type->labels, rule.key));
    return std::cmp_greater_equal(values.size(), rule.min_values);
  });
}

// Keeps the planned capacity type, as a Spot shortage must not launch a dearer On-Demand node; the
// zones where the planned type is within the cap; and the types that are within it in all of those.
// They come back cheapest first.
std::vector<const api::InstanceType*> cap_price(Replacement& replacement, api::PriceMicros cap) {
  NewNode& node = replacement.node;
  const api::CapacityType capacity_type = node.offering->market->capacity_type;
  const api::Requirements required(node.requirements);
  std::vector<std::string> zones;
  for (const api::Offering& offering : node.type->offerings) {
    const std::string& zone = offering.market->zone;
    if (offering.market->capacity_type == capacity_type && offering.price_micros <= cap &&
        required.allows(api::label::zone, zone) && !std::ranges::contains(zones, zone)) {
      zones.push_back(zone);
    }
  }
  std::vector<std::pair<api::PriceMicros, const api::InstanceType*>> priced;
  for (const api::InstanceType& type : replacement.pool.catalog->types) {
    if (!required.allows(api::label::instance_type, type.name)) continue;
    std::optional<api::PriceMicros> worst;
    for (const api::Offering& offering : type.offerings) {
      if (offering.market->capacity_type == capacity_type &&
          std::ranges::contains(zones, offering.market->zone)) {
        worst = std::max(worst.value_or(0), offering.price_micros);
      }
    }
    if (worst && *worst <= cap) priced.emplace_back(&type == node.type ? -1 : *worst, &type);
  }
  std::ranges::sort(priced);
  restrict(node, api::label::capacity_type, {std::string(name_of(capacity_type))});
  restrict(node, api::label::zone, std::move(zones));
  return priced | std::views::values | std::ranges::to<std::vector>();
}

Result<> find_again(Replacement& replacement, const Snapshot& snapshot) {
  const api::Metadata& then = replacement.pool.pool->meta;
  const auto pool = std::ranges::find_if(snapshot.pools, [&](const Pool& each) {
    const api::Metadata& now = each.pool->meta;
    return now.name == then.name && now.uid == then.uid && now.generation == then.generation;
  });
  if (pool == snapshot.pools.end()) {
    return fail(ErrorKind::conflict, "NodePool {} has changed or is not ready", then.name);
  }
  NewNode& node = replacement.node;
  if (const api::InstanceType* const type = pool->catalog->find(node.type->name)) {
    for (const api::Offering& offering : type->offerings) {
      if (!offering.available || offering.market->labels != node.offering->market->labels) continue;
      node.pool = pool - snapshot.pools.begin();
      node.type = type;
      node.offering = &offering;
      replacement.pool = *pool;
      return {};
    }
  }
  return fail(ErrorKind::no_capacity, "{} is no longer on offer in {}", node.type->name,
              node.offering->market->zone);
}

}  // namespace

Error too_little(api::PriceMicros saving, api::PriceMicros toll) {
  if (saving <= 0) return {.message = "its pods fit on no other nodes, and on nothing cheaper"};
  return {.message = fmt::format(
              "moving its pods would save ${:.4f} an hour, and the pool's minimum is ${:.4f}",
              api::dollars(saving), api::dollars(toll))};
}

Error no_place(const Attempt& attempt) {
  const LeftOver& left = attempt.plan.left_over.front();
  return {.message =
              fmt::format("pod {} would have no place: {}",
                          attempt.movers[left.pods.front()].pod->meta.key().text(), left.reason)};
}

Judge::Judge(const Survey& survey, bool lean) : survey_(survey), balance_(survey, lean) {}

bool Judge::is_spot(NodeIndex node) const {
  return api::value_of(*survey_.snapshot.nodes[node].labels, api::label::capacity_type) ==
         name_of(api::CapacityType::spot);
}

Result<> Judge::check_spot(const Attempt& attempt) const {
  if (survey_.spot_to_spot) return {};
  const auto leaves_spot = [&](PodIndex pod) { return is_spot(attempt.movers[pod].origin); };
  for (const NewNode& node : attempt.plan.new_nodes) {
    const api::Requirements required(
        attempt.snapshot.pools[node.pool].pool->template_spec.requirements);
    if (std::ranges::all_of(node.pods, leaves_spot) &&
        required.allows(api::label::capacity_type, name_of(api::CapacityType::spot))) {
      return spot_is_off();
    }
  }
  return {};
}

Result<> Judge::refresh(const Layout& layout, Move& move) const {
  std::map<std::string, std::string> places;
  for (Transfer& each : std::exchange(move.transfers, {})) {
    places[each.pod->meta.uid] = std::move(each.to);
  }
  for (Leaver& leaver : move.leavers) {
    const auto node = layout.find(leaver.name);
    if (!node || layout.may_go(*node) != move.reason) {
      return fail(ErrorKind::conflict, "{} may no longer go", leaver.name);
    }
    leaver.price_micros = survey_.nodes[*node].price_micros;
    for (api::PodPtr& pod : movable_pods(survey_, *node)) {
      const auto place = places.find(pod->meta.uid);
      if (place == places.end()) {
        return fail(ErrorKind::conflict, "pod {} has arrived", pod->meta.key().text());
      }
      if (const auto host = layout.find(place->second);
          host && survey_.nodes[*host].drifted_at != Time()) {
        return fail(ErrorKind::conflict, "{} has drifted", place->second);
      }
      move.transfers.push_back({std::move(pod), leaver.name, place->second});
    }
  }
  std::erase_if(move.replacements, [&](const Replacement& each) {
    return !std::ranges::contains(move.transfers, each.name, &Transfer::to);
  });
  for (Replacement& each : move.replacements) {
    if (auto found = find_again(each, survey_.snapshot); !found) return found;
  }
  return {};
}

Result<> Judge::apply_prices(const Layout& layout, Move& move) const {
  api::PriceMicros toll = 0;
  api::PriceMicros removed = 0;
  bool all_spot = !move.begun;
  std::vector<NodeIndex> weighed;
  for (const Leaver& leaver : move.leavers) {
    const NodeIndex node = *layout.find(leaver.name);
    // To stop halfway would waste the room that was bought for the rest.
    if (!move.begun) weighed.push_back(node);
    removed += leaver.price_micros;
    all_spot = all_spot && is_spot(node);
  }
  for (const NodeIndex node : weighed) toll += balance_.toll(node);
  const api::PriceMicros saving = move.saving_micros();
  if (!move.replacements.empty()) toll = std::max<api::PriceMicros>(toll, 1);
  if (saving < toll) return std::unexpected(too_little(saving, toll));
  move.scores = balance_.scores(weighed, saving);
  for (const Score& score : move.scores) {
    if (score.is_enough()) continue;
    return fail(ErrorKind::failed, "the move scores {:.2f} in NodePool {}, and Balanced needs {}",
                score.value, score.pool_name, Score::least);
  }

  for (Replacement& each : move.replacements) {
    const api::PriceMicros price = each.node.offering->price_micros;
    const double share = static_cast<double>(price) /
                         static_cast<double>(std::max<api::PriceMicros>(removed - saving, 1));
    auto types = cap_price(
        each, price + static_cast<api::PriceMicros>(share * static_cast<double>(saving - toll)));
    if (!is_varied(each.node, types)) {
      return fail(ErrorKind::failed, "the cheaper types are too few for the pool's minValues");
    }
    if (all_spot && each.node.offering->market->capacity_type == api::CapacityType::spot) {
      if (!survey_.spot_to_spot) return spot_is_off();
      if (move.leavers.size() == 1) {
        if (types.size() < spot_choices) {
          return fail(ErrorKind::failed,
                      "replacing one Spot node needs {} cheaper types, and there are {}",
                      spot_choices, types.size());
        }
        std::size_t count = spot_choices;
        while (!is_varied(each.node, std::span(types).first(count))) ++count;
        types.resize(count);
      }
    }
    restrict(
        each.node, api::label::instance_type,
        types | std::views::transform(&api::InstanceType::name) | std::ranges::to<std::vector>());
  }
  return {};
}

Result<> Judge::check_places(Layout& layout, const Move& move, Layout::Reach reach) {
  Trial trial;
  for (const Leaver& leaver : move.leavers) trial.going.push_back(*layout.find(leaver.name));
  std::map<std::string_view, std::string_view> places;
  for (const Transfer& transfer : move.transfers) {
    places[transfer.pod->meta.uid] = transfer.to;
    if (move.replacement(transfer.to) != nullptr) continue;
    const auto host = layout.find(transfer.to);
    if (!host || layout.slots()[*host].gone || layout.slots()[*host].node->deleting) {
      return fail(ErrorKind::conflict, "{}, where its pods were to go, is going", transfer.to);
    }
    if (!std::ranges::contains(trial.hosts, *host)) trial.hosts.push_back(*host);
  }

  Attempt attempt = layout.pose(std::move(trial), reach);
  Plan& plan = attempt.plan;
  for (const Replacement& each : move.replacements) {
    plan.new_nodes.emplace_back(each.node).pods.clear();
  }
  for (PodIndex pod = 0; pod < attempt.movers.size(); ++pod) {
    const std::string_view to = places.at(attempt.movers[pod].pod->meta.uid);
    if (const Replacement* const replacement = move.replacement(to)) {
      plan.new_nodes[replacement - move.replacements.data()].pods.push_back(pod);
    } else {
      const auto host = std::ranges::find(attempt.slots, *layout.find(to));
      plan.placements.push_back({pod, static_cast<NodeIndex>(host - attempt.slots.begin())});
    }
  }
  const std::vector<Fault> faults = verify(attempt.snapshot, plan);
  if (faults.empty()) return {};
  return fail(ErrorKind::conflict, "the plan for its pods does not hold: {}",
              faults.front().message);
}

Result<Move> Judge::approve(Layout& layout, Move move, Layout::Reach reach) const {
  Result<> verdict = refresh(layout, move);
  if (verdict && move.reason == api::DisruptionReason::underutilized) {
    verdict = apply_prices(layout, move);
  }
  if (verdict) verdict = check_places(layout, move, reach);
  return verdict.transform([&] { return std::move(move); });
}

}  // namespace tenon::engine::disruption
