#include "sandbox/host/startup.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "sandbox/host/admin.hpp"
#include "sandbox/host/layout.hpp"
#include "sandbox/openshift/manifests.hpp"

namespace tenon::embedded {
std::string_view sandbox_manifests();
}

namespace tenon::sandbox {
namespace {

// Far more than it takes, since a busy machine is no reason to give up.
constexpr Duration patience = 3min;

std::string log_tail(const Folder& folder, std::string_view component) {
  const std::string path = folder.file(fmt::format("{}.log", component));
  const std::string log = read_file(path).value_or("");
  const auto lines = split(trim(log), '\n');
  std::string tail = fmt::format("{} ends with:", path);
  for (const std::string_view line :
       std::span(lines).last(std::min<std::size_t>(lines.size(), 5))) {
    tail += "\n  " + shorten(line, 400);
  }
  return tail;
}

}  // namespace

Startup::Startup(Loop& loop, HttpClient& http, Folder folder, Settings settings, kube::Config admin)
    : loop_(loop),
      http_(http),
      folder_(std::move(folder)),
      settings_(std::move(settings)),
      client_(loop, http, admin),
      management_(loop, http,
                  {.server = settings_.url(Port::management),
                   .transport = admin.transport,
                   .token = admin.token}) {}

Task<Result<>> Startup::everything(bool with_controller) {
  Result<> done = start(folder_, "etcd");
  if (done) done = co_await ready("etcd");
  if (done) done = start(folder_, "apiserver");
  if (done && settings_.cluster().flavor == Flavor::hosted) done = start(folder_, "management");
  if (done) done = co_await ready("apiserver");

  constexpr std::array others{"controller-manager", "scheduler", "simulator"};
  if (done) done = start(folder_, "controller-manager");
  if (done) done = start(folder_, "scheduler");
  if (done) done = co_await install_everything();
  if (done) done = start(folder_, "simulator");
  if (done) done = co_await ready("simulator");
  if (done && with_controller) done = start(folder_, "controller");
  for (const char* component : others) {
    if (done) done = co_await ready(component);
  }
  if (done && with_controller) done = co_await ready("controller");
  co_return done;
}

Task<Result<>> Startup::ready(std::string_view component) {
  return until(component, [this, component] {
    if (component == "etcd") return answers(settings_.url(Port::etcd) + "/health");
    if (component == "simulator") return answers(settings_.url(Port::aws) + "/readyz");
    if (component == "controller") return answers(settings_.url(Port::probes) + "/readyz");
    // Making this account is among the controller manager's first deeds.
    if (component == "controller-manager") {
      return api_has(client_, "/api/v1/namespaces/default/serviceaccounts/default", "");
    }
    return api_has(component == "management" ? management_ : client_, "/readyz", "ok");
  });
}

Task<Result<>> Startup::until(std::string_view component, Probe probe) {
  const Instant deadline = loop_.steady() + patience;
  while (true) {
    const bool answered = co_await probe();
    if (!running(folder_, component)) {
      co_return fail(ErrorKind::failed, "the {} has stopped. {}", component,
                     log_tail(folder_, component));
    }
    if (answered) co_return Result<>();
    if (loop_.steady() > deadline) {
      co_return fail(ErrorKind::not_ready, "the {} is not ready after {}. {}", component,
                     format_duration(patience), log_tail(folder_, component));
    }
    co_await sleep(loop_, 100ms);
  }
}

Task<bool> Startup::answers(std::string url) {
  HttpRequest request{.url = std::move(url), .timeout = 5s};
  const auto reply = co_await http_.send(std::move(request));
  co_return reply && reply->ok();
}

Task<bool> Startup::api_has(kube::Client& server, std::string path, std::string text) {
  kube::Client::Request request{.path = std::move(path), .timeout = 5s, .obey_retry_after = false};
  const auto reply = co_await server.send(std::move(request));
  co_return reply && reply->contains(text);
}

Task<Result<>> Startup::install_everything() {
  const Cluster cluster = settings_.cluster();
  std::string stream(embedded::sandbox_manifests());
  if (cluster.flavor != Flavor::eks) stream += openshift_manifests(cluster);
  Result<> done = co_await install(client_, std::move(stream));
  if (!done) co_return done;
  if (cluster.flavor != Flavor::hosted) co_return co_await sign_in_controller();

  done = co_await ready("management");
  if (!done) co_return done;
  const std::string guest = read_file(folder_.state("controller.kubeconfig")).value_or("");
  co_return co_await install(management_, management_manifests(cluster, guest));
}

Task<Result<>> Startup::install(kube::Client& server, std::string stream) {
  const std::vector<YamlDocument> manifests = parse_yaml(stream).value();
  std::vector<std::string> definitions;
  std::vector<std::string> others;
  for (const YamlDocument& manifest : manifests) {
    const std::string path = path_of_manifest(manifest.json);
    if (path.contains("openshift") && settings_.cluster().flavor == Flavor::eks) continue;
    (path.contains("/customresourcedefinitions/") ? definitions : others).push_back(manifest.json);
  }
  Result<> done;
  for (const std::string& manifest : definitions) {
    if (done) done = co_await apply_manifest(server, manifest);
  }
  for (const std::string& manifest : definitions) {
    Probe established = [&] {
      return api_has(server, path_of_manifest(manifest), R"("type":"Established","status":"True")");
    };
    if (done) done = co_await until("apiserver", std::move(established));
  }
  for (const std::string& manifest : others) {
    if (done) done = co_await apply_manifest(server, manifest);
  }
  co_return done;
}

Task<Result<>> Startup::sign_in_controller() {
  const api::ObjectKey account{"kube-system", "tenon"};
  co_return (co_await token_for(client_, account)).and_then([&](const std::string& token) {
    return write_kubeconfig(folder_, settings_.url(Port::apiserver),
                            folder_.state("controller.kubeconfig"), token, account.ns);
  });
}

}  // namespace tenon::sandbox
