#include <algorithm>
#include <set>

#include "api/keys.hpp"
#include "engine/verify/rules.hpp"

namespace tenon::engine::verifier {
namespace {

using Problem = std::optional<std::string>;

template <class Map, class Key>
auto find_object(const Map& objects, const Key& key) {
  const auto found = objects.find(key);
  return found == objects.end() ? nullptr : found->second.get();
}

struct Volume {
  std::string driver;
  std::vector<api::NodeTerm> terms;
};

// Gives nothing for a claim that kube-scheduler would wait for, whatever the node.
std::optional<Volume> volume_of(const Storage& storage, const api::ObjectKey& key) {
  const auto* const claim = find_object(storage.claims, key);
  if (claim == nullptr) return std::nullopt;
  if (claim->volume_name.empty()) {
    const auto* const kind = find_object(storage.classes, claim->storage_class.value_or(""));
    if (kind == nullptr || !kind->waits_for_consumer) return std::nullopt;
    return Volume{kind->driver, kind->allowed_topologies};
  }
  const auto* const stored = find_object(storage.volumes, claim->volume_name);
  if (stored == nullptr) return std::nullopt;
  Volume volume{stored->driver, stored->node_terms};
  if (!stored->local) return volume;
  // A local volume is made again where its pod goes, so its host does not bind the pod.
  for (api::NodeTerm& term : volume.terms) {
    std::erase_if(term.labels.expressions,
                  [](const api::Expression& each) { return each.key == api::label::hostname; });
    if (term.labels.expressions.empty()) return Volume{stored->driver};
  }
  return volume;
}

Problem pod_problem(const Storage& storage, const Site& site, const api::PodShape& pod) {
  if (const api::Taint* const taint = site.repels(pod.tolerations)) {
    return fmt::format("does not tolerate {}", describe(*taint));
  }
  const bool selects = !pod.node_selector.empty() || !pod.node_affinity.required.empty();
  if (selects && site.where(pod) != site.launches) return "may not match the node's labels";
  for (const std::string& claim : pod.volume_claims) {
    const auto volume = volume_of(storage, api::ObjectKey{pod.ns, claim});
    if (!volume || site.where(volume->terms) != site.launches) {
      return fmt::format("may not reach the volume of claim {}", claim);
    }
  }
  return std::nullopt;
}

// Only drivers to which the plan adds a volume are looked at.
Problem attach_problem(const Storage& storage, const Site& site) {
  const auto has_claims = [](const api::Pod* pod) { return !pod->shape->volume_claims.empty(); };
  if (std::ranges::none_of(site.placed, has_claims)) return std::nullopt;
  std::map<std::string, std::set<api::ObjectKey>> attached;
  std::set<std::string> added;
  const auto attach = [&](const api::PodShape& pod) {
    for (const std::string& claim : pod.volume_claims) {
      const auto volume = volume_of(storage, {pod.ns, claim});
      if (volume && attached[volume->driver].insert({pod.ns, claim}).second) {
        added.insert(volume->driver);
      }
    }
  };
  for (const api::PodPtr& pod : site.bound) attach(*pod->shape);
  added.clear();
  for (const api::Pod* const pod : site.placed) attach(*pod->shape);

  for (const std::string& driver : added) {
    const auto exceeds = [&](const api::Resources& limits) {
      return limits.contains(driver) &&
             std::cmp_greater(attached[driver].size(), limits.get(driver));
    };
    const auto exceeds_type = [&](std::size_t type) {
      return exceeds(site.menu->catalog().types[type].attach_limits);
    };
    if (site.existing ? exceeds(site.existing->attach_limits)
                      : std::ranges::any_of(site.menu->types(site.launches), exceeds_type)) {
      return fmt::format("too many volumes of {}", driver);
    }
  }
  return std::nullopt;
}

// Launches that get the same daemons, and what runs there besides the plan's pods.
struct Outcome {
  Launches launches;
  std::vector<const api::PodShape*> others;
};

std::vector<Outcome> outcomes_of(const Snapshot& snapshot, const Site& site) {
  std::vector<Outcome> outcomes{{site.launches}};
  std::set<api::ObjectKey> arrived;
  for (const api::PodPtr& pod : site.bound) {
    outcomes.front().others.push_back(pod->shape.get());
    if (pod->daemon()) arrived.insert({pod->meta.ns, pod->meta.owner("DaemonSet")->name});
  }
  for (const auto& [key, daemon] : snapshot.daemons) {
    if (daemon->uses_resource_claims || arrived.contains(key)) continue;
    if (site.repels(daemon->tolerations) != nullptr) continue;
    const Launches lands = site.where(*daemon);
    for (std::size_t i = outcomes.size(); i-- > 0;) {
      if (!outcomes[i].launches.intersects(lands)) continue;
      if (!outcomes[i].launches.is_subset_of(lands)) {
        outcomes.push_back({outcomes[i].launches - lands, outcomes[i].others});
        outcomes[i].launches &= lands;
      }
      outcomes[i].others.push_back(daemon.get());
    }
  }
  return outcomes;
}

Problem port_problem(const Site& site, const Outcome& outcome) {
  std::vector<api::HostPort> taken;
  for (const api::PodShape* const other : outcome.others) taken.append_range(other->host_ports);
  for (const api::Pod* const pod : site.placed) {
    for (const api::HostPort& port : pod->shape->host_ports) {
      if (std::ranges::any_of(taken, [&](const auto& each) { return port.clashes_with(each); })) {
        return fmt::format("host port {} of pod {} is taken", port.port, pod->meta.key().text());
      }
    }
    taken.append_range(pod->shape->host_ports);
  }
  return std::nullopt;
}

// Like kube-scheduler, this looks only at what the new pods ask for.
Problem room_problem(const Site& site, const Outcome& outcome, const api::Resources& asked) {
  api::Resources total = asked;
  for (const api::PodShape* const other : outcome.others) total += other->requests;
  const auto types = site.menu ? site.menu->types(outcome.launches) : std::vector<std::size_t>();
  for (const auto& [name, amount] : asked) {
    if (amount == 0) continue;
    const std::int64_t needed = total.get(name);
    if (site.existing != nullptr) {
      if (needed > site.existing->allocatable.get(name)) return fmt::format("too little {}", name);
      continue;
    }
    const std::vector<std::int64_t>& room = site.menu->allocatable(name);
    for (const std::size_t type : types) {
      if (needed <= room[type]) continue;
      return fmt::format("too little {} on {}", name, site.menu->catalog().types[type].name);
    }
  }
  return std::nullopt;
}

}  // namespace

void check_fit(const Snapshot& snapshot, const Site& site, std::vector<Fault>& faults) {
  if (site.placed.empty()) return;
  const auto note = [&](const Problem& problem) {
    if (problem) faults.push_back(site.fault(*problem));
  };
  if (site.existing != nullptr && site.existing->deleting) note("it is being deleted");

  api::Resources asked;
  const api::PodShape* previous = nullptr;
  for (const api::Pod* const pod : site.placed) {
    asked += pod->shape->requests;
    if (std::exchange(previous, pod->shape.get()) == pod->shape.get()) continue;
    if (const Problem problem = pod_problem(snapshot.storage, site, *pod->shape)) {
      note(fmt::format("pod {} {}", pod->meta.key().text(), *problem));
    }
  }
  note(attach_problem(snapshot.storage, site));
  for (const Outcome& outcome : outcomes_of(snapshot, site)) {
    note(port_problem(site, outcome));
    note(room_problem(site, outcome, asked));
  }
}

}  // namespace tenon::engine::verifier
