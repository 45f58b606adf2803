#pragma once

#include <span>

#include "sandbox/aws/call.hpp"

// What EC2's Describe actions share: ids, filters and pages.
namespace tenon::sandbox {

// A type of EC2 resource, and how it is refused.
struct ResourceType {
  std::string_view name;    // In ARNs and tag specifications.
  std::string_view prefix;  // Of its ids.
  std::string_view error;   // Before `.NotFound` and `.Malformed`.
};

namespace resource_type {
inline constexpr ResourceType image{"image", "ami-", "InvalidAMIID"};
inline constexpr ResourceType instance{"instance", "i-", "InvalidInstanceID"};
inline constexpr ResourceType launch_template{"launch-template", "lt-", "InvalidLaunchTemplateId"};
inline constexpr ResourceType placement_group{"placement-group", "pg-", "InvalidPlacementGroupId"};
inline constexpr ResourceType reservation{"capacity-reservation", "cr-",
                                          "InvalidCapacityReservationId"};
inline constexpr ResourceType security_group{"security-group", "sg-", "InvalidGroup"};
inline constexpr ResourceType subnet{"subnet", "subnet-", "InvalidSubnetID"};
inline constexpr ResourceType vpc{"vpc", "vpc-", "InvalidVpcID"};
}  // namespace resource_type

[[noreturn]] void refuse_missing(const ResourceType& type, std::string_view id);

template <class T>
T& existing(ById<T>& all, const ResourceType& type, std::string_view id) {
  T* found = find_in(all, id);
  if (found == nullptr) refuse_missing(type, id);
  return *found;
}

struct Listing {
  std::string_view set;  // The reply's member for the list.
  std::string_view key;  // The member by which the items are sorted. If empty, they never change.
  // Each filter's name, and the dotted path to what it looks at. Tag filters need no entry.
  std::vector<std::pair<std::string_view, std::string_view>> filters;
  // The parameter that picks items by `key`, and what is said of one that matches none.
  std::string_view ids;
  const ResourceType* type = nullptr;
  bool always_paged = false;  // Even without MaxResults.
  std::int64_t page_size = 1000;
};

// As EC2 does, this cuts the page first and filters it afterwards: an empty page may have a token.
[[nodiscard]] json::Object list(const Call& call, const Listing& listing,
                                std::span<const json::Object> items);

// Where a page starts, from the parameter that holds its token. Empty for the first page.
[[nodiscard]] std::string read_page_token(const Call& call, std::string_view parameter);
[[nodiscard]] std::string page_token(const Call& call, std::string_view start);

[[nodiscard]] json::Array tag_set(const Account& account, std::string_view id);
// A time as EC2 writes it.
[[nodiscard]] json::Value timestamp(std::optional<Time> time);
// Null, and so left out of a reply, if empty.
[[nodiscard]] json::Value if_set(std::string_view text);

}  // namespace tenon::sandbox
