#include "engine/model/classes.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include <boost/unordered/unordered_flat_map.hpp>

#include "engine/model/signature.hpp"

namespace tenon::engine {
namespace {

// The pods that share one shape object.
struct Replicas {
  const api::PodShape* shape = nullptr;
  std::optional<Refusal> refusal;
  std::vector<VolumeNeed> volumes;
  OwnedGroups owned;
  std::size_t count = 0;
  std::vector<PodIndex>* destination = nullptr;
};

// Everything later follows this order, so that the order of the snapshot's list changes nothing.
std::vector<PodIndex> oldest_first(const std::vector<WaitingPod>& waiting) {
  std::vector<std::tuple<Time, std::string_view, std::string_view, PodIndex>> keys;
  keys.reserve(waiting.size());
  for (const WaitingPod& each : waiting) {
    const api::Metadata& meta = each.pod->meta;
    keys.emplace_back(meta.created_at, meta.name, meta.ns, keys.size());
  }
  std::ranges::sort(keys);
  return keys | std::views::elements<3> | std::ranges::to<std::vector>();
}

class Classifier {
 public:
  Classifier(const Snapshot& snapshot, Groups& groups) : snapshot_(snapshot), groups_(groups) {}

  Classes run() && {
    const std::vector<PodIndex> order = oldest_first(snapshot_.waiting);
    std::vector<std::size_t> replicas_of;
    replicas_of.reserve(order.size());
    for (const PodIndex pod : order) replicas_of.push_back(admit(*snapshot_.waiting[pod].pod));
    result_.dimensions = Dimensions(snapshot_, requested_, drivers_);
    for (Replicas& each : replicas_) check_supply(each);
    add_rules();
    if (result_.dimensions.counts_volumes()) find_shared_volumes();

    // Reserved, so that `destination` stays valid.
    result_.all.reserve(replicas_.size());
    result_.refused.reserve(
        std::ranges::count_if(replicas_, [](auto& each) { return !!each.refusal; }));
    for (Replicas& each : replicas_) {
      each.destination = each.refusal ? &refused_for(*each.refusal).pods : &class_for(each).pods;
    }
    for (std::size_t at = 0; at < order.size(); ++at) {
      replicas_[replicas_of[at]].destination->push_back(order[at]);
    }
    return std::move(result_);
  }

 private:
  std::size_t admit(const api::Pod& pod) {
    if (!pod.unreadable.empty()) {
      replicas_.push_back({.refusal = Refusal{"its spec cannot be read: " + pod.unreadable}});
      return replicas_.size() - 1;
    }
    const bool pending = pod.node_name.empty();
    const auto [entry, fresh] = by_shape_.try_emplace({pod.shape.get(), pending}, replicas_.size());
    if (fresh) replicas_.push_back(examine(*pod.shape, pending));
    ++replicas_[entry->second].count;
    return entry->second;
  }

  Replicas examine(const api::PodShape& shape, bool pending) {
    Replicas replicas{.shape = &shape, .refusal = refusal_of(shape, pending)};
    if (replicas.refusal) return replicas;
    auto volumes = volume_needs(shape, snapshot_.storage);
    if (!volumes) return {.refusal = Refusal{volumes.error().message}};
    replicas.volumes = std::move(*volumes);
    for (const VolumeNeed& volume : replicas.volumes) drivers_.insert(volume.driver);
    for (const auto& [name, amount] : shape.requests) {
      if (amount > 0) requested_.insert(name);
    }
    return replicas;
  }

  void check_supply(Replicas& replicas) const {
    if (replicas.refusal) return;
    for (const auto& [name, amount] : replicas.shape->requests) {
      if (amount <= 0 || result_.dimensions.of_resource(name)) continue;
      replicas.refusal = {fmt::format("it requests {}={}, and no node or instance type has any",
                                      name, api::format_amount(name, amount))};
      return;
    }
  }

