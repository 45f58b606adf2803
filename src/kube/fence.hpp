#pragma once

#include <functional>

#include "runtime/http.hpp"
#include "runtime/log.hpp"

namespace tenon::kube {

// Lets only reads through while `closed` says so. It is asked at the last moment before each
// request leaves, so a leader whose lease has lapsed makes no further write.
class Fence final : public HttpClient {
 public:
  using IsRead = bool (*)(const HttpRequest&);

  Fence(HttpClient& inner, std::function<bool()> closed, IsRead is_read = is_get)
      : inner_(inner), closed_(std::move(closed)), is_read_(is_read) {}

  Task<Result<HttpResponse>> send(HttpRequest request) override {
    if (!is_read_(request) && closed_()) {
      co_return std::unexpected(Error{ErrorKind::unreachable,
                                      "held back: this process does not hold the lease",
                                      std::string(log::not_leading)});
    }
    co_return co_await inner_.send(std::move(request));
  }

 private:
  static bool is_get(const HttpRequest& request) { return request.method == "GET"; }

  HttpClient& inner_;
  std::function<bool()> closed_;
  IsRead is_read_;
};

}  // namespace tenon::kube
