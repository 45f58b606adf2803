#include <cstdio>

#include "cli/commands.hpp"
#include "cli/run/controller.hpp"
#include "openshift/platform.hpp"
#include "runtime/curl_client.hpp"
#include "runtime/http_server.hpp"

namespace tenon::cli {
namespace {

// Well inside a pod's default grace period.
constexpr Duration longest_stop = 8s;

HttpResponse text_reply(int status, std::string body) {
  return {status, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}, std::move(body)};
}

std::string_view path_of(const HttpRequest& request) {
  return std::string_view(request.url).substr(0, request.url.find('?'));
}

Task<HttpResponse> answer_probe(const Controller& controller, HttpRequest request) {
  // That the loop answers at all is what liveness means.
  if (path_of(request) == "/healthz") co_return text_reply(200, "ok\n");
  if (path_of(request) != "/readyz") co_return text_reply(404, "try /healthz or /readyz\n");
  const auto problem = controller.problem();
  co_return problem ? text_reply(503, problem->message + '\n') : text_reply(200, "ok\n");
}

Task<HttpServer::LongResponse> answer_scrape(const Controller& controller, HttpRequest request) {
  if (path_of(request) != "/metrics") co_return {text_reply(404, "try /metrics\n")};
  co_return {text_reply(200, controller.metrics()),
             [reader = controller.object_metrics()]() mutable { return reader.next(); }};
}

Task<> stop_loop_after(SystemLoop& loop, Task<> task) {
  co_await task;
  loop.stop();
}

Task<> ask_openshift(SystemLoop& loop, HttpClient& http, kube::Config config, RunOptions& options,
                     Result<>& outcome) {
  outcome =
      co_await openshift::fill_in(options.aws, options.openshift, loop, http, std::move(config));
}

Result<> serve(RunOptions options) {
  auto config = kube::find_config(options.kubeconfig, options.context);
  if (!config) return std::unexpected(config.error());
  SystemLoop loop;
  Random random = Random::from_system();
  const std::unique_ptr<HttpClient> http = make_curl_client(loop);
  const auto run_until_done = [&loop](Task<> task) {
    Scope scope(loop);
    scope.spawn(stop_loop_after(loop, std::move(task)));
    loop.run();
  };
  Result<> complete;
  run_until_done(ask_openshift(loop, *http, *config, options, complete));
  if (!complete) return complete;
  const auto created = Controller::create({loop, random, *http}, options, std::move(*config));
  if (!created) return std::unexpected(created.error());
  Controller& controller = **created;

  const auto probes = HttpServer::listen(loop, options.bind_address, options.probe_port,
                                         std::bind_front(answer_probe, std::cref(controller)));
  if (!probes) return fail("--health-probe-port", probes.error());
  const auto scrapes = HttpServer::listen(loop, options.bind_address, options.metrics_port,
                                          std::bind_front(answer_scrape, std::cref(controller)));
  if (!scrapes) return fail("--metrics-port", scrapes.error());

  bool asked_to_stop = false;
  loop.on_termination([&loop, &asked_to_stop] {
    asked_to_stop = true;
    loop.stop();
  });
  log::info("starting", {{"cluster", options.aws.cluster_name}});
  for (const auto& [name, why] : options.ignored) {
    log::info("ignoring a setting", {{"setting", name}, {"reason", why}});
  }
  run_until_done(controller.run());
  if (!asked_to_stop)
    return fail(ErrorKind::conflict, "another process has taken the leader lease");

  log::info("stopping");
  const Loop::Timer deadline = loop.after(longest_stop, [&loop] { loop.stop(); });
  run_until_done(controller.stop());
  return {};
}

}  // namespace

int run_command(Arguments arguments) {
  const auto options = parse_run_options(arguments);
  if (!options) return options.error();
  const Result<> outcome =
      log::configure(options->log_level, options->log_outputs, {}).and_then([&] {
        return serve(*options);
      });
  if (!outcome) log::error("cannot run", outcome.error());
  return outcome ? 0 : 1;
}

}  // namespace tenon::cli
