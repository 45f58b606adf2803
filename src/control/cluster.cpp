#include "control/cluster.hpp"

#include <algorithm>
#include <ranges>

namespace tenon::control {
namespace {

template <class T, class Index>
void index_by_provider_id(kube::Informer<T>& informer, Index& index) {
  informer.on_change([&index](const auto& before, const auto& after) {
    if (before && !before->provider_id.empty()) {
      const auto entry = index.find(before->provider_id);
      std::erase(entry->second, before);
      if (entry->second.empty()) index.erase(entry);
    }
    if (after && !after->provider_id.empty()) index[after->provider_id].push_back(after);
  });
}

template <class Index>
Index::mapped_type find_in(const Index& index, std::string_view key) {
  const auto found = index.find(key);
  return found == index.end() ? typename Index::mapped_type() : found->second;
}

template <class Ptr>
Ptr only_one(const std::vector<Ptr>& found) {
  return found.size() == 1 ? found.front() : nullptr;
}

api::NodeClaim read_lean_claim(Field object) {
  api::NodeClaim claim = api::read_node_claim(object);
  if (claim.is(api::condition::launched) && !claim.provider_id.empty())
    claim.spec.requirements = std::vector<api::Expression>();
  return claim;
}

}  // namespace

Cluster::Cluster(kube::Client& client, SpentTypes spent_types)
    : pods(client, [this](Field object) { return api::salvage_pod(object, shapes_); }),
      nodes(client, api::read_node),
      claims(client, spent_types == SpentTypes::keep ? api::read_node_claim : read_lean_claim),
      pools(client, api::read_node_pool),
      daemon_sets(client, api::read_daemon_set),
      pod_budgets(client, api::read_pod_disruption_budget),
      namespaces(client, api::read_namespace),
      volume_claims(client, api::read_volume_claim),
      volumes(client, api::read_volume),
      storage_classes(client, api::read_storage_class),
      csi_nodes(client, api::read_csi_node),
      attachments(client, api::read_volume_attachment),
      overlays(client, api::read_node_overlay),
      buffers(client, api::read_capacity_buffer),
      mirrors_{&pools,       &claims,          &nodes,      &pods,
               &daemon_sets, &pod_budgets,     &namespaces, &volume_claims,
               &volumes,     &storage_classes, &csi_nodes,  &attachments} {
  index_by_provider_id(claims, claims_by_provider_id_);
  index_by_provider_id(nodes, nodes_by_provider_id_);
  pods.on_change([this](const api::PodPtr& before, const api::PodPtr& after) {
    if (before) {
      const auto entry = pods_by_node_.find(before->node_name);
      entry->second.erase(before->meta.uid);
      if (entry->second.empty()) pods_by_node_.erase(entry);
    }
    if (after) pods_by_node_[after->node_name].emplace(after->meta.uid, after);
  });
}

void Cluster::start(const Gates& gates) {
  if (gates.node_overlay) gated_mirrors_.push_back(&overlays);
  if (gates.capacity_buffer) gated_mirrors_.push_back(&buffers);
  for (kube::Mirror* const mirror : mirrors_) mirror->start();
  for (kube::Mirror* const mirror : gated_mirrors_) mirror->start();
}

std::optional<Error> Cluster::problem() const {
  for (const kube::Mirror* const mirror : mirrors_) {
    if (auto found = mirror->problem()) return found;
  }
  for (const kube::Mirror* const mirror : gated_mirrors_) {
    if (auto found = mirror->problem(); found && found->kind != ErrorKind::not_found) return found;
  }
  return std::nullopt;
}

std::vector<api::ClaimPtr> Cluster::claims_of(std::string_view provider_id) const {
  return find_in(claims_by_provider_id_, provider_id);
}

std::vector<NodePtr> Cluster::nodes_of(std::string_view provider_id) const {
  return find_in(nodes_by_provider_id_, provider_id);
}

api::ClaimPtr Cluster::claim_of(const api::Node& node) const {
  return only_one(claims_of(node.provider_id));
}

NodePtr Cluster::node_of(const api::NodeClaim& claim) const {
  return only_one(nodes_of(claim.provider_id));
}

std::vector<api::PodPtr> Cluster::pods_on(std::string_view node_name) const {
  const auto found = pods_by_node_.find(node_name);
  if (found == pods_by_node_.end()) return {};
  return std::views::values(found->second) | std::ranges::to<std::vector>();
}

}  // namespace tenon::control
