#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/packing/pack.hpp"
#include "engine/search/units.hpp"

namespace tenon::engine {

// Units that no packing can tell apart.
using Alike = std::vector<const Unit*>;

// An existing node, less the pods that may move.
struct Vacated {
  NodeId id = 0;
  FleetNode node;
};

// Whether a unit could be on the host instead.
[[nodiscard]] bool may_move_to(Model& model, const Unit& unit, NodeId host);

// Some units stated as a packing problem, and the way back from its answer to nodes.
class Batch {
 public:
  Batch(Model& model, std::span<const Alike> pieces, std::span<const Vacated> hosts,
        const Stock& stock);

  // The nodes as they are now. Only if this batch has all their units is that a packing to start
  // from.
  [[nodiscard]] packing::Start start(bool is_whole) const;

  // Adds the new nodes of a packing to `launched`, takes their stock, and refills `hosts`.
  void unpack(const packing::Packing& packing, std::vector<FleetNode>& launched,
              std::span<Vacated> hosts, Stock& stock) const;

  // Empty if the units need more kinds of resource than the packer has lanes.
  [[nodiscard]] const std::optional<packing::Problem>& problem() const { return problem_; }

 private:
  // A type for sale, before it is scaled.
  struct Candidate {
    Launch launch;
    Amounts room;
    packing::Kinds kind = 0;
    double price = 0;
  };

  [[nodiscard]] std::vector<const Menu*> common_menus() const;
  [[nodiscard]] std::vector<Candidate> list_candidates(const Stock& stock);
  void add_candidates(const Menu& menu, packing::Kinds kind, const Stock& stock,
                      std::vector<Candidate>& found) const;
  [[nodiscard]] bool choose_lanes(std::span<const Candidate> candidates);
  [[nodiscard]] packing::Size scaled(const Amounts& amounts, bool round_up) const;
  void add_types(std::vector<Candidate> candidates, const Stock& stock);
  void add_hosts_and_marks();

  struct Lane {
    std::size_t dimension = 0;
    std::int64_t unit = 1;
  };

  Model& model_;
  std::span<const Alike> pieces_;
  std::span<const Vacated> hosts_;
  Amounts total_;
  std::vector<Lane> lanes_;
  std::vector<Launch> launches_;  // By type for sale.
  std::optional<packing::Problem> problem_;
};

}  // namespace tenon::engine
