#include "runtime/async.hpp"

#include <gtest/gtest.h>

#include "runtime/curl_client.hpp"
#include "runtime/http_server.hpp"
#include "runtime/pacing.hpp"
#include "runtime/process.hpp"
#include "runtime/virtual_loop.hpp"

namespace tenon {
namespace {

Task<int> value_after(Loop& loop, Duration delay, int value) {
  co_await sleep(loop, delay);
  co_return value;
}

Task<> count_forever(Loop& loop, int& count) {
  while (true) count += co_await value_after(loop, 1s, 1);
}

Task<int> at_once() { co_return 1; }

Task<int> sum_of_many(int count) {
  int sum = 0;
  for (int i = 0; i < count; ++i) sum += co_await at_once();
  co_return sum;
}

TEST(Task, RunsSideBySideAndKeepsTheOrderOfResults) {
  VirtualLoop loop;
  std::vector<Task<int>> tasks;
  for (const int wait : {3, 1, 2}) tasks.push_back(value_after(loop, wait * 1s, wait));
  EXPECT_EQ(loop.run(all_of(loop, std::move(tasks))), (std::vector{3, 1, 2}));
  EXPECT_EQ(loop.steady().time_since_epoch(), 3s);
}

TEST(Task, WaitsForItsTurnWhenOnlySomeMayRunAtOnce) {
  VirtualLoop loop;
  std::vector<Task<int>> tasks;
  for (const int wait : {3, 1, 4, 1}) tasks.push_back(value_after(loop, wait * 1s, wait));
  EXPECT_EQ(loop.run(all_of(loop, std::move(tasks), 2)), (std::vector{3, 1, 4, 1}));
  EXPECT_EQ(loop.steady().time_since_epoch(), 5s);
}

TEST(Task, EndsWithItsScope) {
  VirtualLoop loop;
  int count = 0;
  {
    Scope scope(loop);
    scope.spawn(count_forever(loop, count));
    loop.advance(2500ms);
  }
  loop.advance(1h);
  EXPECT_EQ(count, 2);
}

TEST(Task, AMillionThatNeverWaitNeedNoStack) {
  EXPECT_EQ(VirtualLoop().run(sum_of_many(1'000'000)), 1'000'000);
}

TEST(RateLimiter, AllowsABurstAndThenItsRate) {
  VirtualLoop loop;
  RateLimiter limiter(loop, 10, 5);
  Scope scope(loop);
  for (int i = 0; i < 25; ++i) scope.spawn(limiter.acquire());
  EXPECT_EQ(scope.size(), 20U);
  loop.advance(1050ms);
  EXPECT_EQ(scope.size(), 10U);
  EXPECT_FALSE(limiter.try_acquire());
}

TEST(Process, GivesOutputOrSaysWhatWentWrong) {
  EXPECT_EQ(run_program({{"sh", "-c", R"(printf %s "$WORD $1")", "sh", "$(b);"}, {{"WORD", "a"}}}),
            "a $(b);");
  EXPECT_EQ(run_program({{"sh", "-c", "echo why >&2; exit 3"}}).error().message, "sh failed: why");
  EXPECT_EQ(run_program({{"no-such-program"}}).error().kind, ErrorKind::not_found);
  EXPECT_EQ(run_program({.argv = {"sleep", "600"}, .timeout = 10ms}).error().message,
            "sleep did not end within 10ms");
}

class Http : public ::testing::Test {
 protected:
  Result<HttpResponse> send(HttpRequest request) {
    request.url = fmt::format("http://127.0.0.1:{}{}", server_->port(), request.url);
    Result<HttpResponse> reply;
    Scope scope(loop_);
    scope.spawn(exchange(std::move(request), reply));
    loop_.run();
    return reply;
  }

 private:
  Task<> exchange(HttpRequest request, Result<HttpResponse>& reply) {
    reply = co_await client_->send(std::move(request));
    loop_.stop();
  }
  Task<HttpResponse> echo(HttpRequest request) {
    if (request.url == "/slow") co_await sleep(loop_, 1h);
    co_return HttpResponse{
        request.url == "/drop" ? 0 : 201,
        {{"X-Seen", request.method + ' ' + std::string(header(request.headers, "x-sent"))}},
        request.body};
  }

  SystemLoop loop_;
  std::unique_ptr<HttpClient> client_ = make_curl_client(loop_);
  std::unique_ptr<HttpServer> server_ =
      HttpServer::listen(loop_, "127.0.0.1", 0, std::bind_front(&Http::echo, this)).value();
};

TEST_F(Http, CarriesLargeBodiesBothWaysOnOneConnection) {
  for (const std::size_t size : {0, 10, 3'000'000}) {
    const std::string body(size, 'x');
    const auto reply =
        send({.method = "PATCH", .url = "/", .headers = {{"X-Sent", "hello"}}, .body = body});
    ASSERT_TRUE(reply) << reply.error().message;
    EXPECT_EQ(reply->status, 201);
    EXPECT_EQ(header(reply->headers, "x-seen"), "PATCH hello");
    EXPECT_TRUE(reply->body == body);
  }
}

TEST_F(Http, AStreamCanBeEndedEarly) {
  int pieces = 0;
  EXPECT_TRUE(send({.method = "POST",
                    .url = "/",
                    .body = std::string(3'000'000, 'x'),
                    .on_data = [&](std::string_view) { return ++pieces < 2; }}));
  EXPECT_EQ(pieces, 2);
}

TEST_F(Http, NoReplyIsUnreachable) {
  EXPECT_TRUE(failed_with(send({.url = "/drop"}), ErrorKind::unreachable));
  EXPECT_TRUE(failed_with(send({.url = "/slow", .timeout = 20ms}), ErrorKind::unreachable));
}

}  // namespace
}  // namespace tenon
