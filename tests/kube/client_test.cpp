#include "kube/client.hpp"

#include <cstdio>

#include <gtest/gtest.h>

#include "api/pod.hpp"
#include "runtime/virtual_loop.hpp"
#include "tests/support/api_server.hpp"

namespace tenon::kube {
namespace {

namespace fs = std::filesystem;
using testing::ApiServer;

class KubeClient : public ::testing::Test {
 protected:
  KubeClient() {
    std::string pattern = fs::temp_directory_path() / "tenon-XXXXXX";
    folder = mkdtemp(pattern.data());
    api.intercept = [this](const HttpRequest& request) -> std::optional<HttpResponse> {
      tokens.emplace_back(header(request.headers, "Authorization"));
      if (replies.empty()) return HttpResponse{.body = "{}"};
      HttpResponse reply = replies.front();
      replies.pop_front();
      return reply;
    };
  }
  void TearDown() override { fs::remove_all(folder); }

  fs::path write(const std::string& name, std::string_view text) const {
    std::FILE* const file = std::fopen((folder / name).c_str(), "w");
    std::fwrite(text.data(), 1, text.size(), file);
    std::fclose(file);
    return folder / name;
  }
  Result<Config> config_with(std::string_view user, std::string_view cluster = "") const {
    return load_kubeconfig({write("config", fmt::format(R"(
      current-context: c
      contexts: [{{name: c, context: {{cluster: k, user: u, namespace: team}}}}]
      clusters: [{{name: k, cluster: {{server: 'https://model/', {}}}}}]
      users: [{{name: u, user: {{{}}}}}])",
                                                        cluster, user))});
  }
  Result<std::string> get(Client& client) {
    return loop.run(client.get(api::Pod::kind, {"a", "b"}));
  }

  fs::path folder;
  VirtualLoop loop;
  ApiServer api{loop};
  std::deque<HttpResponse> replies;
  std::vector<std::string> tokens;
};

TEST_F(KubeClient, ReadsCertificatesFromDataOrFromFilesBesideTheKubeconfig) {
  write("key.pem", "KEY");
  const Config config = config_with("client-certificate-data: Q0VSVA==, client-key: key.pem",
                                    "certificate-authority-data: Q0E=")
                            .value();
  EXPECT_EQ(config.server, "https://model");
  EXPECT_EQ(config.ns, "team");
  EXPECT_EQ(config.transport.ca + config.transport.client_certificate + config.transport.client_key,
            "CACERTKEY");
  EXPECT_FALSE(config.transport.skip_verification);
}

TEST_F(KubeClient, TheFirstOfSeveralKubeconfigsWins) {
  ASSERT_TRUE(config_with("token: second"));
  const fs::path first = write("first", "users: [{name: u, user: {token: first}}]\r\n");
  EXPECT_EQ(load_kubeconfig({folder / "absent", first, folder / "config"}).value().token, "first");
}

TEST_F(KubeClient, ABadKubeconfigIsExplained) {
  const auto says = [](const Result<Config>& config, std::string_view words) {
    EXPECT_TRUE(config.error_or(Error{}).message.contains(words))
        << config.error_or(Error{}).message;
  };
  says(config_with("client-key: absent.pem"), "users[0].user.client-key: cannot read");
  says(config_with("as: admin"), "impersonation is not supported");
  says(load_kubeconfig({folder / "config"}, "other"), "no context named \"other\"");
  says(load_kubeconfig({folder / "absent"}), "set KUBECONFIG");
  says(load_kubeconfig({write("broken", "a: [")}), "broken: line");
}

TEST_F(KubeClient, FollowsATokenFileAsItRotates) {
  write("token", "one\n");
  Client client(loop, api, config_with("tokenFile: token").value());
  ASSERT_TRUE(get(client));
  write("token", "two");
  loop.advance(61s);
  ASSERT_TRUE(get(client));

  write("token", "three");
  loop.advance(5s);
  replies = {ApiServer::refuse(401, "Unauthorized", "")};
  ASSERT_TRUE(get(client));
  EXPECT_EQ(tokens,
            (std::vector<std::string>{"Bearer one", "Bearer two", "Bearer two", "Bearer three"}));
}

TEST_F(KubeClient, RunsAPlugInAgainOnlyWhenItsTokenIsAboutToExpire) {
  const fs::path plugin = write("plugin", R"sh(#!/bin/sh
    echo >> "$1"
    echo "{\"status\": {\"token\": \"$PREFIX$(wc -l < "$1")\", \"expirationTimestamp\": \"2026-01-01T00:15:00Z\"}}")sh");
  fs::permissions(plugin, fs::perms::owner_all);
  Client client(loop, api,
                config_with(fmt::format("exec: {{apiVersion: v1, command: ./plugin, args: ['{}'], "
                                        "env: [{{name: PREFIX, value: t}}]}}",
                                        (folder / "runs").string()))
                    .value());
  for (const Duration wait : {0min, 10min, 5min}) {
    loop.advance(wait);
    ASSERT_TRUE(get(client));
  }
  EXPECT_EQ(tokens, (std::vector<std::string>{"Bearer t1", "Bearer t1", "Bearer t2"}));
}

TEST_F(KubeClient, AMissingPlugInIsNamedWithItsHint) {
  Client client(
      loop, api,
      config_with("exec: {apiVersion: v1, command: no-such-plugin, installHint: Get it.}").value());
  const std::string message = get(client).error().message;
  EXPECT_TRUE(message.contains("no-such-plugin") && message.contains("Get it.")) << message;
}

TEST_F(KubeClient, ObeysRetryAfterExceptForEvictions) {
  Client client(loop, api, config_with("").value());
  const HttpResponse busy{.status = 429, .headers = {{"retry-after", "7"}}};
  replies = {busy, busy};
  ASSERT_TRUE(get(client));
  EXPECT_EQ(loop.steady().time_since_epoch() / 1s, 14);

  replies = {busy};
  EXPECT_TRUE(failed_with(loop.run(client.evict({"a", "b"}, "uid")), ErrorKind::throttled));
  EXPECT_EQ(api.requests.back(), "POST /api/v1/namespaces/a/pods/b/eviction");
}

struct SlowServer final : HttpClient {
  SlowServer(Loop& on, Duration takes) : loop(on), delay(takes) {}

