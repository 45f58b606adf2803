#include "engine/model/admission.hpp"

#include <algorithm>

#include "api/keys.hpp"
#include "engine/model/menu.hpp"

namespace tenon::engine {
namespace {

// Relaxing tries rules in combination, so the work for one pod must have a ceiling.
constexpr std::size_t max_rules = 200;

// EKS Auto Mode's storage only attaches to the nodes that Auto Mode launches.
constexpr std::string_view auto_mode_driver = "ebs.csi.eks.amazonaws.com";
constexpr std::string_view auto_mode_zone_key = "topology.ebs.csi.eks.amazonaws.com/zone";

template <class Map, class Key>
const typename Map::mapped_type::element_type* find(const Map& map, const Key& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : found->second.get();
}

std::size_t count_rules(const api::PodShape& shape) {
  const auto size = [](const api::NodeTerm& term) {
    return std::max<std::size_t>(1, term.labels.expressions.size());
  };
  std::size_t count = shape.node_selector.size() + shape.spread.size();
  for (const api::NodeTerm& term : shape.node_affinity.required) count += size(term);
  for (const auto& preference : shape.node_affinity.preferred) count += size(preference.term);
  for (const auto* affinity : {&shape.pod_affinity, &shape.pod_anti_affinity}) {
    count += affinity->required.size() + affinity->preferred.size();
  }
  return count;
}

bool shuns_pools(const api::NodeTerm& term) {
  return std::ranges::any_of(term.labels.expressions, [](const api::Expression& each) {
    return each.key == api::label::node_pool && each.op == api::Operator::does_not_exist;
  });
}

// A local volume's data stays behind with its node, so the node's name must not bind the pod.
std::vector<api::NodeTerm> without_hostnames(std::vector<api::NodeTerm> terms) {
  for (api::NodeTerm& term : terms) {
    std::erase_if(term.labels.expressions,
                  [](const api::Expression& each) { return each.key == api::label::hostname; });
    if (term.labels.expressions.empty()) return {};
  }
  return terms;
}

Result<VolumeNeed> bound_need(const api::PersistentVolumeClaim& claim, const Storage& storage) {
  const auto* const volume = find(storage.volumes, claim.volume_name);
  if (volume == nullptr || volume->meta.deleting()) {
    return fail(ErrorKind::invalid, "its PersistentVolume {} {}", claim.volume_name,
                volume == nullptr ? "does not exist" : "is being deleted");
  }
  if (!claim.bind_completed) {
    return fail(ErrorKind::invalid, "it is not yet bound to PersistentVolume {}",
                claim.volume_name);
  }
  return VolumeNeed{
      .driver = volume->driver,
      .terms = volume->local ? without_hostnames(volume->node_terms) : volume->node_terms};
}

Result<VolumeNeed> unbound_need(const api::PersistentVolumeClaim& claim, const Storage& storage) {
  const std::string name = claim.storage_class.value_or("");
  if (name.empty()) return fail(ErrorKind::invalid, "it is unbound and has no StorageClass");
  const auto* const storage_class = find(storage.classes, name);
  if (storage_class == nullptr) {
    return fail(ErrorKind::invalid, "its StorageClass {} does not exist", name);
  }
  if (!storage_class->waits_for_consumer) {
    return fail(ErrorKind::invalid,
                "it is unbound, and StorageClass {} has volumeBindingMode Immediate, so its volume "
                "must come first",
                name);
  }
  for (const api::NodeTerm& term : storage_class->allowed_topologies) {
    if (std::ranges::contains(term.labels.expressions, auto_mode_zone_key, &api::Expression::key)) {
      return fail(ErrorKind::invalid,
                  "StorageClass {} uses {}, which only EKS Auto Mode nodes have", name,
                  auto_mode_zone_key);
    }
  }
  return VolumeNeed{.driver = storage_class->driver, .terms = storage_class->allowed_topologies};
}

Result<VolumeNeed> need_of(const api::ObjectKey& key, const Storage& storage) {
  const auto* const claim = find(storage.claims, key);
  if (claim == nullptr) return fail(ErrorKind::invalid, "it does not exist");
  if (claim->meta.deleting()) return fail(ErrorKind::invalid, "it is being deleted");
  if (claim->lost) return fail(ErrorKind::invalid, "it has lost its volume");
  auto need =
      claim->volume_name.empty() ? unbound_need(*claim, storage) : bound_need(*claim, storage);
  if (need && need->driver == auto_mode_driver) {
    return fail(ErrorKind::invalid, "its driver {} serves only EKS Auto Mode nodes", need->driver);
  }
  return need;
}

}  // namespace

std::optional<Refusal> refusal_of(const api::PodShape& shape, bool pending) {
  if (shape.uses_resource_claims) {
    return Refusal{"it has resourceClaims, and dynamic resource allocation is not supported"};
  }
  if (const std::size_t count = count_rules(shape); count > max_rules) {
    return Refusal{fmt::format("it has {} selector, affinity and spread rules; the limit is {}",
                               count, max_rules)};
  }
  if (!pending) return std::nullopt;

  const auto& terms = shape.node_affinity.required;
  if (!terms.empty() && std::ranges::all_of(terms, shuns_pools)) {
    return Refusal{fmt::format("it asks for a node without {}", api::label::node_pool), true};
  }
  for (const api::Expression& expression : expressions_of(shape.node_selector)) {
    if (const auto problem = api::requirement_problem(expression)) {
      return Refusal{fmt::format("no new node can meet its nodeSelector: {}", *problem)};
    }
  }
  for (const api::NodeTerm& term : terms) {
    if (!term.fields.expressions.empty()) {
      return Refusal{"its node affinity uses matchFields, which can only name existing nodes"};
    }
    for (const api::Expression& expression : term.labels.expressions) {
      if (const auto problem = api::requirement_problem(expression)) {
        return Refusal{fmt::format("no new node can meet its node affinity: {}", *problem)};
      }
    }
  }
  return std::nullopt;
}

Result<std::vector<VolumeNeed>> volume_needs(const api::PodShape& shape, const Storage& storage) {
  std::vector<VolumeNeed> needs;
  for (const std::string& name : Names(shape.volume_claims.begin(), shape.volume_claims.end())) {
    auto need = need_of({shape.ns, name}, storage);
    if (!need)
      return fail(fmt::format("PersistentVolumeClaim {} cannot be used", name), need.error());
    need->claim = name;
    needs.push_back(std::move(*need));
  }
  return needs;
}

std::string_view driver_of(const api::ObjectKey& claim_key, const Storage& storage) {
  const auto* const claim = find(storage.claims, claim_key);
  if (claim == nullptr) return {};
  if (const auto* const volume = find(storage.volumes, claim->volume_name)) return volume->driver;
  const auto* const storage_class = find(storage.classes, claim->storage_class.value_or(""));
  return storage_class == nullptr ? std::string_view() : storage_class->driver;
}

}  // namespace tenon::engine
