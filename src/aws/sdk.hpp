#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/http.hpp"

// All that Tenon takes from the AWS SDK: finding credentials, and signing. The SDK starts at the
// first call of any of these.
namespace tenon::aws {

struct Credentials {
  std::string access_key;
  std::string secret_key;
  std::string session_token;
  std::optional<Time> expires_at;
};

struct Role {
  std::string arn;
  std::string session_name;
  std::string external_id;
  std::string token_file;  // Set for a web identity, which needs no earlier credentials.
};

// Roles are left for the caller to assume, in order, as the SDK's own calls to STS would follow
// neither our endpoints nor our certificate authorities.
struct CredentialSource {
  Credentials credentials;
  std::vector<Role> roles;
};

// The first there is of: the environment, a web identity, the profile, the container's agent and
// the instance's role. Files are read anew each time. It blocks.
[[nodiscard]] Result<CredentialSource> find_credentials();

// From the environment, the cluster, the profile or the instance. It blocks.
[[nodiscard]] std::optional<std::string> find_region(const std::string& of_cluster = {});

// Adds the headers of Signature Version 4.
void sign(HttpRequest& request, const Credentials& credentials, std::string_view service,
          const std::string& region, Time now);

}  // namespace tenon::aws
