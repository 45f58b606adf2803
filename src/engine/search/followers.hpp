#pragma once

#include <map>
#include <vector>

#include "engine/search/fleet.hpp"

namespace tenon::engine {

// Looks ahead from a pod to the waiting pods whose required affinity or spread counts it.
class Followers {
 public:
  explicit Followers(const Fleet& fleet);

  // How many of their classes the item's domains would shut out: it is where they cannot follow,
  // or it takes up the skew of the only domain that they have.
  [[nodiscard]] int hindered_by(const Item& item);

 private:
  struct Reach {
    std::vector<ClassId> owners;  // Those not yet counted below.
    int classes = 0;
    std::map<DomainId, int> can_launch;
    std::map<DomainId, int> can_only_launch;
  };

  void survey(GroupId group, Reach& reach);

  Model& model_;
  std::map<GroupId, Reach> by_group_;
};

}  // namespace tenon::engine
