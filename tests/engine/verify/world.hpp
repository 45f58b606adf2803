#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/plan.hpp"

// Clusters that are small enough to solve by trying everything.
namespace tenon::engine::small {

// Types `small`, `medium` and `large` have 2, 4 and 8 CPUs, and attach as many volumes. `large` is
// arm64. Zones are `a`, `b` and `c`, where `medium` is not on offer.
[[nodiscard]] api::Catalog catalog();

// Pieces of a pod's spec, in YAML. `key` is `zone` or `host`.
[[nodiscard]] std::string spread(std::string_view key, std::string_view app,
                                 std::string_view more = "");
[[nodiscard]] std::string affinity(std::string_view key, std::string_view app);
[[nodiscard]] std::string anti_affinity(std::string_view key, std::string_view app);

struct Pods {
  std::string app;
  int count = 1;
  std::string requests = "cpu: 500m";
  std::string spec;  // More lines of YAML.
  int host_port = 0;
  std::string claims;  // Each pod gets one, `new` or in the zone that this names.
};

class World {
 public:
  // `claim` and `spec` are more members of a YAML flow map.
  void add_pool(const std::string& name, std::string_view claim = "", std::string_view spec = "");
  ExistingNode& add_node(const std::string& name, std::string_view zone, int cpus);
  void add_daemon(const Pods& pods);
  // They wait, unless `node` names one.
  void add(const Pods& pods, std::string_view node = "");

  // Empty lists leave the choice to EC2.
  [[nodiscard]] NewNode new_node(std::vector<PodIndex> pods, std::vector<std::string> types,
                                 std::vector<std::string> zones, PoolIndex pool = 0) const;
  [[nodiscard]] std::string describe(const Plan& plan) const;

  Snapshot snapshot;

 private:
  api::PodShape read_shape(const Pods& pods);
  std::string add_claim(const std::string& name, const std::string& where);

  api::PodShapes shapes_;
  std::string story_;
  int pods_made_ = 0;
};

// Gives a number below its argument. Zero always chooses the plainest thing.
using Pick = std::function<int(int)>;

struct Mix {
  int most_waiting = 4;
  int most_apps = 3;
  int most_topology_rules = 100;
  // Pod affinity, rules about other apps, limits, and daemons that run in one zone only.
  bool entangled = true;
};

[[nodiscard]] World random_world(const Pick& pick, const Mix& mix);
// Puts pods anywhere, with no regard for their rules.
[[nodiscard]] Plan random_plan(const Pick& pick, const World& world);

}  // namespace tenon::engine::small
