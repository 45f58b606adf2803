#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "tests/simulation/stage.hpp"

namespace tenon::simulation {

// Checks the guarantees of docs/reliability.md against what is true, and not against what a
// controller believes. It shares no rule with the controller.
class Referee {
 public:
  explicit Referee(Stage& stage);

  // A controller's request, as it reaches Kubernetes or AWS.
  void judge_write(const HttpRequest& request);
  void judge_instance(const sandbox::Instance& instance);
  // AWS or a user has doomed this node, so its going is not Tenon's choice.
  void excuse(std::string provider_id) { excused_.insert(std::move(provider_id)); }

  // What keeps the cluster from being at rest, with everything in its place. Empty if nothing.
  [[nodiscard]] std::string unrest() const;

 private:
  // The most that a pool has allowed lately. A step that began before an edit may end after it.
  struct Bounds {
    std::int64_t disruptions = 0;
    std::int64_t cpu_milli = 0;
  };
  struct PastPool {
    api::PoolPtr pool;
    Instant until;
  };

  void add_bystanders();
  void on_claim(const api::ClaimPtr& before, const api::ClaimPtr& after);
  void judge_launch(const api::NodeClaim& claim);
  void judge_removal(const api::NodeClaim& claim);
  void judge_replacements(const api::NodeClaim& claim, std::string_view summary);
  void judge_pod_removal(const api::Pod& pod, bool by_eviction);
  void judge_termination(const sandbox::Instance& instance);
  [[nodiscard]] bool is_forced(const api::NodeClaim& claim) const;
  [[nodiscard]] Bounds bounds_of(std::string_view pool_name) const;
  [[nodiscard]] std::vector<api::PodPtr> pods_of(std::string_view provider_id) const;

  Stage& stage_;
  std::map<std::string, api::Labels> bystanders_;  // The tags of others' instances.
  std::set<std::string> excused_;                  // Provider IDs.
  std::set<std::string> seen_instances_;
  std::map<std::string, std::string> owners_;  // Claim UIDs, by provider ID.
  std::map<std::string, int> launches_left_;   // By launch token.
  std::map<std::string, bool> was_ready_;      // By claim name.
  std::map<std::string, Instant> marked_at_;   // When a claim was last in a step.
  std::set<std::string> chosen_;               // Claims that Tenon chose to delete.
  std::deque<PastPool> past_pools_;
  std::deque<std::pair<Instant, std::string>> past_claims_;  // When each went, and its pool.
  Instant changed_at_;
};

}  // namespace tenon::simulation
