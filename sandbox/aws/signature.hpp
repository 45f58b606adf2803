#pragma once

#include "runtime/http.hpp"
#include "sandbox/aws/call.hpp"

// Signature Version 4, on a request as a server sees it.
namespace tenon::sandbox {

// Who signed the request. Throws the `Refusal` that the service would give.
[[nodiscard]] const Identity& authenticate(const Account& account, const Service& service,
                                           const HttpRequest& request);

// Adds X-Amz-Date, and an Authorization header that covers every header.
void sign(HttpRequest& request, const Keys& keys, std::string_view service, Time now,
          std::string_view signing_region = region);

}  // namespace tenon::sandbox
