#include "tests/engine/scene.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "api/keys.hpp"
#include "engine/verify.hpp"

namespace tenon::engine::small {
namespace {

std::shared_ptr<const api::Market> market(char letter, api::CapacityType type) {
  auto made = std::make_shared<api::Market>(std::string(1, letter), type);
  api::put(made->labels, api::label::zone, made->zone);
  api::put(made->labels, api::label::capacity_type, api::name_of(type));
  if (type == api::CapacityType::reserved) {
    api::put(made->labels, api::label::reservation_id, made->reservation_id = "cr-1");
  }
  return made;
}

std::string count_apps(const Snapshot& snapshot, const std::vector<PodIndex>& pods) {
  std::map<std::string_view, int> counts;
  for (const PodIndex pod : pods)
    ++counts[api::value_of(snapshot.waiting[pod].pod->shape->labels, "app")];
  std::string text;
  for (const auto& [app, count] : counts) text += fmt::format(" {} {}", count, app);
  return text;
}

}  // namespace

void Scene::stock(std::vector<Type> types, std::string_view zones) {
  std::ranges::sort(types, {}, &Type::name);
  auto catalog = std::make_shared<api::Catalog>();
  for (const Type& type : types) {
    api::Labels labels;
    api::put(labels, api::label::instance_type, type.name);
    api::put(labels, "karpenter.k8s.aws/instance-family", type.name.substr(0, type.name.find('.')));
    api::put(labels, "karpenter.k8s.aws/instance-cpu", std::to_string(type.cpus));
    api::Resources room{
        {"cpu", 1000 * type.cpus}, {"memory", std::int64_t{type.cpus} << 31}, {"pods", 110}};
    if (type.gpus > 0) room.set("nvidia.com/gpu", type.gpus);
    auto& offerings =
        catalog->types.emplace_back(type.name, std::make_shared<api::Labels>(labels), room, room)
            .offerings;
    const auto offer = [&](char letter, api::CapacityType capacity_type, double dollars) {
      offerings.push_back({market(letter, capacity_type), std::llround(dollars * 1e6),
                           type.reserved_in_a, type.available});
    };
    for (const char letter : zones) {
      offer(letter, api::CapacityType::on_demand, type.on_demand);
      if (type.spot > 0) offer(letter, api::CapacityType::spot, type.spot);
    }
    if (type.reserved_in_a > 0) offer('a', api::CapacityType::reserved, 0);
  }
  snapshot.pools.back().catalog = std::move(catalog);
}

Plan Scene::plan(const SearchControl& control) const {
  Plan made = make_plan(snapshot, control);
  for (const Fault& fault : verify(snapshot, made)) ADD_FAILURE() << fault.message;
  EXPECT_LE(made.lower_bound_micros, made.cost_micros);
  return made;
}

std::string Scene::outcome() const {
  const Plan made = plan();
  std::vector<std::string> entries;
  for (const NewNode& node : made.new_nodes) {
    const api::Market& bought = *node.offering->market;
    const bool is_on_demand = bought.capacity_type == api::CapacityType::on_demand;
    entries.push_back(fmt::format(
        "{}/{}{}{}:{}", snapshot.pools[node.pool].pool->meta.name,
        is_on_demand ? "" : fmt::format("{}:", api::name_of(bought.capacity_type)), node.type->name,
        allowed(node, api::label::zone) == bought.zone ? "@" + bought.zone : "",
        count_apps(snapshot, node.pods)));
  }
  std::map<std::string, std::vector<PodIndex>> others;
  for (const auto& [pod, node] : made.placements) others[snapshot.nodes[node].name].push_back(pod);
  for (const LeftOver& left : made.left_over)
    others[left.silent ? "silent" : "left"].append_range(left.pods);
  for (const auto& [name, pods] : others)
    entries.push_back(name + ":" + count_apps(snapshot, pods));
  std::ranges::sort(entries);
  return fmt::to_string(fmt::join(entries, ", "));
}

void Scene::launch(const Plan& plan) {
  for (const auto& [pod, node] : plan.placements)
    snapshot.waiting[pod].planned_node = snapshot.nodes[node].name;
  for (const NewNode& node : plan.new_nodes) {
    api::Labels labels = node.labels;
    api::overlay(labels, *node.type->labels);
    api::overlay(labels, node.offering->market->labels);
    Pool& pool = snapshot.pools[node.pool];
    pool.usage += node.type->capacity;
    pool.usage.add(api::resource::nodes, 1);
    snapshot.nodes.push_back({.name = fmt::format("claim-{}", snapshot.nodes.size()),
                              .labels = std::make_shared<api::Labels>(labels),
                              .taints = pool.pool->template_spec.taints,
                              .allocatable = node.type->allocatable,
                              .attach_limits = node.type->attach_limits,
                              .initialized = false});
    for (const PodIndex pod : node.pods)
      snapshot.waiting[pod].planned_node = snapshot.nodes.back().name;
  }
}

std::string is(std::string_view key, std::string_view op, std::string_view values) {
  return fmt::format("{{key: {}, operator: {}, values: [{}]}}", key, op, values);
}

std::string any_of(const std::vector<std::string>& terms) {
  return fmt::format(
      "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
      "{{nodeSelectorTerms: [{{matchExpressions: [{}]}}]}}}}}}\n",
      fmt::join(terms, "]}, {matchExpressions: ["));
}

std::string allowed(const NewNode& node, std::string_view key) {
  const auto found = std::ranges::find(node.requirements, key, &api::Expression::key);
  return found == node.requirements.end() ? "" : fmt::to_string(fmt::join(found->values, " "));
}

}  // namespace tenon::engine::small
