#pragma once

#include "kube/client.hpp"

// What the sandbox does as the cluster's administrator, in more than one place.
namespace tenon::sandbox {

// A service account's token, good for a year.
Task<Result<std::string>> token_for(kube::Client& admin, api::ObjectKey account);

// Creates or updates the object, by server-side apply.
Task<Result<>> apply_manifest(kube::Client& admin, std::string json);

// Where the API server keeps it.
[[nodiscard]] std::string path_of_manifest(const std::string& json);

}  // namespace tenon::sandbox
