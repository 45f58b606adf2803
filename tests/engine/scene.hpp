#pragma once

#include <string>
#include <vector>

#include "tests/engine/verify/world.hpp"

// More ways to build a small world, and to read a plan for it.
namespace tenon::engine::small {

struct Type {
  std::string name;  // Its family is the part before the dot.
  int cpus = 0;      // With 2 GiB for each.
  double on_demand = 0;
  double spot = 0;  // Not sold as Spot if 0.
  int gpus = 0;
  int reserved_in_a = 0;
  bool available = true;
};

class Scene : public World {
 public:
  // Replaces the catalogue of the pool that was added last. `zones` has one letter for each.
  void stock(std::vector<Type> types, std::string_view zones = "abc");

  // Plans, and fails the test if the verifier objects or the bound is above the cost.
  Plan plan(const SearchControl& control = {}) const;
  // Sorted entries such as `main/small: 2 web`, `main/spot:large@a: 1 db 1 web`, `n1: 1 web` and
  // `left: 1 web`. A zone is shown if the claim allows no other.
  [[nodiscard]] std::string outcome() const;
  // Turns a plan's new nodes into nodes on their way, as the next round sees them.
  void launch(const Plan& plan);
};

// One line of requirements or of a node term, in YAML.
[[nodiscard]] std::string is(std::string_view key, std::string_view op,
                             std::string_view values = "");
// A node affinity with these terms, each a list of such lines.
[[nodiscard]] std::string any_of(const std::vector<std::string>& terms);

// The claim's `In` list for a key, with spaces between the values.
[[nodiscard]] std::string allowed(const NewNode& node, std::string_view key);

}  // namespace tenon::engine::small
