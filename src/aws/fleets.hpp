#pragma once

#include <vector>

#include "aws/catalogs.hpp"
#include "aws/cluster_info.hpp"
#include "aws/instances.hpp"
#include "aws/launch_plan.hpp"
#include "aws/templates.hpp"

namespace tenon::aws {

// All that decides what is launched for a claim.
struct Order {
  ClassPtr node_class;
  CatalogPtr catalog;  // What `plan` points into.
  LaunchPlan plan;
  std::vector<Stock::Hold> subnets;  // One for each zone of the plan.
  api::Labels labels;
  std::vector<api::Taint> taints;
  api::Labels tags;
  bool efa = false;
  bool enclaves = false;
  bool by_priority = false;
  bool with_context = false;

  // Orders with the same key can share a call.
  [[nodiscard]] std::string key() const;
  [[nodiscard]] std::string_view subnet_in(std::string_view zone) const;
};

// A CreateFleet call that lacks only its token, count and tags.
struct FleetRequest {
  Order order;
  Query query;
  std::vector<TemplateName> templates;
  std::size_t user_data_bytes = 0;  // The most in any template.
};

struct FleetOutcome {
  std::vector<Instance> instances;
  Error error;  // Why there are no more of them.
};

// Turns a claim into a CreateFleet call, and learns from its reply.
class Fleets {
 public:
  Fleets(Context& context, ClusterInfo& cluster, Catalogs& catalogs, Templates& templates)
      : context_(context), cluster_(cluster), catalogs_(catalogs), templates_(templates) {}

  // Sets addresses aside, which `release` gives back.
  [[nodiscard]] Order order(const api::NodeClaim& claim, ClassPtr node_class, CatalogPtr catalog,
                            LaunchPlan plan);
  void release(const Order& order, std::string_view except_subnet = {});

  // Makes the launch templates. An error with `ErrorKind::invalid` is ours and has a reason as its
  // code; any other may be AWS's.
  Task<Result<FleetRequest>> prepare(Order order);
  // EC2 carries out a token's call once, however often it is sent.
  Task<Result<FleetOutcome>> send(FleetRequest request, std::string token, std::size_t count);
  Task<Result<>> dry_run(FleetRequest request);

 private:
  [[nodiscard]] FleetOutcome read_outcome(const FleetRequest& request, Xml reply);
  void learn(const Order& order, Xml error);

  Context& context_;
  ClusterInfo& cluster_;
  Catalogs& catalogs_;
  Templates& templates_;
};

}  // namespace tenon::aws
