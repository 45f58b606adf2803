#include "cli/plan/pools.hpp"

#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "api/keys.hpp"
#include "api/node.hpp"
#include "aws/offline_catalog.hpp"
#include "legacy/mapping.hpp"

namespace tenon::cli {
namespace {

using legacy::reject_named_field;
using Zones = std::set<std::string>;

api::NodePool read_valid_pool(Field object) {
  api::NodePool pool = api::read_node_pool(object);
  for (const std::string& problem : api::pool_problems(pool)) reject_named_field(object, problem);
  return pool;
}

class Pools {
 public:
  Pools(const Inventory& inventory, const ScenarioOptions& options, Scenario& scenario)
      : inventory_(inventory),
        options_(options),
        scenario_(scenario),
        notes_(scenario.notes),
        offline_({.region = options.region, .zones = options.zones, .prices = options.prices}) {}

  void add_all() {
    for (const auto& [key, definition] : inventory_.of("EC2NodeClass")) read_class(definition);
    for (const auto& [key, definition] : inventory_.of("Node")) {
      nodes_.push_back(read_object(definition, api::read_node));
    }
    for (const auto& [key, definition] : inventory_.of("NodePool")) {
      api::NodePool pool = read_object(definition, read_valid_pool);
      for (const api::Warning& warning : pool.misspellings) {
        notes_.add(fmt::format("{}: {}.", definition.title(), warning.message));
      }
      if (!pool.meta.deleting()) add(std::move(pool));
    }
    if (inventory_.of("NodePool").empty()) add(assumed_pool());

    if (!options_.prices) {
      notes_.add(fmt::format("Prices are based on AWS's list for us-east-1 of {}.",
                             aws::built_in_prices_date()));
    }
    for (std::string& name : offline_.unknown_types()) {
      notes_.add("The price file lists unknown instance types, which are left out: {}.",
                 std::move(name));
    }
  }

 private:
  // Files often hold placeholders for images and keys, which change no plan.
  void read_class(const Definition& definition) {
    classes_[definition.key.name] = read_object(definition, [&](Field object) {
      aws::NodeClass node_class = aws::read_node_class(object);
      for (const Error& problem : aws::class_problems(node_class.spec)) {
        if (problem.code == "KubeletValidationFailed") reject_named_field(object, problem.message);
        notes_.add(
            fmt::format("{} would not become ready: {}.", definition.title(), problem.message));
      }
      return node_class;
    });
  }

  // What runs any image, is never reclaimed, and keeps its speed under load.
  api::NodePool assumed_pool() {
    api::NodePool pool{.meta = {.name = "default"}};
    api::ClaimSpec& spec = pool.template_spec;
    spec.node_class = {"karpenter.k8s.aws", "EC2NodeClass", "default"};
    if (classes_.size() == 1) spec.node_class.name = classes_.begin()->first;
    classes_.try_emplace(spec.node_class.name);

    const auto require = [&](std::string_view key, api::Operator op,
                             std::vector<std::string> values) {
      spec.requirements.push_back({std::string(key), op, std::move(values)});
    };
    require(api::label::capacity_type, api::Operator::in, {"on-demand"});
    require(api::label::arch, api::Operator::in, {"amd64"});
    if (!options_.prices) {
      require("karpenter.k8s.aws/instance-category", api::Operator::in, {"c", "m", "r", "g", "p"});
      require("karpenter.k8s.aws/instance-generation", api::Operator::gt, {"2"});
    }
    notes_.add(fmt::format("No NodePool was given, so one is assumed: On-Demand, amd64, {}.",
                           options_.prices ? "any type in the price file"
                                           : "categories c, m, r, g and p from generation 3"));
    return pool;
  }

  [[nodiscard]] bool in_region(std::string_view zone) const {
    return zone.starts_with(options_.region);
  }

  // Only AWS knows where a class has subnets. Zones that the files name are the best guess.
  Zones likely_zones(const api::NodePool& pool) {
    api::Requirements requirements(pool.template_spec.requirements);
    requirements.add(pool.template_labels);
    Zones zones;
    if (const auto* const named = requirements.find(api::label::zone); named && named->finite()) {
      for (const std::string& zone : named->values()) {
        if (in_region(zone)) {
          zones.insert(zone);
        } else {
          notes_.add("Zones outside the region are left out, and --region chooses another: {}.",
                     zone);
        }
      }
    }
    if (!zones.empty()) return zones;

    for (const char letter : {'a', 'b', 'c'}) zones.insert(options_.region + letter);
    for (const api::Node& node : nodes_) {
      const std::string_view zone = api::value_of(node.meta.labels, api::label::zone);
      if (in_region(zone)) zones.emplace(zone);
    }
    notes_.add(
        fmt::format("Subnets are assumed in {}; --zones names others.", fmt::join(zones, ", ")));
    return zones;
  }

  std::shared_ptr<const api::Catalog> catalog_for(const api::NodePool& pool) {
    const api::NodeClassRef& ref = pool.template_spec.node_class;
    const bool given = aws::is_ec2_class(ref) && classes_.contains(ref.name);
    if (!given) {
      notes_.add("A default AL2023 class stands in for {}.", ref.kind + '/' + ref.name);
    }
    aws::NodeClass node_class = given ? classes_.at(ref.name) : aws::NodeClass();
    Zones zones;
    if (options_.zones.empty() && node_class.status.subnets.empty()) zones = likely_zones(pool);
    for (const std::string& zone : zones) node_class.status.subnets.push_back({.zone = zone});

    auto& catalog = catalogs_[{node_class.meta.name, zones}];
    if (!catalog)
      catalog = std::make_shared<api::Catalog>(offline_.for_class(std::move(node_class)));
    return catalog;
  }

  void add(api::NodePool pool) {
    api::Resources usage;
    for (const api::Node& node : nodes_) {
      if (node.meta.deleting()) continue;
      if (api::lookup(node.meta.labels, api::label::node_pool) != pool.meta.name) continue;
      usage += node.capacity.empty() ? node.allocatable : node.capacity;
      usage.add(api::resource::nodes, 1);
    }
    auto catalog = catalog_for(pool);
    scenario_.snapshot.pools.push_back(
        {std::make_shared<api::NodePool>(std::move(pool)), std::move(catalog), std::move(usage)});
  }

  const Inventory& inventory_;
  const ScenarioOptions& options_;
  Scenario& scenario_;
  Notes& notes_;
  aws::OfflineCatalog offline_;
  std::vector<api::Node> nodes_;
  std::map<std::string, aws::NodeClass> classes_;
  std::map<std::pair<std::string, Zones>, std::shared_ptr<const api::Catalog>> catalogs_;
};

}  // namespace

void add_pools(const Inventory& inventory, const ScenarioOptions& options, Scenario& scenario) {
  Pools(inventory, options, scenario).add_all();
}

}  // namespace tenon::cli
