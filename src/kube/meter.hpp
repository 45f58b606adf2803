#pragma once

#include "runtime/http.hpp"
#include "runtime/loop.hpp"
#include "runtime/metrics.hpp"

namespace tenon::kube {

// Counts and times the requests to the API server, under client-go's names.
class Meter final : public HttpClient {
 public:
  Meter(HttpClient& inner, const Clock& clock, Metrics& metrics)
      : inner_(inner), clock_(clock), metrics_(metrics) {}

  Task<Result<HttpResponse>> send(HttpRequest request) override;

 private:
  HttpClient& inner_;
  const Clock& clock_;
  Metrics& metrics_;
};

}  // namespace tenon::kube
