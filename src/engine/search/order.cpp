#include "engine/search/order.hpp"

#include <algorithm>
#include <array>
#include <ranges>

namespace tenon::engine {
namespace {

// Longer chains of affinity are placed by retrying.
constexpr int longest_chain = 4;

auto all_owned(const PodClass& pods) {
  const std::array lists{std::span(pods.owned.required), std::span(pods.owned.preferred_terms),
                         std::span(pods.owned.preferred_spread)};
  return lists | std::views::join | std::ranges::to<boost::container::small_vector<GroupId, 4>>();
}

// For each class, the length of the chain of classes that wait for it.
std::vector<int> chain_lengths(const Model& model) {
  const std::vector<PodClass>& classes = model.classes.all;
  std::vector<int> lengths(classes.size());
  std::vector<int> of_members(model.groups.size());
  for (int round = 0; round < longest_chain && !of_members.empty(); ++round) {
    for (ClassId id = 0; id < classes.size(); ++id) {
      for (const GroupId group : all_owned(classes[id])) {
        if (model.groups[group].kind == Group::Kind::apart) continue;
        of_members[group] = std::max(of_members[group], lengths[id] + 1);
      }
    }
    for (ClassId id = 0; id < classes.size(); ++id) {
      const auto owned = all_owned(classes[id]);
      for (const GroupId group : classes[id].member_of) {
        if (of_members[group] > 0 && !std::ranges::contains(owned, group))
          lengths[id] = std::max(lengths[id], of_members[group]);
      }
    }
  }
  return lengths;
}

bool has_few_domains(const Model& model, const PodClass& pods) {
  const NodeNeeds& needs = model.classes.needs[pods.needs];
  const bool is_picky = !needs.volumes.empty() || !needs.shape->node_selector.empty() ||
                        !needs.shape->node_affinity.required.empty();
  return is_picky && std::ranges::any_of(pods.member_of, [&](GroupId group) {
           return !model.groups[group].per_node;
         });
}

}  // namespace

std::vector<ClassId> placing_order(const Model& model, SizeOrder sizes) {
  const std::vector<int> chains = chain_lengths(model);
  const std::int64_t sign = sizes == SizeOrder::largest_first ? -1 : 1;
  std::vector<std::tuple<std::int64_t, int, bool, std::int64_t, std::int64_t, ClassId>> keys;
  keys.reserve(chains.size());
  for (ClassId id = 0; id < chains.size(); ++id) {
    const PodClass& pods = model.classes.all[id];
    keys.emplace_back(-std::int64_t{pods.shape->priority}, -chains[id],
                      !has_few_domains(model, pods), sign * pods.request[0], sign * pods.request[1],
                      id);
  }
  std::ranges::sort(keys);
  return keys | std::views::elements<5> | std::ranges::to<std::vector>();
}

}  // namespace tenon::engine
