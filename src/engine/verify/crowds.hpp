#pragma once

#include <algorithm>
#include <vector>

#include "api/pod.hpp"

// Where pods would be, as the rules between nodes see it.
namespace tenon::engine::verifier {

struct Seat {
  const api::Pod* pod = nullptr;
  std::size_t site = 0;
  bool placed = false;  // By this plan.

  [[nodiscard]] bool leaving() const { return !placed && pod->meta.deleting(); }
};

// The pods of one shape.
struct Crowd {
  const api::PodShape* shape = nullptr;
  std::vector<Seat> seats;
  bool any_placed = false;
};

using Crowds = std::vector<const Crowd*>;

// Crowds lie in one vector and are listed in its order.
inline bool has(const Crowds& crowds, const Crowd* crowd) {
  return std::ranges::binary_search(crowds, crowd);
}

template <class Visit>
void for_each_seat(const Crowds& crowds, Visit visit) {
  for (const Crowd* const crowd : crowds) {
    for (const Seat& seat : crowd->seats) visit(seat, crowd);
  }
}

// The values of one topology key, numbered, and the nodes that have them.
struct Domains {
  struct Location {
    std::vector<std::size_t> may_be;
    bool keyed = false;  // In every launch, it is in one of these.

    [[nodiscard]] bool sure() const { return keyed && may_be.size() == 1; }
  };

  std::vector<Location> of_site;
  std::vector<int> site_count;  // By domain: the nodes that may be there and are not leaving.
};

// The placed pods of `owners` that break a spread constraint, which counts `targets`.
[[nodiscard]] std::vector<Seat> skewed_seats(const api::SpreadConstraint& rule, const Domains& all,
                                             const Crowds& owners, const Crowds& targets);

}  // namespace tenon::engine::verifier
