#include "tests/engine/verify/world.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/ranges.h>

#include "api/keys.hpp"
#include "base/yaml.hpp"

namespace tenon::engine::small {
namespace {

constexpr std::string_view driver = "ebs.csi.aws.com";
constexpr std::int64_t gibibyte = 1 << 30;

template <class Read>
auto read_yaml(const std::string& text, Read read) {
  return read_json(parse_yaml(text).value().front().json, read).value();
}

std::string term(std::string_view key, std::string_view app) {
  return fmt::format("topologyKey: {}, labelSelector: {{matchLabels: {{app: {}}}}}",
                     key == "zone" ? api::label::zone : api::label::hostname, app);
}

api::Resources room_of(std::int64_t cpus) {
  return {{"cpu", 1000 * cpus}, {"memory", 2 * cpus * gibibyte}, {"pods", 4 * cpus}};
}

std::string indented(std::string text) {
  for (std::size_t at = 0; (at = text.find('\n', at)) != std::string::npos; at += 3) {
    text.replace(at, 1, "\n  ");
  }
  return text;
}

}  // namespace

api::Catalog catalog() {
  api::Catalog made;
  for (const auto& [name, cpus, price] :
       {std::tuple{"large", 8, 360'000}, {"medium", 4, 190'000}, {"small", 2, 100'000}}) {
    api::Labels labels;
    api::put(labels, api::label::instance_type, name);
    api::put(labels, api::label::arch, cpus == 8 ? "arm64" : "amd64");
    made.types.push_back({.name = name,
                          .labels = std::make_shared<api::Labels>(labels),
                          .capacity = room_of(cpus),
                          .allocatable = room_of(cpus),
                          .offerings = {{.price_micros = price},
                                        {.price_micros = price + 1000},
                                        {.price_micros = price + 2000, .available = cpus != 4}},
                          .attach_limits = {{driver, cpus}}});
  }
  for (std::size_t i = 0; i < 3; ++i) {
    auto market = std::make_shared<api::Market>(std::string(1, "abc"[i]));
    api::put(market->labels, api::label::zone, market->zone);
    api::put(market->labels, api::label::capacity_type, "on-demand");
    for (api::InstanceType& type : made.types) type.offerings[i].market = market;
  }
  return made;
}

std::string spread(std::string_view key, std::string_view app, std::string_view more) {
  return fmt::format("topologySpreadConstraints: [{{{}, maxSkew: 1, {}}}]\n", term(key, app), more);
}

std::string affinity(std::string_view key, std::string_view app) {
  return fmt::format(
      "affinity: {{podAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{{{}}}]}}}}\n",
      term(key, app));
}

std::string anti_affinity(std::string_view key, std::string_view app) {
  return fmt::format(
      "affinity: {{podAntiAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: "
      "[{{{}}}]}}}}\n",
      term(key, app));
}

void World::add_pool(const std::string& name, std::string_view claim, std::string_view spec) {
  story_ += fmt::format("pool {}: {} {}\n", name, claim, spec);
  const std::string text = fmt::format(
      "metadata: {{name: {0}}}\nspec: {{template: {{metadata: {{labels: {{team: {0}}}}}, spec: "
      "{{nodeClassRef: {{group: example.com, kind: Class, name: any}}, {1}}}}}, {2}}}",
      name, claim, spec);
  snapshot.pools.push_back({std::make_shared<api::NodePool>(read_yaml(text, api::read_node_pool)),
                            std::make_shared<api::Catalog>(catalog())});
}

ExistingNode& World::add_node(const std::string& name, std::string_view zone, int cpus) {
  story_ += fmt::format("node {}: zone {:?}, {} CPUs\n", name, zone, cpus);
  api::Labels labels;
  api::put(labels, api::label::arch, "amd64");
  if (!zone.empty()) api::put(labels, api::label::zone, zone);
  return snapshot.nodes.emplace_back(ExistingNode{.name = name,
                                                  .labels = std::make_shared<api::Labels>(labels),
                                                  .allocatable = room_of(cpus),
                                                  .attach_limits = {{driver, cpus}}});
}

api::PodShape World::read_shape(const Pods& pods) {
  story_ += fmt::format("{} x {} ({}), port {}, claims {:?}\n  {}\n", pods.count, pods.app,
                        pods.requests, pods.host_port, pods.claims, indented(pods.spec));
  const std::string text = fmt::format(
      "metadata: {{labels: {{app: {}}}}}\nspec:\n  containers: [{{resources: {{requests: {{{}}}}}, "
      "ports: [{{hostPort: {}}}]}}]\n  {}",
      pods.app, pods.requests, pods.host_port, indented(pods.spec));
  return read_yaml(text, [](Field pod) { return api::read_pod_shape(pod, "default", ""); });
}

void World::add_daemon(const Pods& pods) {
  story_ += "daemon: ";
  snapshot.daemons.push_back({{"default", pods.app}, shapes_.intern(read_shape(pods))});
}

std::string World::add_claim(const std::string& name, const std::string& where) {
  Storage& storage = snapshot.storage;
  storage.classes["ebs"] = std::make_shared<api::StorageClass>(api::StorageClass{
      .meta = {.name = "ebs"}, .driver = std::string(driver), .waits_for_consumer = true});
  api::PersistentVolumeClaim claim{.meta = {"default", name}, .storage_class = "ebs"};
  if (where != "new") {
    const api::Expression in_zone{std::string(api::label::zone), api::Operator::in, {where}};
    storage.volumes[name] = std::make_shared<api::PersistentVolume>(api::PersistentVolume{
        .meta = {.name = name}, .driver = std::string(driver), .node_terms = {{{{in_zone}}}}});
    claim.volume_name = name;
    claim.bind_completed = true;
  }
  storage.claims[{"default", name}] = std::make_shared<api::PersistentVolumeClaim>(claim);
  return name;
}

void World::add(const Pods& pods, std::string_view node) {
  story_ += node.empty() ? "waiting: " : fmt::format("on {}: ", node);
  api::PodShape shape = read_shape(pods);
  for (int i = 0; i < pods.count; ++i) {
    const std::string name = fmt::format("{}-{}", pods.app, pods_made_++);
    if (!pods.claims.empty()) shape.volume_claims = {add_claim(name, pods.claims)};
    const auto pod = std::make_shared<api::Pod>(api::Pod{.meta = {"default", name, name},
                                                         .shape = shapes_.intern(shape),
                                                         .node_name = std::string(node)});
    if (node.empty()) {
      snapshot.waiting.push_back({pod});
    } else {
      std::ranges::find(snapshot.nodes, node, &ExistingNode::name)->pods.push_back(pod);
    }
  }
}

NewNode World::new_node(std::vector<PodIndex> pods, std::vector<std::string> types,
                        std::vector<std::string> zones, PoolIndex pool) const {
  NewNode node{
      .pool = pool, .pods = std::move(pods), .labels = snapshot.pools[pool].pool->node_labels()};
  for (const api::InstanceType& type : snapshot.pools[pool].catalog->types) {
    for (const api::Offering& offering : type.offerings) {
      const bool allowed = offering.available &&
                           (types.empty() || std::ranges::contains(types, type.name)) &&
                           (zones.empty() || std::ranges::contains(zones, offering.market->zone));
      if (!allowed || (node.offering && node.offering->price_micros < offering.price_micros))
        continue;
      node.type = &type;
      node.offering = &offering;
    }
  }
  for (const auto& [key, values] :
       {std::pair{api::label::instance_type, types}, {api::label::zone, zones}}) {
    if (!values.empty()) node.requirements.push_back({std::string(key), api::Operator::in, values});
  }
  return node;
}

std::string World::describe(const Plan& plan) const {
  const auto name = [&](PodIndex pod) { return snapshot.waiting[pod].pod->meta.name; };
  const auto names = std::views::transform(name);
  std::vector<std::string> lines;
  for (const NewNode& node : plan.new_nodes) {
    lines.push_back(fmt::format(
        "new {} in {} of {}: {} under {}", node.type->name, node.offering->market->zone,
        snapshot.pools[node.pool].pool->meta.name, std::set(std::from_range, node.pods | names),
        node.requirements | std::views::transform([](auto& each) { return api::describe(each); })));
  }
  for (const auto& [pod, node] : plan.placements) {
    lines.push_back(fmt::format("{} goes to {}", name(pod), snapshot.nodes[node].name));
  }
  for (const LeftOver& left : plan.left_over) {
    for (const PodIndex pod : left.pods)
      lines.push_back(fmt::format("{} is left: {}", name(pod), left.reason));
  }
  std::ranges::sort(lines);
  return fmt::format("{}{}\n", story_, fmt::join(lines, "\n"));
}

}  // namespace tenon::engine::small
