#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "api/instance_type.hpp"
#include "api/node_pool.hpp"
#include "api/pod.hpp"
#include "api/storage.hpp"

namespace tenon::engine {

// A pod that needs a place: pending, or about to lose its node.
struct WaitingPod {
  api::PodPtr pod;
  // The `ExistingNode::name` that an earlier plan gave it. It keeps that place while it still
  // fits, since a tight packing is not found again by planning afresh.
  std::string planned_node;
};

// A node that runs or is on its way, whoever made it.
struct ExistingNode {
  std::string name;  // Unique. The claim's name for a node that has a claim.
  std::shared_ptr<const api::Labels> labels;  // Without a hostname label, `name` stands in.
  std::vector<api::Taint> taints;             // Without those that go while a node starts.
  api::Resources allocatable;
  api::Resources attach_limits;   // By CSI driver. One that is not listed has no limit.
  std::vector<api::PodPtr> pods;  // Bound and not terminal, less those listed as waiting.
  bool initialized = true;
  bool deleting = false;  // It takes no pods, but those that it has still count in topology.
};

// A pool that may launch nodes now.
struct Pool {
  api::PoolPtr pool;
  std::shared_ptr<const api::Catalog> catalog;
  api::Resources usage;  // The capacity that counts against its limits, with `nodes`.
};

// A pod that a DaemonSet puts on every node that suits it.
struct Daemon {
  api::ObjectKey key;  // The DaemonSet's, which its pods name as their owner.
  std::shared_ptr<const api::PodShape> shape;
};

struct Storage {
  std::map<api::ObjectKey, std::shared_ptr<const api::PersistentVolumeClaim>> claims;
  std::map<std::string, std::shared_ptr<const api::PersistentVolume>> volumes;
  std::map<std::string, std::shared_ptr<const api::StorageClass>> classes;
};

struct Policy {
  bool respect_preferences = true;
  bool strict_min_values = true;
};

// Everything that a decision may depend on. It shares only immutable values with the controller,
// so the engine can work on another thread.
struct Snapshot {
  std::vector<WaitingPod> waiting;
  std::vector<ExistingNode> nodes;
  std::vector<Pool> pools;
  std::vector<Daemon> daemons;
  Storage storage;
  std::map<std::string, api::Labels> namespace_labels;
  Policy policy;
};

}  // namespace tenon::engine
