#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "control/cluster.hpp"
#include "runtime/virtual_loop.hpp"
#include "tests/support/api_server.hpp"

namespace tenon::testing {

// A cluster on virtual time: an API server, the kubelets' part in running pods, a ReplicaSet
// controller and a scheduler that knows requests, taints, node selectors, nominations and required
// anti-affinity by host. Everything is in the namespace `default`.
class ModelCluster {
 public:
  ModelCluster();

  // `spec` is YAML, laid over a pool with no requirements.
  void add_pool(const std::string& name, std::string_view spec = "{}");
  // Keeps that many pods running, labelled `app: <name>`. `pod` is YAML, laid over the template.
  void deploy(const std::string& name, int replicas, std::string_view cpu = "1",
              std::string_view memory = "1Gi", std::string_view pod = "{}");
  void scale(const std::string& name, int replicas);
  // A PodDisruptionBudget over one workload, whose status is kept current.
  void protect(const std::string& workload, int max_unavailable, const std::string& name = "");

  void run_for(Duration duration) { loop.advance(duration); }
  // False if it did not come true in time.
  [[nodiscard]] bool run_until(const std::function<bool()>& done, Duration limit = 10min);

  [[nodiscard]] std::vector<api::ClaimPtr> claims() const;
  [[nodiscard]] std::vector<control::NodePtr> nodes() const;
  [[nodiscard]] std::vector<api::PodPtr> pods(std::string_view workload) const;
  [[nodiscard]] int running(std::string_view workload) const;
  // The instance types of all claims, sorted.
  [[nodiscard]] std::vector<std::string> types() const;
  // The messages of the events with this reason, one to a line.
  [[nodiscard]] std::string events(std::string_view reason) const;

  VirtualLoop loop;
  ApiServer api{loop};
  kube::Config config{.server = "https://model"};
  int evictions = 0;
  Duration time_to_bind{};  // The least time between two bindings.

 private:
  kube::Client client_{loop, api, config};

 public:
  // What is true, as seen through watches of its own.
  control::Cluster cluster{client_};

 private:
  struct Workload {
    int replicas = 0;
    json::Object pod;
    int made = 0;
  };
  struct Budget {
    std::string workload;
    int max_unavailable = 0;
  };

  Task<> tick();
  void run_kubelets();
  void run_workloads();
  void schedule();
  [[nodiscard]] int disruptions_allowed(const Budget& budget) const;
  std::optional<HttpResponse> judge_eviction(const HttpRequest& request);

  std::map<std::string, Workload> workloads_;
  std::map<std::string, Budget> budgets_;
  bool changed_ = true;
  Instant next_binding_;
  Scope scope_{loop};
};

}  // namespace tenon::testing