  void add_rules() {
    for (Replicas& each : replicas_) {
      if (!each.refusal) each.owned = groups_.add_waiting(*each.shape);
    }
    std::unordered_set<const api::PodShape*> seen;
    std::map<std::string, const api::PodShape*> shunning;  // In a repeatable order.
    for (const ExistingNode& node : snapshot_.nodes) {
      for (const api::PodPtr& pod : node.pods) {
        const auto& terms = pod->shape->pod_anti_affinity.required;
        if (terms.empty() || !seen.insert(pod->shape.get()).second) continue;
        Signature signature(pod->shape->ns);
        for (const api::PodTerm& term : terms) {
          signature.add(term.topology_key, term.selector, term.namespaces, term.namespace_selector);
        }
        shunning.emplace(signature.take(), pod->shape.get());
      }
    }
    for (const auto& [signature, shape] : shunning) groups_.add_bound(*shape);
  }

  void find_shared_volumes() {
    std::map<api::ObjectKey, std::pair<std::size_t, std::size_t>> uses;  // Dimension, and pods.
    for (const Replicas& each : replicas_) {
      for (const VolumeNeed& volume : each.volumes) {
        const auto dimension = result_.dimensions.of_driver(volume.driver);
        if (!dimension) continue;
        uses.try_emplace({each.shape->ns, volume.claim}, *dimension, 0).first->second.second +=
            each.count;
      }
    }
    for (const ExistingNode& node : snapshot_.nodes) {
      for (const api::PodPtr& pod : node.pods) {
        for (const std::string& claim : pod->shape->volume_claims) {
          const auto found = uses.find({pod->shape->ns, claim});
          if (found != uses.end()) ++found->second.second;
        }
      }
    }
    for (const auto& [claim, use] : uses) {
      const auto id = static_cast<VolumeId>(result_.shared_volumes.size());
      if (use.second > 1) result_.shared_volumes.emplace(claim, SharedVolume{id, use.first});
    }
  }

  LeftOver& refused_for(const Refusal& refusal) {
    const auto [entry, fresh] = by_reason_.try_emplace(refusal.reason, result_.refused.size());
    if (fresh) result_.refused.push_back({.reason = refusal.reason, .silent = refusal.silent});
    return result_.refused[entry->second];
  }

  std::uint32_t needs_for(const api::PodShape& shape, std::vector<VolumeNeed> volumes) {
    std::erase_if(volumes, [](const VolumeNeed& volume) { return volume.terms.empty(); });
    Signature signature(shape.node_selector, shape.node_affinity.required,
                        shape.node_affinity.preferred, shape.tolerations, shape.host_ports);
    for (const VolumeNeed& volume : volumes) signature.add(volume.terms);
    const auto [entry, fresh] = by_needs_.try_emplace(signature.take(), result_.needs.size());
    if (fresh) result_.needs.push_back({&shape, std::move(volumes)});
    return entry->second;
  }

  PodClass& class_for(Replicas& replicas) {
    const api::PodShape& shape = *replicas.shape;
    PodClass made{.shape = &shape,
                  .request = result_.dimensions.request(shape.requests),
                  .owned = std::move(replicas.owned),
                  .member_of = groups_.selecting(shape)};
    Signature signature;
    for (const VolumeNeed& volume : replicas.volumes) {
      const auto shared = result_.shared_volumes.find({shape.ns, volume.claim});
      if (shared != result_.shared_volumes.end()) {
        made.shared_volumes.push_back(shared->second);
        signature.add(true, shared->second.id);
      } else if (const auto dimension = result_.dimensions.of_driver(volume.driver)) {
        ++made.request[*dimension];
      }
    }
    made.needs = needs_for(shape, std::move(replicas.volumes));
    signature.add(false, made.request, made.needs, shape.priority, made.owned.required,
                  made.owned.preferred_terms, made.owned.preferred_spread, made.member_of);
    const auto [entry, fresh] = by_content_.try_emplace(signature.take(), result_.all.size());
    if (fresh) result_.all.push_back(std::move(made));
    return result_.all[entry->second];
  }

  template <class Key>
  using Index = boost::unordered_flat_map<Key, std::uint32_t>;

  const Snapshot& snapshot_;
  Groups& groups_;
  Classes result_;
  std::vector<Replicas> replicas_;
  Names requested_;
  Names drivers_;
  Index<std::pair<const api::PodShape*, bool>> by_shape_;
  Index<std::string> by_reason_;
  Index<std::string> by_needs_;
  Index<std::string> by_content_;
};

}  // namespace

Classes classify(const Snapshot& snapshot, Groups& groups) {
  return Classifier(snapshot, groups).run();
}

}  // namespace tenon::engine
