#include "engine/disruption/survey.hpp"

#include <algorithm>

namespace tenon::engine::disruption {

api::PriceMicros Move::saving_micros() const {
  api::PriceMicros saving = 0;
  for (const Leaver& leaver : leavers) saving += leaver.price_micros;
  for (const Replacement& each : replacements) saving -= each.node.offering->price_micros;
  return saving;
}

const Replacement* Move::replacement(std::string_view name) const {
  const auto found = std::ranges::find(replacements, name, &Replacement::name);
  return found == replacements.end() ? nullptr : &*found;
}

Move Move::part(const std::vector<std::string>& names) const {
  Move part{.reason = reason, .scores = scores, .begun = begun};
  for (const Leaver& leaver : leavers) {
    if (std::ranges::contains(names, leaver.name)) part.leavers.push_back(leaver);
  }
  for (const Transfer& transfer : transfers) {
    if (std::ranges::contains(names, transfer.from)) part.transfers.push_back(transfer);
  }
  for (const Replacement& each : replacements) {
    if (std::ranges::contains(part.transfers, each.name, &Transfer::to)) {
      part.replacements.push_back(each);
    }
  }
  return part;
}

void Move::redirect(const std::string& from, const std::string& to) {
  for (Transfer& transfer : transfers) {
    if (transfer.to == from) transfer.to = to;
  }
}

}  // namespace tenon::engine::disruption
