#pragma once

#include <span>
#include <vector>

#include "engine/packing/values.hpp"

namespace tenon::engine::packing {

// A piece that may be packed.
struct Supply {
  PieceId piece = 0;
  int count = 0;
  double value = 0;
};

// Most valuable first, as `Filler` wants it.
[[nodiscard]] std::vector<Supply> supply_of(const Parts& parts, std::span<const double> values);

// A bin, and the value of what it holds.
struct Filled {
  Bin bin;
  double value = 0;
};

// The knapsack heuristic: fills one bin with as much value as it can. It adds the piece that gives
// the most for the resources that are running out, until none fits, and then trades one or two
// pieces for one or two others while that gains.
class Filler {
 public:
  Filler(const Problem& problem, const Fluid& fluid, Budget& budget);

  // The parts are empty if nothing fits.
  [[nodiscard]] Filled fill(TypeId type, std::span<const Supply> supply);

 private:
  struct Candidate {
    Size size;
    double value = 0;
    const Piece* piece = nullptr;
    PieceId id = 0;
    int spare = 0;
    int taken = 0;
    bool marked = false;
  };
  struct GroupState {
    int members = 0;
    int limit = no_limit;
  };

  [[nodiscard]] int allowed(const Candidate& candidate, int wanted) const;
  [[nodiscard]] bool can_take(const Candidate& candidate) const {
    return candidate.spare > 0 && slack_.holds(candidate.size) &&
           (!candidate.marked || allowed(candidate, 1) > 0);
  }
  void take(Candidate& candidate, int count);
  void put_back(Candidate& candidate);
  void add_greedily();
  bool add_better_than(double value);
  bool trade();

  const Problem& problem_;
  const Fluid& fluid_;
  Budget& budget_;

  const BinType* type_ = nullptr;
  Size slack_;
  std::vector<Candidate> candidates_;
  std::vector<Candidate*> inside_;
  std::vector<Candidate*> fitting_;
  std::vector<GroupState> groups_;
};

}  // namespace tenon::engine::packing
