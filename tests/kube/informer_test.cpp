#include "kube/informer.hpp"

#include <gtest/gtest.h>

#include "api/node.hpp"
#include "kube/events.hpp"
#include "kube/fence.hpp"
#include "kube/lease.hpp"
#include "kube/work_queue.hpp"
#include "runtime/log.hpp"
#include "runtime/virtual_loop.hpp"
#include "tests/support/api_server.hpp"

namespace tenon::kube {
namespace {

using api::Node;
using testing::ApiServer;
using testing::yaml;

class Kube : public ::testing::Test {
 protected:
  static json::Object node(std::string_view name) {
    return {{"metadata", json::Object{{"name", name}}}};
  }
  [[nodiscard]] std::ptrdiff_t requests_with(std::string_view text) const {
    return std::ranges::count_if(api.requests,
                                 [&](const std::string& each) { return each.contains(text); });
  }
  void sync() {
    nodes.start();
    loop.advance(1s);
  }

  VirtualLoop loop;
  ApiServer api{loop};
  Client client{loop, api, {.server = "https://model"}};
  Informer<Node> nodes{client, api::read_node};
};

TEST_F(Kube, InformerListsInPagesAndThenOnlyWatches) {
  for (int i = 0; i < 600; ++i) api.create(Node::kind, node(fmt::format("n{}", i)));
  sync();
  EXPECT_EQ(nodes.size(), 600U);
  api.remove(Node::kind, {"", "n0"});
  // Other kinds move the version on, which only a bookmark tells us.
  api.create({"v1", "Secret", "secrets"}, node("other"));
  loop.advance(4min);
  api.compact();
  loop.advance(20min);
  EXPECT_EQ(nodes.size(), 599U);
  EXPECT_EQ(requests_with("limit="), 3);
}

TEST_F(Kube, InformerCatchesUpPastAWatchThatHasFallenBehind) {
  sync();
  api.hold_watches(true);
  api.create(Node::kind, node("unseen"));
  EXPECT_TRUE(loop.run(nodes.catch_up()));
  EXPECT_NE(nodes.named("unseen"), nullptr);

  api.remove(Node::kind, {"", "unseen"});
  api.hold_watches(false);
  loop.advance(1s);
  EXPECT_EQ(nodes.size(), 0U);
}

TEST_F(Kube, ACreationWhoseReplyIsLostShowsByTheTimeThatItFails) {
  sync();
  api.hold_watches(true);
  api.intercept = [this](const HttpRequest& request) -> std::optional<HttpResponse> {
    if (request.method != "POST") return std::nullopt;
    api.create(Node::kind, node("made"));
    return ApiServer::refuse(504, "Timeout", "it may still complete");
  };
  EXPECT_FALSE(loop.run(nodes.create({"", "made"}, node("made"))));
  EXPECT_NE(nodes.named("made"), nullptr);
}

TEST_F(Kube, InformerListsAgainAfter410AndReportsWhatItMissed) {
  for (const char* name : {"gone", "reborn", "same"}) api.create(Node::kind, node(name));
  sync();
  std::vector<std::string> heard;
  nodes.on_change([&](const auto& before, const auto& after) {
    heard.push_back((after ? "+" : "-") + (after ? after : before)->meta.name);
  });
  api.hold_watches(true);
  for (const char* name : {"gone", "reborn"}) api.remove(Node::kind, {"", name});
  api.create(Node::kind, node("reborn"));
  api.compact();
  api.hold_watches(false);
  loop.advance(5s);
  EXPECT_EQ(heard, (std::vector<std::string>{"-reborn", "+reborn", "-gone"}));
}

TEST_F(Kube, InformerKeepsItsObjectsThroughAnOutageAndBacksOff) {
  api.create(Node::kind, node("a"));
  sync();
  api.set_down(true);
  loop.advance(10min);
  EXPECT_EQ(nodes.size(), 1U);
  EXPECT_TRUE(nodes.problem()->message.contains("cannot reach the API server at https://model"));
  EXPECT_LT(api.requests.size(), 80U);
  api.set_down(false);
  loop.advance(11s);
  EXPECT_EQ(nodes.problem(), std::nullopt);
}

TEST_F(Kube, InformerTakesNoOtherReplyForAnEmptyList) {
  for (const auto& [reply, words] :
       {std::pair{HttpResponse{.body = "{}"}, "expected a list's version"},
        {HttpResponse{.body = "<html>"}, "not valid JSON"},
        {ApiServer::refuse(404, "NotFound", ""), "install the CRDs"},
        {ApiServer::refuse(403, "Forbidden", "nodes is forbidden"), "grant the roles"}}) {
    api.intercept = [&](const HttpRequest&) { return reply; };
    Informer<Node> fresh(client, api::read_node);
    fresh.start();
    loop.advance(1s);
    EXPECT_FALSE(fresh.synced());
    EXPECT_TRUE(fresh.problem()->message.contains(words)) << fresh.problem()->message;
  }
}

TEST_F(Kube, InformerShowsOurWritesAtOnceAndNeverGoesBack) {
  sync();
  api.hold_watches(true);
  const auto created = loop.run(nodes.create({"", "a"}, node("a"))).value();
  const auto patched = loop.run(nodes.patch({"", "a"}, add_finalizer(created->meta, "x"))).value();
  EXPECT_EQ(nodes.named("a"), patched);
  EXPECT_TRUE(failed_with(loop.run(nodes.patch({"", "a"}, add_finalizer(created->meta, "y"))),
                          ErrorKind::conflict));
  api.hold_watches(false);
  loop.advance(1s);
  EXPECT_EQ(nodes.named("a"), patched);

  ASSERT_TRUE(loop.run(nodes.remove(patched->meta)));
  EXPECT_TRUE(nodes.named("a")->meta.deleting());
  // The watch shows this deletion before its reply arrives, which must not bring the object back.
  EXPECT_TRUE(
      failed_with(loop.run(nodes.patch({"", "a"}, remove_finalizer(nodes.named("a")->meta, "x"))),
                  ErrorKind::not_found));
  EXPECT_EQ(nodes.size(), 0U);
}

TEST_F(Kube, InformerSkipsAnObjectThatItCannotRead) {
  api.create(Node::kind,
             yaml("{metadata: {name: odd}, spec: {taints: [{key: a, effect: Someday}]}}"));
  api.create(Node::kind, node("plain"));
  sync();
  EXPECT_EQ(nodes.size(), 1U);
  EXPECT_TRUE(nodes.unreadable().at({"", "odd"}).contains("spec.taints[0].effect"));
  api.patch(Node::kind, {"", "odd"}, yaml("spec: null"));
  loop.advance(1s);
  EXPECT_TRUE(nodes.size() == 2 && nodes.unreadable().empty());
}

TEST_F(Kube, RepeatedEventsAreDroppedAndThenCounted) {
  Recorder events(client);
  for (int minute = 0; minute < 5; ++minute) {
    events.publish(Node{.meta = {.name = "a", .uid = "1"}},
                   {.reason = "Why", .message = "because"});
    loop.advance(1min);
  }
  const auto stored = api.list({"v1", "Event", "events"});
  ASSERT_EQ(stored.size(), 1U);
  EXPECT_EQ(stored[0].at("count"), 3);
}

class Queue : public ::testing::Test {
 protected:
  Queue() { queue.start(); }
  Task<Result<Next>> reconcile(ObjectKey /*key*/) {
    runs.push_back(loop.steady().time_since_epoch() / 1s);
    co_await sleep(loop, 1s);
    co_return outcome;
  }

