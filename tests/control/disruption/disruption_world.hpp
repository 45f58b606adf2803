#pragma once

#include <string>
#include <vector>

#include "tests/support/world.hpp"

namespace tenon::testing {

// A model cluster whose fleet is built by hand before disruption is switched on.
class DisruptionWorld : public World {
 public:
  using Names = std::vector<std::string>;

  DisruptionWorld();

  // A pool that removes nothing until `allow`. `claim` is YAML for its template's spec.
  void add_frozen_pool(const std::string& name, std::string_view claim = "{}");
  // Launches nodes of just this type for the workload, and then puts `offer` on sale again.
  void deploy_on(const std::string& type, const std::string& name, int replicas,
                 std::string_view cpu, std::string_view memory = "1Gi",
                 std::string_view pod = "{}");
  // `disruption` is more members of the pool's `spec.disruption`.
  void allow(const std::string& pool = "default", std::string_view disruption = "");
  void edit_pool(const std::string& pool, std::string_view patch);
  void annotate(const api::Pod& pod, std::string_view do_not_disrupt);

  // Waits until no node has come or gone for a quarter of an hour.
  [[nodiscard]] bool comes_to_rest(Duration limit = 2h);
  [[nodiscard]] double bill();
  // `Reason: message` of each claim's condition of this type, one to a line.
  [[nodiscard]] std::string conditions(std::string_view type) const;
  // Nodes that have a taint with this key.
  [[nodiscard]] int tainted(std::string_view key) const;

  std::vector<ModelType> offer{
      {"small", 2, 8, 0.10}, {"medium", 4, 16, 0.19}, {"large", 8, 32, 0.37}};
  // By pool: the most nodes that were tainted or draining at once.
  std::map<std::string, int> most_disrupted;

 private:
  Instant changed_at_;
};

}  // namespace tenon::testing
