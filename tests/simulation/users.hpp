#pragma once

#include <string>
#include <vector>

#include "tests/simulation/referee.hpp"

namespace tenon::simulation {

// The people who own the cluster: they write a class, pools and workloads, and keep changing them.
class Users {
 public:
  Users(Stage& stage, Referee& referee);

  // One edit, rollout or deletion.
  void act();
  // Removes what would rightly keep the fleet from coming to rest, such as expiry.
  void go_home();

 private:
  struct App {
    std::string name;
    int most_replicas = 0;
    bool pinned = false;
  };

  void add_pool(const std::string& name);
  void edit_pool(const std::string& name, std::string_view spec);
  void add_app();
  void delete_node();
  void replace_pool();
  [[nodiscard]] std::string budgets(bool may_be_zero);

  Stage& stage_;
  Referee& referee_;
  std::vector<std::string> pools_{"main"};  // The first takes any pod, and has no limit.
  std::vector<App> apps_;
};

}  // namespace tenon::simulation
