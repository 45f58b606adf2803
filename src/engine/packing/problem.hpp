#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <stop_token>
#include <vector>

#include <boost/container/small_vector.hpp>

// Cutting stock with several resources: cover a demand for pieces with the cheapest bins.
// Nothing here knows of Kubernetes.
namespace tenon::engine::packing {

// Fixed width and 32 bits, so that comparing two takes a few vector instructions.
inline constexpr std::size_t lanes = 8;
inline constexpr std::int32_t max_lane = 1 << 30;

struct Size {
  std::array<std::int32_t, lanes> lane{};

  void add(const Size& other, std::int32_t times) {
    for (std::size_t at = 0; at < lanes; ++at) lane[at] += other.lane[at] * times;
  }
  [[nodiscard]] bool holds(const Size& other) const {
    std::int32_t signs = 0;
    for (std::size_t at = 0; at < lanes; ++at) signs |= lane[at] - other.lane[at];
    return signs >= 0;
  }
  // How many times it holds the other, up to `most`.
  [[nodiscard]] int times(const Size& other, int most) const {
    for (std::size_t at = 0; at < lanes; ++at) {
      if (std::int64_t{other.lane[at]} * most > lane[at]) most = lane[at] / other.lane[at];
    }
    return most;
  }
};

inline constexpr int no_limit = std::numeric_limits<int>::max();

// A bin that has this piece may hold no more than `limit` members of the group.
struct Mark {
  std::uint32_t group = 0;
  int members = 0;
  int limit = no_limit;

  auto operator<=>(const Mark&) const = default;
};

using Marks = boost::container::small_vector<Mark, 2>;
using Kinds = std::uint64_t;  // One bit for each kind of bin.
using PieceId = std::uint32_t;
using TypeId = std::uint32_t;

struct Piece {
  Size size;
  Kinds kinds = 0;  // Those that it may go in.
  Marks marks;
  bool unlocks = false;
};

// Each bin of a type takes this much from a stock that types share.
struct Draw {
  std::uint32_t stock = 0;
  std::int64_t amount = 0;
};

struct BinType {
  Size room;
  double price = 0;  // Positive.
  Kinds kind = 0;
  bool locked = false;  // Only for bins that have a piece that unlocks it.
  std::vector<Draw> draws;

  // For a bin that exists already, of which there is one: the pieces that it takes, and its marks.
  std::vector<bool> admits;
  Marks marks;
};

struct Part {
  PieceId piece = 0;
  int count = 0;

  auto operator<=>(const Part&) const = default;
};

// Distinct pieces, each with a positive count.
using Parts = std::vector<Part>;

struct Bin {
  TypeId type = 0;
  Parts parts;

  auto operator<=>(const Bin&) const = default;
};

using Packing = std::vector<Bin>;
using Stocks = std::vector<std::int64_t>;

struct Problem {
  std::vector<Piece> pieces;
  // The first `for_sale` are by price; the rest are bins that exist already.
  std::vector<BinType> types;
  TypeId for_sale = 0;
  std::size_t used_lanes = 0;
  std::size_t groups = 0;
  Stocks stocks;

  [[nodiscard]] bool exists(TypeId type) const { return type >= for_sale; }
  [[nodiscard]] bool admits(TypeId type, PieceId piece) const {
    return exists(type) ? types[type].admits[piece] : (types[type].kind & pieces[piece].kinds) != 0;
  }
  [[nodiscard]] double cost(const Packing& packing) const;
  // The cheapest type for sale that holds the parts as one bin. Marks are not checked.
  [[nodiscard]] std::optional<TypeId> cheapest_type(const Parts& parts, const Stocks& left) const;
  [[nodiscard]] bool marks_agree(const Parts& parts) const;
  // How many more bins of a type the stocks allow.
  [[nodiscard]] std::int64_t affordable(TypeId type, const Stocks& left) const;
  void draw(TypeId type, std::int64_t bins, Stocks& left) const;
  // What a packing leaves of the stocks.
  [[nodiscard]] Stocks left_by(const Packing& packing) const;
};

// All the pieces in some bins, in the order of their ids.
[[nodiscard]] Parts contents(const Packing& packing);

// Work is counted in steps of a nanosecond or two, never in time, so that results repeat.
class Budget {
 public:
  Budget(std::int64_t steps, std::stop_token stop) : left_(steps), stop_(std::move(stop)) {}

  void spend(std::size_t steps) { left_ -= static_cast<std::int64_t>(steps); }
  [[nodiscard]] std::int64_t left() const { return stop_.stop_requested() ? 0 : left_; }

 private:
  std::int64_t left_;
  std::stop_token stop_;
};

}  // namespace tenon::engine::packing
