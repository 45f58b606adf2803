// The process that plays AWS and the kubelets.
#include <cstdio>

#include "base/text.hpp"
#include "runtime/curl_client.hpp"
#include "runtime/http_server.hpp"
#include "sandbox/aws/steering.hpp"
#include "sandbox/cli/commands.hpp"
#include "sandbox/cli/session.hpp"
#include "sandbox/host/settings.hpp"
#include "sandbox/nodes/kubelets.hpp"
#include "sandbox/openshift/operators.hpp"

namespace tenon::sandbox {
namespace {

using File = std::unique_ptr<std::FILE, decltype([](std::FILE* file) { std::fclose(file); })>;

json::Object to_json(const HttpHeaders& headers) {
  json::Object object;
  for (const auto& [name, value] : headers) object[lower_case(name)] = value;
  return object;
}

void record(std::FILE* traffic, const HttpRequest& request, const HttpResponse& response) {
  const json::Object asked{{"method", request.method},
                           {"url", request.url},
                           {"headers", to_json(request.headers)},
                           {"body", request.body}};
  const json::Object answered{
      {"status", response.status}, {"headers", to_json(response.headers)}, {"body", response.body}};
  fmt::print(traffic, "{}\n", json::text(json::Object{{"request", asked}, {"response", answered}}));
  std::fflush(traffic);
}

Task<HttpResponse> answer(Simulator& simulator, std::FILE* traffic, HttpRequest request) {
  if (request.url == "/readyz") co_return HttpResponse{.body = "ok"};
  if (request.url.starts_with(steering_path)) co_return steer(simulator, request);
  HttpResponse response = co_await simulator.handle(request);
  if (traffic != nullptr) record(traffic, request, response);
  co_return response;
}

Result<> simulate(const Folder& folder) {
  const Result<Settings> settings = load_settings(folder);
  Result<AccountOptions> options = settings.and_then(account_options);
  if (!options) return std::unexpected(options.error());
  const auto admin = kube::load_kubeconfig({folder.file("kubeconfig")});
  if (!admin) return std::unexpected(admin.error());
  options->cluster.ca = admin->transport.ca;
  options->seed = Random::from_system().next();

  const std::string traffic_path = folder.file("aws-traffic.jsonl");
  const File traffic(settings->record ? std::fopen(traffic_path.c_str(), "we") : nullptr);
  if (settings->record && !traffic) return fail(ErrorKind::failed, "cannot write {}", traffic_path);

  SystemLoop loop;
  const auto http = make_curl_client(loop);
  // It speaks for thousands of kubelets, whose queues bound the calls in flight.
  kube::Client client(loop, *http, *admin, {.per_second = 10'000, .burst = 10'000});
  Simulator simulator(loop, std::move(*options));
  Kubelets kubelets(simulator.account(), client, *http);

  kube::Config management_config = *admin;
  management_config.server = settings->url(Port::management);
  kube::Client management(loop, *http, std::move(management_config));
  std::optional<BootDataProducer> producer;
  std::optional<CredentialMinter> minter;
  const Flavor flavor = settings->cluster().flavor;
  if (flavor == Flavor::hosted) producer.emplace(simulator.account(), client, management);
  if (flavor == Flavor::standalone) minter.emplace(client);

  const auto server = HttpServer::listen(
      loop, "127.0.0.1", settings->port(Port::aws),
      [&](HttpRequest request) { return answer(simulator, traffic.get(), std::move(request)); });
  if (!server) return std::unexpected(server.error());
  loop.on_termination([&loop] { loop.stop(); });
  loop.run();
  return {};
}

}  // namespace

int simulate_command(Arguments arguments) {
  return CommandLine("simulate", "Play AWS and the kubelets. `up` runs this.")
      .run(arguments, simulate);
}

}  // namespace tenon::sandbox
