#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/price_list.hpp"
#include "cli/manifests.hpp"
#include "cli/plan/notes.hpp"
#include "engine/plan.hpp"

namespace tenon::cli {

struct ScenarioOptions {
  std::string region = "us-east-1";
  std::vector<std::string> zones;  // Where every class has subnets. If empty, the files tell.
  std::string default_namespace = "default";
  std::optional<api::PriceList> prices;  // In place of the built-in ones.
  engine::Policy policy;
  std::vector<api::SpreadConstraint> default_spread;
};

// The cluster that the files describe, as the controller would see it just after they are applied.
struct Scenario {
  // A node that a static pool lacks.
  struct StaticNode {
    engine::NodeIndex index = 0;
    engine::Pool pool;
    engine::NewNode node;
  };

  engine::Snapshot snapshot;
  std::vector<std::string> owners;             // Of each waiting pod: `Deployment/default/web`.
  std::map<std::string, std::size_t> skipped;  // Objects that have no bearing, by kind.
  Notes notes;
  std::vector<StaticNode> static_nodes;
};

[[nodiscard]] Result<Scenario> make_scenario(const Manifests& manifests,
                                             const ScenarioOptions& options);

}  // namespace tenon::cli
