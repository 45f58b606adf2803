#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "runtime/http.hpp"
#include "runtime/system_loop.hpp"

namespace tenon {

// A plain HTTP/1.1 server on the loop. It stops when it is destroyed.
class HttpServer {
 public:
  // A reply with status 0 closes the connection without an answer.
  using Handler = std::function<Task<HttpResponse>(HttpRequest)>;

  // A reply whose body goes on with what `more` gives, until that is empty.
  struct LongResponse : HttpResponse {
    std::function<std::string()> more;
  };
  using LongHandler = std::function<Task<LongResponse>(HttpRequest)>;

  // An empty address is every interface, and port 0 a free port.
  [[nodiscard]] static Result<std::unique_ptr<HttpServer>> listen(SystemLoop& loop,
                                                                  const std::string& address,
                                                                  std::uint16_t port,
                                                                  Handler handler);
  [[nodiscard]] static Result<std::unique_ptr<HttpServer>> listen(SystemLoop& loop,
                                                                  const std::string& address,
                                                                  std::uint16_t port,
                                                                  LongHandler handler);
  virtual ~HttpServer() = default;

  [[nodiscard]] virtual std::uint16_t port() const = 0;
};

}  // namespace tenon
