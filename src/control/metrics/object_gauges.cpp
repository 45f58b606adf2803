#include "control/metrics/object_gauges.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <utility>

#include "api/keys.hpp"
#include "base/text.hpp"
#include "control/metrics/units.hpp"

namespace tenon::control {
namespace {

constexpr Metric pod_state{"karpenter_pods_state", "1 for each pod. Its labels say the rest."};
constexpr Metric node_allocatable{"karpenter_nodes_allocatable", "What the node offers to pods."};
constexpr Metric node_overhead{"karpenter_nodes_system_overhead",
                               "The node's capacity, less what it offers to pods."};
constexpr Metric node_requests{"karpenter_nodes_total_pod_requests",
                               "The requests of the node's pods, daemons included."};
constexpr Metric node_limits{"karpenter_nodes_total_pod_limits",
                             "The limits of the node's pods, daemons included."};
constexpr Metric node_daemon_requests{"karpenter_nodes_total_daemon_requests",
                                      "The requests of the node's daemons."};
constexpr Metric node_daemon_limits{"karpenter_nodes_total_daemon_limits",
                                    "The limits of the node's daemons."};
constexpr Metric node_age{"karpenter_nodes_current_lifetime_seconds", "The node's age."};
constexpr Metric type_cores{"karpenter_cloudprovider_instance_type_cpu_cores", "The type's vCPUs."};
constexpr Metric type_memory{"karpenter_cloudprovider_instance_type_memory_bytes",
                             "The memory that the type is sold with."};
constexpr Metric offering_available{"karpenter_cloudprovider_instance_type_offering_available",
                                    "1 if the offering can be launched now."};
constexpr Metric offering_price{"karpenter_cloudprovider_instance_type_offering_price_estimate",
                                "The offering's price, in dollars an hour."};

std::string_view true_or_false(bool value) { return value ? "true" : "false"; }

std::string owner_path(const api::Metadata& meta) {
  if (meta.owners.empty()) return {};
  const api::OwnerReference& owner = meta.owners.front();
  return fmt::format("/apis/{}/namespaces/{}/{}s/{}", owner.api_version, meta.ns,
                     lower_case(owner.kind), owner.name);
}

LabelText pod_labels(const Context& context, const api::Pod& pod) {
  constexpr std::array phases{"Pending", "Running", "Succeeded", "Failed"};
  const NodePtr node = context.cluster.nodes.named(pod.node_name);
  const auto of_node = [&node](std::string_view key) {
    return node ? api::value_of(node->meta.labels, key) : std::string_view();
  };
  LabelText labels;
  labels.add("arch", of_node(api::label::arch))
      .add("capacity_type", of_node(api::label::capacity_type))
      .add("instance_type", of_node(api::label::instance_type))
      .add("managed", true_or_false(node && context.manages(*node)))
      .add("name", pod.meta.name)
      .add("namespace", pod.meta.ns)
      .add("node", pod.node_name)
      .add("nodepool", of_node(api::label::node_pool))
      .add("owner", owner_path(pod.meta))
      .add("phase", phases.at(std::to_underlying(pod.phase)))
      .add("ready", true_or_false(pod.ready))
      .add("scheduled", true_or_false(!pod.node_name.empty()))
      .add("zone", of_node(api::label::zone));
  return labels;
}

LabelText node_labels(const Context& context, const api::Node& node) {
  static const auto names = api::well_known_keys() | std::views::transform([](auto key) {
                              return std::pair(key, snake_case(key.substr(key.find('/') + 1)));
                            }) |
                            std::ranges::to<std::vector>();
  LabelText labels;
  labels.add("node_name", node.meta.name).add("managed", true_or_false(context.manages(node)));
  for (const auto& [key, name] : names) labels.add(name, api::value_of(node.meta.labels, key));
  return labels;
}

template <class T>
auto frozen(const kube::Informer<T>& informer) {
  return std::make_shared<const std::vector<std::shared_ptr<const T>>>(std::from_range,
                                                                       informer.all());
}

// One type, as each class that has it lists it.
struct Listing {
  std::vector<std::shared_ptr<const api::InstanceType>> versions;

