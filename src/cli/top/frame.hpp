#pragma once

#include <string>
#include <vector>

#include "cli/live/view.hpp"

namespace tenon::cli {

// All that `tenon top` shows of one moment.
struct Frame {
  enum class Mood { plain, starting, going, troubled };

  struct Node {
    NodeFacts facts;
    Time created_at;
    std::string status;
    Mood mood = Mood::plain;
    api::PriceMicros waste_micros = 0;
  };
  // Pods of one owner that wait for one reason.
  struct Waiting {
    std::string owner;
    std::size_t count = 0;
    std::string reason;
    bool stuck = false;
  };
  struct Disruption {
    std::string node;
    std::string detail;
  };

  Time at;
  std::vector<Node> nodes;
  std::vector<Waiting> waiting;  // The stuck ones first.
  std::vector<Disruption> disruptions;
  api::Resources requested;
  api::Resources allocatable;
  api::PriceMicros cost_micros = 0;
  api::PriceMicros lower_bound_micros = 0;
  bool estimated = false;
  std::vector<std::string> notes;
  std::string problem;  // Why it may be stale.

  [[nodiscard]] std::size_t waiting_pods() const;
  [[nodiscard]] std::string as_json() const;
};

// With `ns`, only that namespace's waiting pods are listed.
Task<Frame> take_frame(View& view, std::string ns);

}  // namespace tenon::cli