  VirtualLoop loop;
  Result<Next> outcome;
  std::vector<std::int64_t> runs;
  WorkQueue queue{loop, {.name = "test", .kind = "Node"}, std::bind_front(&Queue::reconcile, this)};
  ObjectKey key{"", "a"};
};

TEST_F(Queue, ChangesDuringARunCauseOneMoreRunAfterIt) {
  for (int i = 0; i < 3; ++i) {
    queue.add(key);
    loop.advance(100ms);
  }
  loop.advance(1min);
  EXPECT_EQ(runs, (std::vector<std::int64_t>{0, 1}));
}

TEST_F(Queue, NoChangeCutsABackOffShort) {
  outcome = fail(ErrorKind::failed, "broken");
  for (int i = 0; i < 200; ++i) {
    queue.add(key);
    loop.advance(100ms);
  }
  EXPECT_EQ(runs, (std::vector<std::int64_t>{0, 2, 5, 10, 19}));
}

TEST_F(Queue, AFailureIsLogged) {
  outcome = fail(ErrorKind::unreachable, "no reply");
  EXPECT_TRUE(log::configure(log::Level::info, {"stderr"}, ""));
  ::testing::internal::CaptureStderr();
  queue.add(key);
  loop.advance(10s);
  EXPECT_TRUE(::testing::internal::GetCapturedStderr().contains("no reply"));
}

TEST_F(Kube, OnlyAWriteThatTheFenceHeldBackIsNotLoggedAsAnError) {
  Fence fence(api, [] { return true; });
  Client fenced(loop, fence, {.server = "https://model"});
  const auto logged = [&](Client& through) {
    EXPECT_TRUE(log::configure(log::Level::info, {"stderr"}, ""));
    const auto written = loop.run(through.patch(Node::kind, {.name = "absent"}, {}));
    ::testing::internal::CaptureStderr();
    log::error("cannot write", written.error());
    return ::testing::internal::GetCapturedStderr();
  };
  EXPECT_EQ(logged(fenced), "");
  EXPECT_TRUE(logged(client).contains("cannot write"));
}

// Stands for the lease, and holds it for as long as it can.
struct Candidate {
  Candidate(VirtualLoop& loop, HttpClient& http, const std::string& name)
      : client(loop, http, {.server = "https://model"}),
        lease(client, {{"ns", "lease"}, name}),
        scope(loop) {
    scope.spawn(run());
  }
  Task<> run() {
    co_await lease.acquire();
    co_await lease.hold();
  }

  Client client;
  Lease lease;
  Scope scope;
};

TEST_F(Kube, TwoNeverHoldTheLeaseAtOnce) {
  bool cut_off = false;
  Fence network(api, [&] { return cut_off; });
  const Candidate first(loop, network, "first");
  loop.advance(1s);
  const Candidate second(loop, api, "second");
  loop.advance(5min);
  ASSERT_TRUE(first.lease.held());

  cut_off = true;
  for (int step = 0; step < 200; ++step) {
    ASSERT_FALSE(first.lease.held() && second.lease.held());
    loop.advance(100ms);
  }
  EXPECT_TRUE(second.lease.held());
  cut_off = false;
  loop.advance(3s);
  EXPECT_EQ(first.scope.size(), 0U);
}

TEST_F(Kube, AnOutageSuspendsTheLeaseAndAReleaseHandsItOver) {
  auto first = std::make_unique<Candidate>(loop, api, "first");
  loop.advance(1s);
  api.set_down(true);
  loop.advance(1min);
  EXPECT_FALSE(first->lease.held());
  api.set_down(false);
  const Candidate second(loop, api, "second");
  loop.advance(3s);
  ASSERT_TRUE(first->lease.held());

  ASSERT_TRUE(loop.run(first->lease.release()));
  first.reset();
  loop.advance(3s);
  EXPECT_TRUE(second.lease.held());
}

}  // namespace
}  // namespace tenon::kube
