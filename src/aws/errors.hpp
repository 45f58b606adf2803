#pragma once

#include <string_view>

#include "runtime/http.hpp"

// An error from AWS keeps AWS's code in `Error::code`. Its kind is `denied`, `throttled`,
// `unreachable` if the call may have taken effect all the same, or else `failed`.
namespace tenon::aws {

// Reads a refusal in any of AWS's protocols. `action` is as IAM spells it: `ec2:CreateFleet`.
[[nodiscard]] Error read_error(std::string_view action, const HttpResponse& response);

// Whether a policy forbids the call, as opposed to the credentials being missing or refused.
[[nodiscard]] bool is_forbidden(const Error& error);

template <class T>
[[nodiscard]] bool failed_as(const Result<T>& result, std::string_view code) {
  return !result && result.error().code == code;
}

// Whether an error in CreateFleet's reply says that there is no room, rather than a fault.
[[nodiscard]] bool is_sold_out(std::string_view code, std::string_view message);

// The same error with, as its code, the reason for a claim's Launched condition.
[[nodiscard]] Error as_launch_error(Error error);

inline constexpr std::string_view spot_role_missing =
    "AuthFailure.ServiceLinkedRoleCreationNotPermitted";
inline constexpr std::string_view spread_group_full =
    "limit of instances in this spread placement group";

}  // namespace tenon::aws
