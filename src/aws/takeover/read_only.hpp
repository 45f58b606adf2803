#pragma once

#include "runtime/http.hpp"

namespace tenon::aws {

// Whether a request to AWS changes nothing there. Its reads are mostly POSTs, so the method does
// not tell.
[[nodiscard]] bool only_reads(const HttpRequest& request);

}  // namespace tenon::aws
