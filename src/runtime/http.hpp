#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "runtime/task.hpp"

namespace tenon {

using HttpHeaders = std::vector<std::pair<std::string, std::string>>;

// The value of a header, whatever the case of its name; empty if there is none.
[[nodiscard]] std::string_view header(const HttpHeaders& headers, std::string_view name);

// How to reach one server. Certificates and keys are PEM text.
struct Transport {
  std::string ca;  // If empty, the system's authorities.
  std::string client_certificate;
  std::string client_key;
  std::string server_name;  // The name to verify, if it is not the URL's host.
  std::string proxy_url;    // If empty, the usual proxy variables apply.
  bool skip_verification = false;
};

struct HttpRequest {
  std::string method = "GET";
  std::string url;  // On a server: the path and query, still encoded.
  HttpHeaders headers;
  std::string body;

  // The rest is for clients only.
  std::shared_ptr<const Transport> transport;
  Duration timeout = 30s;  // For the whole exchange.
  // If set, the body of a 2xx reply comes here piece by piece; false ends the exchange early, and
  // without an error. It must not start another request.
  std::function<bool(std::string_view)> on_data;
};

struct HttpResponse {
  int status = 200;
  HttpHeaders headers;
  std::string body;

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
};

// The port through which every call to Kubernetes and AWS leaves.
class HttpClient {
 public:
  virtual ~HttpClient() = default;

  // Any reply is a success, whatever its status. No reply is `ErrorKind::unreachable`.
  virtual Task<Result<HttpResponse>> send(HttpRequest request) = 0;
};

}  // namespace tenon