  [[nodiscard]] const api::InstanceType& first() const { return *versions.front(); }
  // By capacity type and zone. An available one stands for all.
  [[nodiscard]] auto offerings() const {
    std::map<std::pair<std::string_view, std::string_view>, const api::Offering*> found;
    for (const auto& type : versions) {
      for (const api::Offering& offering : type->offerings) {
        const api::Offering*& known =
            found[{name_of(offering.market->capacity_type), offering.market->zone}];
        if (known == nullptr || !known->available) known = &offering;
      }
    }
    return found;
  }
};

std::vector<Listing> listings(const Context& context) {
  std::map<std::string, std::shared_ptr<const api::Catalog>> by_class;
  for (const api::PoolPtr& pool : context.cluster.pools.all()) {
    const api::NodeClassRef& ref = pool->template_spec.node_class;
    if (!context.manages(*pool) || by_class.contains(ref.name)) continue;
    if (const auto catalog = context.cloud.catalog(ref)) by_class[ref.name] = *catalog;
  }
  std::map<std::string_view, Listing> by_name;
  for (const auto& [name, catalog] : by_class) {
    for (const api::InstanceType& type : catalog->types) {
      by_name[type.name].versions.emplace_back(catalog, &type);
    }
  }
  return std::views::values(by_name) | std::ranges::to<std::vector>();
}

}  // namespace

GaugeTable pod_states(const Context& context) {
  const auto pods = frozen(context.cluster.pods);
  return {pod_state, pods->size(), [&context, pods](std::size_t row, const GaugeTable::Set& set) {
            set(pod_labels(context, *(*pods)[row]), 1);
          }};
}

std::vector<GaugeTable> node_gauges(const Context& context) {
  const auto nodes = frozen(context.cluster.nodes);
  using Measure = std::function<api::Resources(const api::Node&)>;
  const auto table = [&](const Metric& gauge, Measure measure) {
    return GaugeTable{gauge, nodes->size(),
                      [&context, nodes, measure](std::size_t row, const GaugeTable::Set& set) {
                        const api::Node& node = *(*nodes)[row];
                        const LabelText labels = node_labels(context, node);
                        for (const auto& [name, amount] : measure(node)) {
                          set(LabelText(labels).add("resource_type", resource_type(name)),
                              in_metric_units(name, amount));
                        }
                      }};
  };
  const auto total = [&context](api::Resources api::PodShape::* part, bool only_daemons) {
    return [&context, part, only_daemons](const api::Node& node) {
      api::Resources sum;
      for (const api::PodPtr& pod : context.cluster.pods_on(node.meta.name)) {
        if (!pod->terminal() && (!only_daemons || pod->daemon())) sum += (*pod->shape).*part;
      }
      return sum;
    };
  };
  const auto overhead = [](const api::Node& node) {
    api::Resources kept_back = node.capacity;
    return kept_back -= node.allocatable;
  };
  const auto age = [&context, nodes](std::size_t row, const GaugeTable::Set& set) {
    const api::Node& node = *(*nodes)[row];
    set(node_labels(context, node), seconds(context.loop.now() - node.meta.created_at));
  };
  return {table(node_allocatable, &api::Node::allocatable),
          table(node_overhead, overhead),
          table(node_requests, total(&api::PodShape::requests, false)),
          table(node_limits, total(&api::PodShape::limits, false)),
          table(node_daemon_requests, total(&api::PodShape::requests, true)),
          table(node_daemon_limits, total(&api::PodShape::limits, true)),
          {node_age, nodes->size(), age}};
}

std::vector<GaugeTable> instance_type_gauges(const Context& context) {
  const auto types = std::make_shared<const std::vector<Listing>>(listings(context));
  const auto of_types = [&](const Metric& gauge, double (*measure)(const api::InstanceType&)) {
    return GaugeTable{gauge, types->size(),
                      [types, measure](std::size_t row, const GaugeTable::Set& set) {
                        const api::InstanceType& type = (*types)[row].first();
                        set(LabelText().add("instance_type", type.name), measure(type));
                      }};
  };
  const auto of_offerings = [&](const Metric& gauge, double (*measure)(const api::Offering&)) {
    return GaugeTable{gauge, types->size(),
                      [types, measure](std::size_t row, const GaugeTable::Set& set) {
                        const Listing& listing = (*types)[row];
                        for (const auto& [market, offering] : listing.offerings()) {
                          set(LabelText()
                                  .add("capacity_type", market.first)
                                  .add("instance_type", listing.first().name)
                                  .add("zone", market.second),
                              measure(*offering));
                        }
                      }};
  };
  const auto cores = [](const api::InstanceType& type) {
    return in_metric_units(api::resource::cpu, type.capacity.get(api::resource::cpu));
  };
  const auto memory = [](const api::InstanceType& type) {
    const auto mib =
        parse_integer(api::value_of(*type.labels, "karpenter.k8s.aws/instance-memory"));
    return static_cast<double>(mib ? *mib << 20 : type.capacity.get(api::resource::memory));
  };
  const auto available = [](const api::Offering& each) { return each.available ? 1.0 : 0.0; };
  const auto price = [](const api::Offering& each) { return api::dollars(each.price_micros); };
  return {of_types(type_cores, cores), of_types(type_memory, memory),
          of_offerings(offering_available, available), of_offerings(offering_price, price)};
}

}  // namespace tenon::control
