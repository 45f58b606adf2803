#include "aws/selectors.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include <fmt/ranges.h>

namespace tenon::aws {
namespace {

// Ids and names travel as filters, where one that is unknown is no error.
std::vector<Query> queries_for(std::string_view action, const std::vector<Term>& terms,
                               std::string_view id_filter, std::string_view name_filter) {
  std::vector<Query> queries;
  std::vector<std::string> ids, names;
  for (const Term& term : terms) {
    if (!term.id.empty()) {
      ids.push_back(term.id);
    } else if (!term.name.empty() && !name_filter.empty()) {
      names.push_back(term.name);
    } else if (term.tags) {
      filter_by_tags(queries.emplace_back(action), *term.tags);
    }
  }
  if (!ids.empty()) queries.emplace_back(action).filter(id_filter, ids);
  if (!names.empty()) queries.emplace_back(action).filter(name_filter, names);
  return queries;
}

std::optional<FoundReservation> read_reservation(Xml item, Time now) {
  const std::string_view type = item["reservationType"].view();
  Reservation reservation{.id = item["capacityReservationId"].string(),
                          .zone = item["availabilityZone"].string(),
                          .instance_type = item["instanceType"].string(),
                          .owner = item["ownerId"].string(),
                          .match_criteria = item["instanceMatchCriteria"].string(),
                          .block = type == "capacity-block",
                          .interruptible = item["interruptible"].boolean()};
  const bool understood =
      (type.empty() || type == "default" || reservation.block) &&
      (reservation.match_criteria == "open" || reservation.match_criteria == "targeted");
  if (const auto end = item["endDate"].time()) {
    if (*end <= now) return std::nullopt;
    reservation.ends_at = std::chrono::floor<std::chrono::seconds>(*end);
    reservation.expiring = reservation.block && *reservation.ends_at - block_notice <= now;
  }
  if (!understood) return std::nullopt;
  return FoundReservation{std::move(reservation), item["availableInstanceCount"].integer()};
}

template <class T>
std::vector<T> values_of(const std::map<std::string, T>& by_id) {
  return std::views::values(by_id) | std::ranges::to<std::vector>();
}

std::string describe(const Term& term) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view field, const std::string& value) {
    if (!value.empty()) parts.push_back(fmt::format("{}: {}", field, value));
  };
  add("alias", term.alias);
  add("id", term.id);
  add("name", term.name);
  add("owner", term.owner);
  add("ssmParameter", term.ssm_parameter);
  for (const auto& [key, value] : term.tags.value_or(api::Labels{})) {
    parts.push_back(fmt::format("tag {}={}", key, value));
  }
  return fmt::format("[{}]", fmt::join(parts, ", "));
}

}  // namespace

Query& filter_by_tags(Query& query, const api::Labels& tags) {
  for (const auto& [key, value] : tags) {
    if (value == "*") {
      query.filter("tag-key", key);
    } else {
      query.filter("tag:" + key, value);
    }
  }
  return query;
}

Task<Result<std::vector<FoundSubnet>>> find_subnets(Client& aws, std::vector<Term> terms) {
  std::map<std::string, FoundSubnet> found;
  for (const Query& query : queries_for("DescribeSubnets", terms, "subnet-id", "")) {
    const Result<> listed = co_await aws.describe(query, "subnetSet", 500, [&](Xml item) {
      const std::string id = item["subnetId"].string();
      found[id] = {{id, item["availabilityZone"].string(), item["availabilityZoneId"].string()},
                   item["availableIpAddressCount"].integer(),
                   item["mapPublicIpOnLaunch"].boolean()};
    });
    if (!listed) co_return std::unexpected(listed.error());
  }
  std::vector<FoundSubnet> subnets = values_of(found);
  std::ranges::stable_sort(subnets, std::greater(), &FoundSubnet::free_addresses);
  co_return subnets;
}

Task<Result<std::vector<SecurityGroup>>> find_security_groups(Client& aws,
                                                              std::vector<Term> terms) {
  std::map<std::string, SecurityGroup> found;
  for (const Query& query :
       queries_for("DescribeSecurityGroups", terms, "group-id", "group-name")) {
    const Result<> listed = co_await aws.describe(query, "securityGroupInfo", 500, [&](Xml item) {
      const std::string id = item["groupId"].string();
      found[id] = {id, item["groupName"].string()};
    });
    if (!listed) co_return std::unexpected(listed.error());
  }
  co_return values_of(found);
}

Task<Result<std::vector<FoundReservation>>> find_reservations(Client& aws, std::vector<Term> terms,
                                                              Time now) {
  // With page sizes. An id has a call to itself, as one that is unknown fails the call.
  std::vector<std::pair<Query, int>> queries;
  for (const Term& term : terms) {
    Query query("DescribeCapacityReservations");
    query.filter("state", "active");
    if (!term.id.empty())
      queries.emplace_back(Query(query).add("CapacityReservationId.1", term.id), 0);
    const api::Labels tags = term.tags.value_or(api::Labels{});
    if (tags.empty() && term.match_criteria.empty()) continue;
    if (!term.owner.empty()) query.filter("owner-id", term.owner);
    if (!term.match_criteria.empty()) query.filter("instance-match-criteria", term.match_criteria);
    queries.emplace_back(filter_by_tags(query, tags), 1000);
  }
  std::map<std::string, FoundReservation> found;
  for (const auto& query : queries) {
    const Result<> listed =
        co_await aws.describe(query.first, "capacityReservationSet", query.second, [&](Xml item) {
          if (const auto each = read_reservation(item, now)) found[each->reservation.id] = *each;
        });
    if (!listed && !listed.error().code.starts_with("InvalidCapacityReservationId.")) {
      co_return std::unexpected(listed.error());
    }
  }
  co_return values_of(found);
}

Task<Result<std::optional<PlacementGroup>>> find_placement_group(Client& aws, Term term) {
  Query query("DescribePlacementGroups");
  query.filter("state", "available").add_if("GroupId.1", term.id).add_if("GroupName.1", term.name);
  std::optional<PlacementGroup> found;
  const Result<> listed = co_await aws.describe(query, "placementGroupSet", 0, [&](Xml item) {
    if (found) return;
    const std::string strategy = item["strategy"].string();
    found = {item["groupId"].string(), strategy,
             strategy == "partition" ? item["partitionCount"].integer() : 0};
  });
  if (!listed && !listed.error().code.starts_with("InvalidPlacementGroup")) {
    co_return std::unexpected(listed.error());
  }
  co_return found;
}

std::string nothing_matches(std::string_view what, std::string_view region,
                            const std::vector<Term>& terms) {
  const std::string selector =
      fmt::to_string(fmt::join(std::views::transform(terms, describe), " or "));
  const bool unexpanded =
      selector.contains("{{") || selector.contains("${") || selector.contains('<');
  return fmt::format("no {} in {} matches {}; {}", what, region, selector,
                     unexpanded ? "that looks like a template that was never expanded"
                                : "correct the selector or the region, or tag the resource");
}

}  // namespace tenon::aws
