#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/live/source.hpp"
#include "cli/live/stored_cloud.hpp"
#include "control/preview/preview.hpp"
#include "kube/fence.hpp"

namespace tenon::cli {

// One node as people know it.
struct NodeFacts {
  std::string name;   // The Node's; the claim's until there is a Node.
  std::string claim;  // Empty for a node that is not ours.
  std::string pool;
  std::string instance_type;
  std::string zone;
  std::string capacity_type;
  std::optional<api::PriceMicros> price_micros;  // Known only for nodes of ours.
  bool estimated = false;
  api::Resources allocatable;
  api::Resources requested;
  std::vector<api::PodPtr> pods;

  // A node that a plan would launch, without its pods.
  [[nodiscard]] static NodeFacts of(const engine::NewNode& node, const api::NodePool& pool);
  // `m5.large on-demand in us-east-1a`
  [[nodiscard]] std::string offering() const;
  [[nodiscard]] json::Object to_json() const;
};

// The controller's caches and rules on any API server, with nothing that acts.
class View {
 public:
  View(Loop& loop, HttpClient& http, kube::Config config, kube::RateLimit limit,
       Assumptions assumed);

  // Ends when all is listed, or cannot be.
  Task<Result<>> load();

  [[nodiscard]] Time now() const { return context_.loop.now(); }
  [[nodiscard]] const control::Cluster& cluster() const { return cluster_; }
  [[nodiscard]] const control::Context& context() const { return context_; }
  [[nodiscard]] StoredCloud& cloud() { return cloud_; }
  [[nodiscard]] control::Preview& preview() { return *preview_; }
  [[nodiscard]] NodeFacts facts_of(const control::Machine& machine) const;

 private:
  control::Settings settings_;
  Random random_{1};
  Metrics metrics_;
  kube::Fence read_only_;
  kube::Client client_;
  kube::Recorder events_;
  control::Cluster cluster_;
  StoredCloud cloud_;
  control::Context context_;
  std::optional<control::Preview> preview_;  // It starts from full caches.
};

}  // namespace tenon::cli
