#pragma once

#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "engine/packing/filler.hpp"

namespace tenon::engine::packing {

// Packs a demand one bin after another, each time with the bin that holds the most value for its
// price, and repeats a bin while the pieces last.
class Sequencer {
 public:
  Sequencer(const Problem& problem, const Fluid& fluid, Budget& budget);

  struct Job {
    const Parts& demand;
    const Values& values;
    Stocks stocks;
    std::span<const TypeId> existing;  // Bins to fill first.
    // It gives up once it cannot cost less than this.
    double ceiling = std::numeric_limits<double>::infinity();
  };

  [[nodiscard]] std::optional<Packing> pack(const Job& job);
  // As the last job left them.
  [[nodiscard]] const Stocks& stocks() const { return stocks_; }

 private:
  // A type with the best bin found for it, or a guess at that bin's value for money.
  struct Prospect {
    double yield = 0;
    TypeId type = 0;
    std::optional<Filled> filled;
  };

  void list_prospects(const Job& job);
  [[nodiscard]] const Filled* best_bin(const Job& job);
  [[nodiscard]] std::int64_t repeats(const Bin& bin) const;
  void use(const Bin& bin, std::int64_t times);
  [[nodiscard]] Parts remainder() const;

  const Problem& problem_;
  const Fluid& fluid_;
  Budget& budget_;
  Filler filler_;

  std::vector<Supply> supply_;
  std::vector<std::size_t> position_;  // In `supply_`, by piece.
  std::vector<Prospect> prospects_;
  Stocks stocks_;
  Packing packed_;
};

}  // namespace tenon::engine::packing
