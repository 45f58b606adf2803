#pragma once

#include <memory>

#include "runtime/http.hpp"
#include "runtime/system_loop.hpp"

namespace tenon {

// An HTTP client on libcurl that never blocks the loop. It must outlive its requests.
[[nodiscard]] std::unique_ptr<HttpClient> make_curl_client(SystemLoop& loop);

// The file with this machine's certificate authorities, or empty if none is found. A library's
// built-in path leads into the environment that it was built in.
[[nodiscard]] std::string system_ca_file();

}  // namespace tenon