  Task<Result<HttpResponse>> send(HttpRequest /*request*/) override {
    ++received;
    co_await sleep(loop, delay);
    co_return HttpResponse{.body = "{}"};
  }

  Loop& loop;
  Duration delay;
  int received = 0;
};

Task<> ask(Client& client, Client::Request request = {}) {
  EXPECT_TRUE(co_await client.send(std::move(request)));
}

TEST_F(KubeClient, DoesNotPileRequestsOnASlowServer) {
  SlowServer server(loop, 1s);
  Client client(loop, server, config_with("").value());
  Scope scope(loop);
  for (int i = 0; i < 100; ++i) scope.spawn(ask(client));
  loop.advance(500ms);
  EXPECT_EQ(server.received, 20);
  scope.spawn(ask(client, {.on_data = [](std::string_view) { return true; }}));
  EXPECT_EQ(server.received, 21) << "a watch takes no turn";
  loop.advance(1s);
  EXPECT_EQ(server.received, 41);
}

TEST_F(KubeClient, RequestsThatHangOrAreCancelledGiveUpTheirTurn) {
  SlowServer server(loop, 1min);
  Client client(loop, server, config_with("").value());
  {
    Scope cancelled(loop);
    for (int i = 0; i < 50; ++i) cancelled.spawn(ask(client));
    loop.advance(500ms);
    ASSERT_EQ(server.received, 20);
  }
  server.received = 0;
  Scope scope(loop);
  for (int i = 0; i < 50; ++i) scope.spawn(ask(client));
  loop.advance(500ms);
  EXPECT_EQ(server.received, 20);
  loop.advance(2s);
  EXPECT_EQ(server.received, 40);
}

TEST_F(KubeClient, KeepsToItsRateLimit) {
  Client client(loop, api, config_with("").value(), {.per_second = 10, .burst = 5});
  for (int i = 0; i < 35; ++i) ASSERT_TRUE(get(client));
  EXPECT_EQ(loop.steady().time_since_epoch() / 1s, 3);
}

}  // namespace
}  // namespace tenon::kube
