#include <benchmark/benchmark.h>
#include <fmt/ranges.h>

#include "base/text.hpp"
#include "bench/memory.hpp"
#include "bench/objects.hpp"
#include "control/cluster.hpp"
#include "runtime/virtual_loop.hpp"

namespace tenon::bench {
namespace {

// An API server that writes each page of a list as it is asked for, so that it holds no memory.
class Pages final : public HttpClient {
 public:
  Pages(Loop& loop, benchmark::State& state, int nodes, bool all_different)
      : loop_(loop),
        state_(state),
        lists_{
            {"pods", {nodes * pods_per_node, [=](int at) { return pod_json(at, all_different); }}},
            {"nodes", {nodes, node_json}},
            {"nodeclaims", {nodes, node_claim_json}},
            {"csinodes", {nodes, csi_node_json}},
            {"persistentvolumeclaims", {nodes * volumes_per_node, volume_claim_json}},
            {"persistentvolumes", {nodes * volumes_per_node, volume_json}},
            {"volumeattachments", {nodes * volumes_per_node, attachment_json}}} {}

  Task<Result<HttpResponse>> send(HttpRequest request) override {
    co_await sleep(loop_, request.on_data ? Duration(24h) : 1ms);
    state_.PauseTiming();
    HttpResponse response{.body = next_page(request.url)};
    state_.ResumeTiming();
    co_return response;
  }

 private:
  struct List {
    int size = 0;
    std::function<std::string(int)> write;
    int sent = 0;
  };

  std::string next_page(std::string_view url) {
    constexpr int page_size = 500;
    List& list = lists_[std::string(split(url.substr(0, url.find('?')), '/').back())];
    std::vector<std::string> items;
    while (list.sent < list.size && std::ssize(items) < page_size) {
      items.push_back(list.write(list.sent++));
    }
    return fmt::format(R"({{"metadata":{{"resourceVersion":"1","continue":"{}"}},"items":[{}]}})",
                       list.sent < list.size ? "more" : "", fmt::join(items, ","));
  }

  Loop& loop_;
  benchmark::State& state_;
  std::map<std::string, List> lists_;
};

// A cold start: the controller's caches list a whole cluster.
void cluster_state(benchmark::State& state, bool all_different) {
  const auto nodes = static_cast<int>(state.range(0));
  while (state.KeepRunning()) {
    const MemoryGrowth growth;
    VirtualLoop loop;
    Pages server(loop, state, nodes, all_different);
    kube::Client client(loop, server, {.server = "https://pages"});
    control::Cluster cluster(client);
    cluster.start();
    loop.advance(10min);
    if (std::cmp_not_equal(cluster.pods.size(), nodes * pods_per_node) ||
        std::cmp_not_equal(cluster.claims.size(), nodes) || cluster.problem()) {
      return state.SkipWithError("the cluster was not read whole");
    }
    state.counters["pods"] = static_cast<double>(cluster.pods.size());
    state.counters["MiB"] = growth.peak_mib();
  }
}

BENCHMARK_CAPTURE(cluster_state, realistic, false)
    ->Unit(benchmark::kMillisecond)
    ->Arg(50)
    ->Arg(500)
    ->Arg(5000);
BENCHMARK_CAPTURE(cluster_state, all_different, true)
    ->Unit(benchmark::kMillisecond)
    ->Arg(50)
    ->Arg(500)
    ->Arg(5000);

}  // namespace
}  // namespace tenon::bench
