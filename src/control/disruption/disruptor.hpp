#pragma once

#include <map>
#include <memory>
#include <set>
#include <stop_token>
#include <string>

#include "control/disruption/explainer.hpp"
#include "control/disruption/inheritance.hpp"
#include "control/disruption/steps.hpp"
#include "control/provision/snapshots.hpp"

namespace tenon::control {

// Removes empty nodes, keeps a target for the rest of the fleet, and moves toward it as fast as the
// pools' budgets allow.
class Disruptor {
 public:
  Disruptor(Context& context, Fleet& fleet, Steering& steering, const Snapshots& snapshots,
            Evictor& evictor);
  ~Disruptor();

  Task<> hand_over() { return usher_.withdraw(); }

 private:
  using Move = engine::disruption::Move;
  using Survey = engine::disruption::Survey;

  // The nodes that could be disrupted, at one moment.
  struct Census {
    std::vector<Machine> machines;
    Allowances allowances;
    std::map<std::string, Assessment, std::less<>> assessments;
    // Drifted nodes of static pools that may go. They have no assessment: no search is needed.
    std::vector<Machine> static_drifted;
  };

  Task<> run();
  Task<> turn();
  [[nodiscard]] Allowances allowances_of(std::span<const Machine> machines) const;
  [[nodiscard]] Census take_census();
  [[nodiscard]] std::shared_ptr<const Survey> take_survey(const Census& census) const;
  [[nodiscard]] std::set<std::string> destinations() const;

  void remove_empty(const Census& census);
  void replace_static_nodes(const Census& census);
  void prune_target(const Census& census);
  void track_target();
  [[nodiscard]] bool is_due(const std::string& name, const Assessment& assessment) const;
  [[nodiscard]] bool can_advance(const Census& census) const;
  Task<> advance(const Census& census);
  [[nodiscard]] bool may_start(const Move& move, engine::disruption::Allowance& allowance,
                               UsageByPool& usage);
  [[nodiscard]] bool should_search(const Census& census);
  Task<> search(const Census& census);
  void export_metrics(const Metrics::SetGauge& set);

  Context& context_;
  Fleet& fleet_;
  const Snapshots& snapshots_;
  History history_;
  Inheritance inheritance_;
  Usher usher_;
  Steps steps_;
  Explainer explainer_;

  std::vector<Move> target_;
  // When each node of the target joined it, and when each empty node was first seen to be so.
  std::map<std::string, Instant, std::less<>> chosen_at_;
  std::map<std::string, Instant, std::less<>> empty_since_;
  std::vector<std::string> vacant_;  // All empty nodes, whether or not they may go yet.

  bool changed_ = true;        // Since the last census.
  bool search_wanted_ = true;  // Something has changed since the last sweep began.
  std::optional<Time> lapse_;  // When the first obstacle ends by itself.
  std::set<std::pair<std::string, api::DisruptionReason>> closed_budgets_;
  // A sweep is as many searches as it takes to look at every node. Set while one is under way.
  std::optional<std::set<std::string>> swept_;
  std::optional<Instant> postponed_at_;
  std::optional<Instant> searched_at_;
  Duration search_time_{};
  std::map<api::DisruptionReason, std::size_t> eligible_;
  std::optional<api::PriceMicros> lower_bound_micros_;
  std::stop_source stop_;
  Signal budget_freed_;
  Scope scope_;
};

}  // namespace tenon::control
