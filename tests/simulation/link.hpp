#pragma once

#include <functional>

#include "tests/simulation/referee.hpp"

namespace tenon::simulation {

// How badly a process's network behaves. Chances are in percent, for each request.
struct Weather {
  int lost_requests = 0;
  int lost_replies = 0;  // The server has acted.
  int refusals = 0;      // A conflict, throttling or an internal error from the API server.
  int crashes = 0;       // The process dies just before or just after a write takes effect.
  Duration slowest_request = 10ms;
  Duration watch_lag{};  // The longest that a watch falls behind, without any sign of it.
  bool cut_off = false;  // From the API server.
};

// The network between one process and both Kubernetes and AWS. A request that has left arrives even
// if its sender dies.
class Link final : public HttpClient {
 public:
  Link(Stage& stage, Referee& referee, Loop& process, std::function<void()> crash);

  Task<Result<HttpResponse>> send(HttpRequest request) override;
  void break_watches() { ++watch_epoch_; }

  Weather weather;

 private:
  using Reply = Promise<Result<HttpResponse>>;

  Task<> carry(HttpRequest request, Reply reply);
  Task<Result<HttpResponse>> exchange(HttpRequest request);
  Task<Result<HttpResponse>> watch(HttpRequest request);

  Stage& stage_;
  Referee& referee_;
  Loop& process_;
  std::function<void()> crash_;
  sandbox::InProcessClient aws_{stage_.aws};
  int watch_epoch_ = 0;
  Scope in_flight_{stage_.loop};
};

}  // namespace tenon::simulation
