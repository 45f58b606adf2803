#include "sandbox/host/startup.hpp"

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "sandbox/host/layout.hpp"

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

std::string path_of_manifest(Field object) {
  std::string plural = lower_case(object["kind"].view()) + "s";
  if (plural.ends_with("policys")) plural.replace(plural.size() - 2, 2, "ies");
  return kube::path_of(
      {object["apiVersion"].view(), object["kind"].view(), plural},
      {object["metadata"]["namespace"].string(), object["metadata"]["name"].string()});
}

}  // namespace

Startup::Startup(Loop& loop, HttpClient& http, Folder folder, Settings settings, kube::Config admin)
    : loop_(loop),
      http_(http),
      folder_(std::move(folder)),
      settings_(std::move(settings)),
      client_(loop, http, std::move(admin)) {}

Task<Result<>> Startup::everything(bool with_controller) {
  Result<> done = start(folder_, "etcd");
  if (done) done = co_await ready("etcd");
  if (done) done = start(folder_, "apiserver");
  if (done) done = co_await ready("apiserver");

  constexpr std::array others{"controller-manager", "scheduler", "simulator"};
  for (const char* component : others) {
    if (done) done = start(folder_, component);
  }
  if (done) done = co_await install();
  if (done) done = co_await sign_in_controller();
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
      return api_has("/api/v1/namespaces/default/serviceaccounts/default", "");
    }
    return api_has("/readyz", "ok");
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

Task<bool> Startup::api_has(std::string path, std::string text) {
  kube::Client::Request request{.path = std::move(path), .timeout = 5s, .obey_retry_after = false};
  const auto reply = co_await client_.send(std::move(request));
  co_return reply && reply->contains(text);
}

Task<Result<>> Startup::install() {
  const std::vector<YamlDocument> manifests = parse_yaml(embedded::sandbox_manifests()).value();
  std::vector<std::string> definitions;
  for (const YamlDocument& manifest : manifests) {
    const std::string path = read_json(manifest.json, path_of_manifest).value();
    kube::Client::Request request{.method = "PATCH",
                                  .path = path + "?fieldManager=tenon-sandbox",
                                  .body = manifest.json,
                                  .content_type = "application/apply-patch+yaml"};
    const auto applied = co_await client_.send(std::move(request));
    if (!applied) co_return fail("installing " + path, applied.error());
    if (path.contains("/customresourcedefinitions/")) definitions.push_back(path);
  }
  for (const std::string& path : definitions) {
    Probe established = [&] { return api_has(path, R"("type":"Established","status":"True")"); };
    const Result<> served = co_await until("apiserver", std::move(established));
    if (!served) co_return served;
  }
  co_return Result<>();
}

Task<Result<>> Startup::sign_in_controller() {
  kube::Client::Request request{
      .method = "POST",
      .path = "/api/v1/namespaces/kube-system/serviceaccounts/tenon/token",
      .body = R"({"spec": {"expirationSeconds": 31536000}})"};
  const auto reply = co_await client_.send(std::move(request));
  co_return reply
      .and_then([](const std::string& text) {
        return read_json(text,
                         [](Field root) { return root["status"]["token"].required().string(); });
      })
      .and_then([&](const std::string& token) {
        return write_kubeconfig(folder_, settings_, folder_.state("controller.kubeconfig"), token,
                                "kube-system");
      });
}

}  // namespace tenon::sandbox
