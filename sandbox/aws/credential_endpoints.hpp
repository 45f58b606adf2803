#pragma once

#include "runtime/http.hpp"
#include "sandbox/aws/account.hpp"

namespace tenon::sandbox {

inline constexpr std::string_view pod_identity_path = "/v1/credentials";

// Answers as the EKS Pod Identity agent and as IMDSv2 do. Empty for a request that is for neither.
[[nodiscard]] std::optional<HttpResponse> serve_credentials(Account& account,
                                                            const HttpRequest& request);

}  // namespace tenon::sandbox
