#pragma once

#include "sandbox/aws/account.hpp"

// What an OpenShift cluster's installer leaves in the account.
namespace tenon::sandbox {

inline constexpr std::int64_t oldest_openshift_minor = 14;
inline constexpr std::int64_t openshift_minor = 20;
inline constexpr std::string_view openshift_version = "4.20.5";

// The id of the RHCOS image for OpenShift 4.`minor`.
[[nodiscard]] std::string rhcos_image(std::int64_t minor, bool arm);

// Adds to what every flavour has.
void add_openshift_resources(Account& account);

}  // namespace tenon::sandbox
