#pragma once

#include <functional>

#include "runtime/http.hpp"

namespace tenon::kube {

// Lets only GET requests through while `closed` says so. It is asked at the last moment before each
// request leaves, so a leader whose lease has lapsed makes no further write.
class Fence final : public HttpClient {
 public:
  Fence(HttpClient& inner, std::function<bool()> closed)
      : inner_(inner), closed_(std::move(closed)) {}

  Task<Result<HttpResponse>> send(HttpRequest request) override {
    if (request.method != "GET" && closed_()) {
      co_return fail(ErrorKind::unreachable, "held back until the leader lease is renewed");
    }
    co_return co_await inner_.send(std::move(request));
  }

 private:
  HttpClient& inner_;
  std::function<bool()> closed_;
};

}  // namespace tenon::kube
