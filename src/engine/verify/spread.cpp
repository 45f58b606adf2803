#include <map>
#include <optional>
#include <set>

#include "engine/verify/crowds.hpp"

namespace tenon::engine::verifier {
namespace {

// The pods that a spread constraint counts. A node whose domain is *open* may crowd any domain that
// it can launch in, or found one that no other node is in, but not both.
class Tally {
 public:
  // A domain that may end up with few pods.
  struct Low {
    int count = 0;
    std::size_t domain = 0;
    std::optional<std::size_t> founder;  // The open node without which it would not exist.
  };

  explicit Tally(const Domains& all) : all_(all), domains_(all.site_count.size()) {}

  void involve(std::size_t site) {
    if (!all_.of_site[site].sure()) open_.try_emplace(site);
  }

  void count(const Seat& seat, bool has_rule) {
    const auto add_to = [&](Counts& counts, bool for_sure) {
      counts.bound += seat.placed ? 0 : 1;
      counts.added += seat.placed && has_rule ? 1 : 0;
      counts.total += for_sure ? 1 : 0;
    };
    const Domains::Location& location = all_.of_site[seat.site];
    for (const std::size_t domain : location.may_be) add_to(domains_[domain], location.sure());
    if (!location.sure()) add_to(open_[seat.site], true);
  }

  [[nodiscard]] int bound(std::size_t domain) const { return domains_[domain].bound; }

  [[nodiscard]] int most_added(std::size_t domain, std::optional<std::size_t> but_for) const {
    const bool counted = but_for && std::ranges::contains(all_.of_site[*but_for].may_be, domain);
    return domains_[domain].added - (counted ? open_.at(*but_for).added : 0);
  }

  // The lowest few, which is enough for any pod to find one that is not its own.
  [[nodiscard]] std::vector<Low> lows() const {
    std::vector<int> others = all_.site_count;
    for (const auto& [site, counts] : open_) {
      for (const std::size_t domain : all_.of_site[site].may_be) --others[domain];
    }
    std::vector<Low> found;
    for (std::size_t domain = 0; domain < domains_.size(); ++domain) {
      if (others[domain] > 0) found.push_back({domains_[domain].total, domain});
    }
    for (const auto& [site, counts] : open_) {
      for (const std::size_t domain : all_.of_site[site].may_be) {
        if (others[domain] > 0) continue;
        found.push_back({domains_[domain].total + counts.total, domain, site});
      }
    }
    std::vector<Low> lowest(std::min<std::size_t>(found.size(), 8));
    std::ranges::partial_sort_copy(found, lowest, {}, &Low::count, &Low::count);
    return lowest;
  }

 private:
  struct Counts {
    int bound = 0;
    int added = 0;  // By the plan, of the pods that carry the rule.
    int total = 0;  // In every launch.
  };

  const Domains& all_;
  std::vector<Counts> domains_;
  std::map<std::size_t, Counts> open_;  // By site.
};

// The domains that there are if open nodes join others wherever they can.
std::set<std::size_t> fewest_domains(const Domains& all) {
  std::set<std::size_t> domains;
  for (const bool sure : {true, false}) {
    for (const Domains::Location& location : all.of_site) {
      if (location.sure() != sure || !location.keyed || location.may_be.empty()) continue;
      const auto exists = [&](std::size_t domain) { return domains.contains(domain); };
      if (std::ranges::none_of(location.may_be, exists)) domains.insert(location.may_be.front());
    }
  }
  return domains;
}

}  // namespace

// In the kindest order, a domain gets the pods that carry the rule before any others that count,
// and after the rest of the plan is in place. So a skew that was there before is no fault.
std::vector<Seat> skewed_seats(const api::SpreadConstraint& rule, const Domains& all,
                               const Crowds& owners, const Crowds& targets) {
  Tally tally(all);
  for_each_seat(targets, [&](const Seat& seat, const Crowd* crowd) {
    if (!seat.leaving()) tally.count(seat, has(owners, crowd));
  });
  for_each_seat(owners, [&](const Seat& seat, const Crowd*) { tally.involve(seat.site); });
  const std::vector<Tally::Low> lows = tally.lows();
  const auto fewest = rule.min_domains > 1 ? fewest_domains(all) : std::set<std::size_t>();

  std::vector<Seat> found;
  for_each_seat(owners, [&](const Seat& seat, const Crowd* crowd) {
    if (!seat.placed) return;
    const auto skewed = [&](std::size_t domain) {
      const auto rises_above = [&](const Tally::Low& low) {
        const int added = has(targets, crowd) ? tally.most_added(domain, low.founder) : 0;
        return tally.bound(domain) + added - low.count > rule.max_skew;
      };
      if (std::cmp_less(fewest.size() + (fewest.contains(domain) ? 0 : 1), rule.min_domains))
        return rises_above({});
      return std::ranges::any_of(lows, [&](const Tally::Low& low) {
        return low.domain != domain && low.founder != seat.site && rises_above(low);
      });
    };
    const Domains::Location& location = all.of_site[seat.site];
    if (!location.keyed || std::ranges::any_of(location.may_be, skewed)) {
      found.push_back(seat);
    }
  });
  return found;
}

}  // namespace tenon::engine::verifier
