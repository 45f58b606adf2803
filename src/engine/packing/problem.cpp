#include "engine/packing/problem.hpp"

#include <algorithm>

namespace tenon::engine::packing {

double Problem::cost(const Packing& packing) const {
  double total = 0;
  for (const Bin& bin : packing) total += types[bin.type].price;
  return total;
}

std::optional<TypeId> Problem::cheapest_type(const Parts& parts, const Stocks& left) const {
  Size slack;
  slack.lane.fill(max_lane);
  Size load;
  Kinds kinds = ~Kinds{0};
  bool unlocked = false;
  for (const auto& [id, count] : parts) {
    const Piece& piece = pieces[id];
    if (slack.times(piece.size, count) < count) return std::nullopt;
    slack.add(piece.size, -count);
    load.add(piece.size, count);
    kinds &= piece.kinds;
    unlocked = unlocked || piece.unlocks;
  }
  for (TypeId id = 0; kinds != 0 && id < for_sale; ++id) {
    const BinType& type = types[id];
    if ((type.kind & kinds) != 0 && type.room.holds(load) && (unlocked || !type.locked) &&
        affordable(id, left) > 0) {
      return id;
    }
  }
  return std::nullopt;
}

bool Problem::marks_agree(const Parts& parts) const {
  boost::container::small_vector<Mark, 16> totals;
  for (const auto& [id, count] : parts) {
    for (const Mark& mark : pieces[id].marks) {
      auto total = std::ranges::find(totals, mark.group, &Mark::group);
      if (total == totals.end()) total = totals.insert(total, {mark.group});
      total->members += mark.members * count;
      total->limit = std::min(total->limit, mark.limit);
      if (total->members > total->limit) return false;
    }
  }
  return true;
}

std::int64_t Problem::affordable(TypeId type, const Stocks& left) const {
  std::int64_t bins = no_limit;
  for (const Draw& each : types[type].draws) bins = std::min(bins, left[each.stock] / each.amount);
  return bins;
}

void Problem::draw(TypeId type, std::int64_t bins, Stocks& left) const {
  for (const Draw& each : types[type].draws) left[each.stock] -= each.amount * bins;
}

Stocks Problem::left_by(const Packing& packing) const {
  Stocks left = stocks;
  for (const Bin& bin : packing) draw(bin.type, 1, left);
  return left;
}

Parts contents(const Packing& packing) {
  Parts all;
  for (const Bin& bin : packing) all.append_range(bin.parts);
  std::ranges::sort(all);
  Parts merged;
  for (const Part& part : all) {
    if (merged.empty() || merged.back().piece != part.piece) merged.push_back({part.piece});
    merged.back().count += part.count;
  }
  return merged;
}

}  // namespace tenon::engine::packing
