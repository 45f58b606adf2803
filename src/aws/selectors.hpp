#pragma once

#include <string>
#include <vector>

#include "aws/catalog.hpp"
#include "aws/client.hpp"

// What a class's selector terms match right now. A result is complete, or it is an error.
namespace tenon::aws {

struct FoundSubnet {
  Subnet subnet;
  std::int64_t free_addresses = 0;
  bool is_public = false;
};

struct FoundReservation {
  Reservation reservation;
  std::int64_t free = 0;
};

// Those with the most free addresses first.
Task<Result<std::vector<FoundSubnet>>> find_subnets(Client& aws, std::vector<Term> terms);
Task<Result<std::vector<SecurityGroup>>> find_security_groups(Client& aws, std::vector<Term> terms);
Task<Result<std::vector<FoundReservation>>> find_reservations(Client& aws, std::vector<Term> terms,
                                                              Time now);
Task<Result<std::optional<PlacementGroup>>> find_placement_group(Client& aws, Term term);

Query& filter_by_tags(Query& query, const api::Labels& tags);

// `no subnet in us-east-1 matches {tags: karpenter.sh/discovery=demo}; …`, with the likely fix.
[[nodiscard]] std::string nothing_matches(std::string_view what, std::string_view region,
                                          const std::vector<Term>& terms);

// A capacity block is given up this long before its end; EC2 starts to empty it at 30 minutes.
inline constexpr Duration block_notice = 40min;

}  // namespace tenon::aws
