#include "tests/simulation/link.hpp"

#include "aws/takeover/read_only.hpp"

namespace tenon::simulation {
namespace {

std::unexpected<Error> connection_reset() {
  return fail(ErrorKind::unreachable, "connection reset");
}

Task<> receive(HttpClient& server, HttpRequest request, std::optional<Result<HttpResponse>>& reply,
               Signal& ended) {
  reply = co_await server.send(std::move(request));
  ended.notify();
}

}  // namespace

Link::Link(Stage& stage, Referee& referee, Loop& process, std::function<void()> crash)
    : stage_(stage), referee_(referee), process_(process), crash_(std::move(crash)) {}

Task<Result<HttpResponse>> Link::send(HttpRequest request) {
  if (request.on_data) return watch(std::move(request));
  const Reply reply(process_);
  in_flight_.spawn(carry(std::move(request), reply));
  return reply.get();
}

Task<> Link::carry(HttpRequest request, Reply reply) {
  const Duration way_back = stage_.up_to(weather.slowest_request);
  co_await sleep(stage_.loop, stage_.up_to(weather.slowest_request));
  Result<HttpResponse> outcome = co_await exchange(std::move(request));
  co_await sleep(stage_.loop, way_back);
  reply.set(std::move(outcome));
}

Task<Result<HttpResponse>> Link::exchange(HttpRequest request) {
  using testing::ApiServer;
  const bool to_kubernetes = request.url.starts_with(stage_.config.server);
  const bool writes = to_kubernetes ? request.method != "GET" : !aws::only_reads(request);
  // Renewals and long polls never end, and would draw nearly every crash.
  if (writes && !request.url.contains("/leases") && !request.body.contains("WaitTimeSeconds") &&
      stage_.percent(weather.crashes)) {
    crash_();
    if (stage_.percent(50)) co_return connection_reset();
  }
  if ((to_kubernetes && weather.cut_off) || stage_.percent(weather.lost_requests)) {
    co_return connection_reset();
  }
  if (to_kubernetes && stage_.percent(weather.refusals)) {
    if (request.method == "PATCH") co_return ApiServer::refuse(409, "Conflict", "it has changed");
    co_return stage_.percent(50) ? ApiServer::refuse(429, "TooManyRequests", "slow down")
                                 : ApiServer::refuse(500, "InternalError", "etcd timed out");
  }
  if (request.url.ends_with("/version")) co_return HttpResponse{.body = R"({"minor":"31"})"};
  if (writes) referee_.judge_write(request);

  const std::string url = request.url;
  const bool loses_reply = stage_.percent(weather.lost_replies);
  if (loses_reply && writes) {
    stage_.tell(
        fmt::format("the reply will be lost: {} {} {:.30}", request.method, url, request.body));
  }
  HttpClient& server = to_kubernetes ? static_cast<HttpClient&>(stage_.api) : aws_;
  Result<HttpResponse> reply = co_await server.send(std::move(request));
  co_return loses_reply ? connection_reset() : reply;
}

// What the server streams waits in a buffer, as it does in a socket, until the process reads it.
Task<Result<HttpResponse>> Link::watch(HttpRequest request) {
  const int epoch = watch_epoch_;
  std::string buffer;
  std::optional<Result<HttpResponse>> reply;
  Signal arrived(process_);
  const auto read = std::exchange(request.on_data, [&](std::string_view data) {
    buffer += data;
    arrived.notify();
    return true;
  });
  Scope stream(process_);
  stream.spawn(receive(stage_.api, std::move(request), reply, arrived));
  while (true) {
    if (buffer.empty() && !reply) co_await arrived.wait();
    co_await sleep(process_, stage_.up_to(stage_.percent(30) ? weather.watch_lag : 2ms));
    if (weather.cut_off || epoch != watch_epoch_) co_return connection_reset();
    if (!buffer.empty() && !read(std::exchange(buffer, {}))) co_return HttpResponse();
    if (reply) co_return *reply;
  }
}

}  // namespace tenon::simulation
