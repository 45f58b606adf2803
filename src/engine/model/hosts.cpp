#include "engine/model/hosts.hpp"

#include <algorithm>
#include <ranges>
#include <set>

#include "api/keys.hpp"
#include "engine/model/menu.hpp"

namespace tenon::engine {
namespace {

void charge_volumes(Host& host, const Snapshot& snapshot, const Classes& classes) {
  std::set<api::ObjectKey> attached;
  for (const api::PodPtr& pod : host.node->pods) {
    for (const std::string& name : pod->shape->volume_claims)
      attached.insert({pod->shape->ns, name});
  }
  for (const api::ObjectKey& claim : attached) {
    const auto dimension = classes.dimensions.of_driver(driver_of(claim, snapshot.storage));
    if (dimension && host.room[*dimension] > 0) --host.room[*dimension];
    const auto shared = classes.shared_volumes.find(claim);
    if (shared != classes.shared_volumes.end()) host.volumes.insert(shared->second.id);
  }
}

void hold_back_daemons(Host& host, const Snapshot& snapshot, const Dimensions& dimensions) {
  Amounts expected(dimensions.size());
  Amounts absent(dimensions.size());
  std::vector<const api::Pod*> arrived;
  for (const api::PodPtr& pod : host.node->pods) {
    if (pod->daemon()) arrived.push_back(pod.get());
  }
  for (const Daemon& daemon : snapshot.daemons) {
    const api::PodShape& shape = *daemon.shape;
    if (shape.uses_resource_claims || untolerated(shape, host.node->taints) != nullptr ||
        !host.is_selected_by(shape)) {
      continue;
    }
    const Amounts request = dimensions.request(shape.requests);
    const auto is_its_pod = [&](const api::Pod* pod) {
      return pod->meta.ns == daemon.key.ns && pod->meta.owner("DaemonSet")->name == daemon.key.name;
    };
    add_capped(expected, request, 1);
    if (std::ranges::none_of(arrived, is_its_pod)) add_capped(absent, request, 1);
    if (!shape.host_ports.empty()) host.daemons.push_back(&daemon);
  }
  // Room for all to grow to their DaemonSets' present size, and in any case for those yet to come.
  for (const api::Pod* pod : arrived) add(expected, dimensions.request(pod->shape->requests), -1);
  raise_to(expected, absent);
  add(host.room, expected, -1);
}

}  // namespace

std::optional<std::string_view> Host::label(std::string_view key) const {
  const auto value = node->labels ? api::lookup(*node->labels, key) : std::nullopt;
  return !value && key == api::label::hostname ? node->name : value;
}

bool Host::meets(const api::NodeTerm& term) const {
  const auto& [labels, fields] = term;
  if (labels.expressions.empty() && fields.expressions.empty()) return false;
  return std::ranges::all_of(labels.expressions,
                             [&](auto& each) { return each.allows(label(each.key)); }) &&
         std::ranges::all_of(fields.expressions,
                             [&](auto& each) { return each.allows(node->name); });
}

bool Host::meets_any(std::span<const api::NodeTerm> terms) const {
  return terms.empty() || std::ranges::any_of(terms, [&](auto& term) { return meets(term); });
}

bool Host::is_selected_by(const api::PodShape& shape) const {
  return std::ranges::all_of(shape.node_selector,
                             [&](auto& each) { return label(each.first) == each.second; }) &&
         meets_any(shape.node_affinity.required);
}

std::vector<Host> survey_hosts(const Snapshot& snapshot, const Classes& classes) {
  const Dimensions& dimensions = classes.dimensions;
  Amounts smallest(dimensions.size(), api::max_amount);
  for (const PodClass& each : classes.all) lower_to(smallest, each.request);

  std::vector<NodeIndex> order =
      std::views::iota(NodeIndex{0}, snapshot.nodes.size()) | std::ranges::to<std::vector>();
  std::ranges::sort(order, {}, [&](NodeIndex index) {
    return std::pair(!snapshot.nodes[index].initialized,
                     std::string_view(snapshot.nodes[index].name));
  });

  std::vector<Host> hosts;
  hosts.reserve(order.size());
  for (const NodeIndex index : order) {
    const ExistingNode& node = snapshot.nodes[index];
    Host& host = hosts.emplace_back(index, &node);
    host.room = dimensions.room(node.allocatable, node.attach_limits);
    if (node.deleting) continue;
    api::Resources used;
    for (const api::PodPtr& pod : node.pods) used += pod->shape->requests;
    add(host.room, dimensions.request(used), -1);
    // A node that is overcommitted in any resource takes no pods at all.
    if (!used.fits_in(node.allocatable) || !fits(smallest, host.room)) continue;

    if (dimensions.counts_volumes()) charge_volumes(host, snapshot, classes);
    hold_back_daemons(host, snapshot, dimensions);
    host.takes_pods = fits(smallest, host.room);
  }
  return hosts;
}

}  // namespace tenon::engine
