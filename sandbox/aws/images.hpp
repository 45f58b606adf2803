#pragma once

#include "sandbox/aws/account.hpp"

// The EKS images that AWS publishes, and the public SSM parameters that name them.
namespace tenon::sandbox {

// The image that a public parameter names, or null. Every release up to the newest exists, for
// every Kubernetes version; an image joins the account's listings when it is first asked for.
const Image* public_image(Account& account, std::string_view parameter);

// Lists the newest release of every family for the cluster's Kubernetes version.
void add_public_images(Account& account);

// Publishes a newer release of every family, and deprecates those before it if asked to.
void release_images(Account& account, bool deprecate_older);

}  // namespace tenon::sandbox
