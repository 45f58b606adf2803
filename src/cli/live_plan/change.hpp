#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cli/live/view.hpp"
#include "cli/manifests.hpp"
#include "cli/plan/scenario.hpp"

namespace tenon::cli {

// What becomes of a cluster, node by node.
struct Change {
  enum class Fate { added, removed, kept };
  enum class Arrival { daemon, present, started, moved };

  // The pods of one owner that came to a node in one way.
  struct Lot {
    std::size_t count = 0;
    api::Resources requests;
  };
  struct Node {
    NodeFacts facts;
    Fate fate = Fate::kept;
    std::string why;  // It is added or removed; or, if it has drifted, kept.
    std::optional<control::Drift> drift;
    api::Labels labels;  // Those that its pool gives a new node.
    // As they will be; for a node that is removed, as they are.
    std::map<std::pair<Arrival, std::string>, Lot> lots;

    void add(const api::Pod& pod, Arrival arrival, const std::string& owner);
    [[nodiscard]] api::Resources requests() const;
    [[nodiscard]] std::size_t pod_count() const;
  };
  struct Transfer {
    std::string pod;
    std::string from;
    std::string to;
  };

  std::vector<Node> nodes;
  std::vector<Transfer> moved;
  std::size_t started = 0;
  std::map<std::string, std::size_t> stopped;                                // By owner.
  std::map<std::pair<std::string, std::string>, std::size_t> unschedulable;  // And by reason.

  // Dollars an hour.
  api::PriceMicros before_micros = 0;
  api::PriceMicros after_micros = 0;
  std::optional<api::PriceMicros> untouched_micros;  // What Tenon would reach without the files.
  api::PriceMicros lower_bound_micros = 0;           // For the nodes that waiting pods need.

  bool offline = false;  // There is no cluster, and so no bill before.
  std::map<std::string, std::size_t> skipped;
  Notes notes;

  [[nodiscard]] std::size_t count(Fate fate) const;
  [[nodiscard]] std::size_t drifted() const;
  [[nodiscard]] bool estimated() const;
};

// What Tenon would do with the cluster once `files`, which may be empty, are applied.
[[nodiscard]] Result<Change> plan_change(const Source& source, const Manifests& files);

// An offline plan in the same terms.
[[nodiscard]] Change change_of(const Scenario& scenario, const engine::Plan& plan);

}  // namespace tenon::cli
