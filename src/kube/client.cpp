#include "kube/client.hpp"

#include <algorithm>

#include "api/keys.hpp"
#include "base/text.hpp"
#include "kube/credentials.hpp"

namespace tenon::kube {
namespace {

constexpr int max_attempts = 6;
// A request that hangs, as on a dead webhook, holds up the others no longer than this.
constexpr Duration longest_turn = 2s;

// Enough to reach the rate while replies take 100 ms. More would only queue inside a server that is
// already slow, where they delay the lease's renewal.
std::size_t most_in_flight(RateLimit limit) {
  return static_cast<std::size_t>(std::clamp(limit.per_second / 10, 16.0, 128.0));
}

ErrorKind kind_of(int status, std::string_view reason) {
  switch (status) {
    case 400:
    case 422:
      return ErrorKind::invalid;
    case 401:
    case 403:
      return ErrorKind::denied;
    case 404:
      return ErrorKind::not_found;
    case 409:
      return reason == "AlreadyExists" ? ErrorKind::already_exists : ErrorKind::conflict;
    case 410:
      return ErrorKind::expired;
    case 429:
      return ErrorKind::throttled;
    default:
      return ErrorKind::failed;
  }
}

Error refusal(const HttpResponse& response) {
  std::string reason;
  std::string message =
      read_json(response.body, [&](Field status) {
        reason = status["reason"].string();
        std::string text = status["message"].required().string();
        for (const Field& cause : status["details"]["causes"].items()) {
          // An eviction's refusal names its PodDisruptionBudget only here.
          if (cause["reason"].view() == "DisruptionBudget") {
            text += fmt::format(" {}", cause["message"].view());
          }
        }
        return text;
      }).value_or(fmt::format("HTTP {}: {}", response.status, shorten(trim(response.body), 200)));
  if (response.status == 401) {
    message = "the API server refused our credentials; renew the kubeconfig's token or certificate";
  }
  return {kind_of(response.status, reason), std::move(message), fmt::to_string(response.status)};
}

std::optional<Duration> retry_after(const HttpResponse& response) {
  if (response.status != 429 && response.status < 500) return std::nullopt;
  const auto delay = parse_integer(trim(header(response.headers, "Retry-After")));
  if (!delay) return std::nullopt;
  return std::clamp<std::int64_t>(*delay, 1, 60) * 1s;
}

Patch finalizers_patch(const api::Metadata& meta, const std::vector<std::string>& finalizers) {
  return metadata_patch(meta, {{"finalizers", json::Array(finalizers.begin(), finalizers.end())}});
}

}  // namespace

Client::Client(Loop& loop, HttpClient& http, Config config, RateLimit limit)
    : loop_(loop),
      http_(http),
      config_(std::move(config)),
      credentials_(std::make_unique<Credentials>(loop, config_)),
      limiter_(loop, limit.per_second, limit.burst),
      in_flight_(loop, most_in_flight(limit)) {}

Client::~Client() = default;

Task<Result<HttpResponse>> Client::exchange(const HttpRequest& request) {
  std::optional<Turnstile::Place> place;
  if (!request.on_data) co_await place.emplace(in_flight_).enter();
  const Loop::Timer overdue = loop_.after(longest_turn, [&place] { place.reset(); });
  co_return co_await http_.send(request);
}

Task<Result<std::string>> Client::send(Request request) {
  HttpRequest http{.method = request.method,
                   .url = config_.server + request.path,
                   .body = std::move(request.body),
                   .timeout = request.timeout,
                   .on_data = std::move(request.on_data)};
  for (int attempt = 1;; ++attempt) {
    co_await limiter_.acquire();
    const auto credentials = co_await credentials_->get();
    if (!credentials) co_return std::unexpected(credentials.error());
    http.transport = credentials->transport;
    http.headers = {{"Accept", "application/json"}, {"Content-Type", request.content_type}};
    if (!credentials->token.empty()) {
      http.headers.emplace_back("Authorization", "Bearer " + credentials->token);
    }

    auto response = co_await exchange(http);
    if (!response) {
      co_return fail(fmt::format("cannot reach the API server at {}", config_.server),
                     response.error());
    }
    if (response->ok()) co_return std::move(response->body);

    if (response->status == 401) {
      credentials_->refused();
      if (attempt == 1) continue;
    }
    const auto delay = request.obey_retry_after ? retry_after(*response) : std::nullopt;
    if (!delay || attempt == max_attempts) co_return std::unexpected(refusal(*response));
    co_await sleep(loop_, *delay);
  }
}

Task<Result<std::string>> Client::get(Kind kind, ObjectKey key) {
  return send({.path = path_of(kind, key)});
}

Task<Result<std::string>> Client::create(Kind kind, std::string ns, json::Object object) {
  object["apiVersion"] = kind.api_version;
  object["kind"] = kind.name;
  return send({.method = "POST",
               .path = path_of(kind, {std::move(ns), ""}),
               .body = json::text(std::move(object))});
}

Task<Result<std::string>> Client::patch(Kind kind, ObjectKey key, Patch patch) {
  if (patch.if_version != 0) {
    json::Value& metadata = patch.body["metadata"];
    if (!metadata.is_object()) metadata.emplace_object();
    metadata.get_object()["resourceVersion"] = fmt::to_string(patch.if_version);
  }
  return send({.method = "PATCH",
               .path = fmt::format("{}{}{}?fieldManager={}", path_of(kind, key),
                                   patch.subresource.empty() ? "" : "/", patch.subresource,
                                   api::field_manager),
               .body = json::text(std::move(patch.body)),
               .content_type = patch.strategic ? "application/strategic-merge-patch+json"
                                               : "application/merge-patch+json"});
}

Task<Result<std::string>> Client::remove(Kind kind, ObjectKey key, Deletion deletion) {
  json::Object preconditions;
  if (!deletion.uid.empty()) preconditions["uid"] = deletion.uid;
  if (deletion.if_version != 0)
    preconditions["resourceVersion"] = fmt::to_string(deletion.if_version);
  json::Object options{{"preconditions", std::move(preconditions)}};
  if (deletion.grace_seconds) options["gracePeriodSeconds"] = *deletion.grace_seconds;
  return send(
      {.method = "DELETE", .path = path_of(kind, key), .body = json::text(std::move(options))});
}

Task<Result<>> Client::evict(ObjectKey pod, std::string uid) {
  const json::Object eviction{
      {"apiVersion", "policy/v1"},
      {"kind", "Eviction"},
      {"metadata", json::Object{{"namespace", pod.ns}, {"name", pod.name}}},
      {"deleteOptions", json::Object{{"preconditions", json::Object{{"uid", uid}}}}}};
  const auto reply = co_await send({.method = "POST",
                                    .path = path_of({"v1", "Pod", "pods"}, pod) + "/eviction",
                                    .body = json::text(eviction),
                                    .obey_retry_after = false});
  if (!reply) co_return std::unexpected(reply.error());
  co_return Result<>();
}

std::string path_of(const Kind& kind, const ObjectKey& key) {
  std::string path =
      fmt::format("/{}/{}", kind.api_version.contains('/') ? "apis" : "api", kind.api_version);
  if (!key.ns.empty()) path += "/namespaces/" + url_encode(key.ns);
  path += fmt::format("/{}", kind.plural);
  return key.name.empty() ? path : path + '/' + url_encode(key.name);
}

Patch metadata_patch(const api::Metadata& meta, json::Object metadata) {
  return {.body = json::Object{{"metadata", std::move(metadata)}},
          .if_version = meta.resource_version};
}

Patch status_patch(const api::Metadata& meta, json::Object status) {
  return {.body = json::Object{{"status", std::move(status)}},
          .subresource = "status",
          .if_version = meta.resource_version};
}

Patch add_finalizer(const api::Metadata& meta, std::string_view finalizer) {
  std::vector<std::string> finalizers = meta.finalizers;
  if (!meta.has_finalizer(finalizer)) finalizers.emplace_back(finalizer);
  return finalizers_patch(meta, finalizers);
}

Patch remove_finalizer(const api::Metadata& meta, std::string_view finalizer) {
  std::vector<std::string> finalizers = meta.finalizers;
  std::erase(finalizers, finalizer);
  return finalizers_patch(meta, finalizers);
}

}  // namespace tenon::kube
