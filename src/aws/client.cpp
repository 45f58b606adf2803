#include "aws/client.hpp"

#include "base/file.hpp"
#include "base/text.hpp"

namespace tenon::aws {
namespace {

// Under the names that Karpenter's dashboards use.
constexpr Metric calls_total{"aws_sdk_go_request_total", "Calls of AWS, by their last reply."};
constexpr Metric call_seconds{"aws_sdk_go_request_duration_seconds",
                              "How long a call of AWS took, with its retries."};
constexpr Metric requests_total{"aws_sdk_go_request_attempt_total",
                                "Requests sent to AWS, retries included."};
constexpr Metric request_seconds{"aws_sdk_go_request_attempt_duration_seconds",
                                 "How long one request to AWS took."};

constexpr Backoff retry_delay{.first = 500ms, .longest = 20s};

// A little under EC2's own buckets, since requests do not arrive as evenly as they leave.
RateLimiter bucket(Loop& loop, double per_second, double burst) {
  return {loop, per_second * 0.95, burst * 0.9};
}

Result<XmlReply> read_xml(const std::string& action, Result<std::string> body) {
  if (!body) return std::unexpected(body.error());
  Result<XmlReply> reply = XmlReply::parse(std::move(*body));
  if (reply && reply->root_name() == action + "Response") return reply;
  return fail(ErrorKind::unreachable, "the reply to {} is cut short or is not from AWS", action);
}

// Whom a web identity token stands for, which is what a role's trust policy must name.
std::string subject_of(std::string_view token) {
  const std::vector<std::string_view> parts = split(token, '.');
  std::string claims(parts.size() == 3 ? parts[1] : "");
  std::ranges::replace(claims, '-', '+');
  std::ranges::replace(claims, '_', '/');
  return read_json(base64_decode(claims).value_or(""),
                   [](Field root) { return root["sub"].string(); })
      .value_or("the token's subject");
}

}  // namespace

Client::Client(Ports ports, std::string region, Transport transport, api::Labels endpoints)
    : ports_(ports),
      region_(std::move(region)),
      transport_(std::make_shared<const Transport>(std::move(transport))),
      endpoints_(std::move(endpoints)),
      reads_(bucket(ports.loop, 20, 100)),
      writes_(bucket(ports.loop, 5, 50)),
      terminations_(bucket(ports.loop, 5, 100)),
      taggings_(bucket(ports.loop, 10, 100)),
      runs_(bucket(ports.loop, 2, 5)),
      credentials_(ports.loop, 12h, [this] { return load_credentials(); }) {}

Client::Call Client::form_call(Service service, const Query& query) {
  return {.service = service,
          .action = query.action(),
          .request{.method = "POST",
                   .headers{{"content-type", "application/x-www-form-urlencoded; charset=utf-8"}},
                   .body = fmt::format("Action={}&Version={}{}", query.action(),
                                       traits_of(service).version, query.parameters())}};
}

Task<Result<XmlReply>> Client::query(Service service, Query query) {
  co_return read_xml(query.action(), co_await send(form_call(service, query)));
}

Task<Result<>> Client::dry_run(Query query) {
  Call call = form_call(Service::ec2, query.add("DryRun", true));
  call.tries = 1;
  const Result<std::string> reply = co_await send(std::move(call));
  if (reply || failed_as(reply, "DryRunOperation")) co_return {};
  co_return std::unexpected(reply.error());
}

Task<Result<>> Client::describe(Query query, std::string list, int page_size,
                                std::function<void(Xml)> each) {
  query.add_if("MaxResults", page_size);
  std::string token;
  do {
    const Result<XmlReply> page = co_await ec2(Query(query).add_if("NextToken", token));
    if (!page) co_return std::unexpected(page.error());
    const std::string_view next = (*page)["nextToken"].view();
    // No instances and no list of them must not look alike.
    const bool list_missing = query.action() == "DescribeInstances" && !(*page)[list];
    if (list_missing || (!next.empty() && next == token)) {
      co_return fail(ErrorKind::unreachable, "the reply to {} is incomplete", query.action());
    }
    for (const Xml item : (*page)[list].items()) each(item);
    token = next;
  } while (!token.empty());
  co_return {};
}

Task<Result<std::string>> Client::post(Service service, std::string action, json::Object request) {
  const ServiceTraits& traits = traits_of(service);
  HttpHeaders headers{
      {"content-type", fmt::format("application/x-amz-json-{}", traits.json_version)},
      {"x-amz-target", fmt::format("{}.{}", traits.target, action)}};
  return send({.service = service,
               .action = std::move(action),
               .request{.method = "POST",
                        .headers = std::move(headers),
                        .body = json::text(std::move(request))}});
}

Task<Result<std::string>> Client::get(Service service, std::string action, std::string path) {
  return send({service, std::move(action), std::move(path)});
}

Task<> Client::pace(std::string_view ec2_action) {
  if (ec2_action.starts_with("Describe")) return reads_.acquire();
  if (ec2_action == "TerminateInstances") return terminations_.acquire();
  if (ec2_action == "CreateTags") return taggings_.acquire();
  return (ec2_action == "RunInstances" ? runs_ : writes_).acquire();
}

Task<Result<std::string>> Client::send(Call call) {
  const Result<Credentials> keys = co_await credentials();
  if (!keys) co_return std::unexpected(keys.error());
  Result<std::string> reply = co_await send(std::move(call), *keys);
  // They may have been rotated or revoked.
  if (failed_with(reply, ErrorKind::denied) && !is_forbidden(reply.error())) credentials_.expire();
  co_return reply;
}

Task<Result<std::string>> Client::send(Call call, std::optional<Credentials> keys) {
  Loop& loop = ports_.loop;
  const std::string_view service = traits_of(call.service).name;
  const std::string action = fmt::format("{}:{}", service, call.action);
  const Endpoint endpoint =
      endpoint_of(call.service, region_, api::value_of(endpoints_, traits_of(call.service).name));
  call.request.url = endpoint.url + call.path;
  call.request.transport = transport_;
  call.request.timeout = call.action == "CreateFleet" ? 4min : 1min;

  const auto record_call = [this, &loop, began = loop.steady()](const MetricLabels& labels) {
    ports_.metrics.count(calls_total, labels);
    ports_.metrics.observe(call_seconds, labels, seconds(loop.steady() - began));
  };
  bool in_doubt = false;
  for (int tries = 1;; ++tries) {
    if (call.service == Service::ec2) co_await pace(call.action);
    HttpRequest request = call.request;
    if (keys) sign(request, *keys, service, endpoint.signing_region, loop.now());
    request.headers.emplace_back("user-agent", "tenon");
    const Instant started = loop.steady();
    Result<HttpResponse> response = co_await ports_.http.send(std::move(request));

    const MetricLabels labels{{"service", std::string(service)},
                              {"action", call.action},
                              {"code", fmt::to_string(response ? response->status : 0)}};
    ports_.metrics.count(requests_total, labels);
    ports_.metrics.observe(request_seconds, labels, seconds(loop.steady() - started));
    if (response && response->ok()) {
      record_call(labels);
      co_return std::move(response->body);
    }

    Error error = response ? read_error(action, *response)
                           : Error{ErrorKind::unreachable,
                                   fmt::format("{}: {}; check DNS, the proxy and the route to {}",
                                               action, response.error().message, endpoint.url),
                                   response.error().code};
    const bool passing = error.kind == ErrorKind::unreachable || error.kind == ErrorKind::throttled;
    in_doubt |= error.kind == ErrorKind::unreachable;
    if (!passing || tries == call.tries) {
      record_call(labels);
      // The last refusal says nothing about an earlier try whose reply was lost.
      if (in_doubt) error.kind = ErrorKind::unreachable;
      co_return std::unexpected(std::move(error));
    }
    co_await sleep(loop, ports_.random.jitter(retry_delay.after(tries)));
  }
}

Task<Result<Credentials>> Client::credentials() {
  if (renew_at_ && ports_.loop.now() >= *renew_at_) credentials_.expire();
  Result<Credentials> keys = co_await credentials_.get();
  if (keys && credentials_.error() && keys->expires_at && *keys->expires_at <= ports_.loop.now()) {
    keys = std::unexpected(*credentials_.error());
  }
  co_return keys.transform_error([](Error error) {
    // Nothing was sent, so the caller is in no doubt; nor has any policy forbidden its call.
    return Error{error.kind == ErrorKind::denied ? error.kind : ErrorKind::throttled,
                 "no AWS credentials: " + error.message, "NoCredentials"};
  });
}

Task<Result<Credentials>> Client::load_credentials() {
  const Result<CredentialSource> source =
      co_await offload(ports_.loop, Lane::blocking, [] { return find_credentials(); });
  if (!source) co_return std::unexpected(source.error());
  Result<Credentials> keys = source->credentials;
  for (const Role& role : source->roles) {
    keys = co_await assume(role, *keys);
    if (!keys) co_return keys;
  }
  // Keys with no end are read again too, as a mounted secret can change.
  const Time now = ports_.loop.now();
  renew_at_ = now + (keys->expires_at ? (*keys->expires_at - now) / 2 : 5min);
  co_return keys;
}

Task<Result<Credentials>> Client::assume(Role role, Credentials as) {
  const bool web = !role.token_file.empty();
  Query query(web ? "AssumeRoleWithWebIdentity" : "AssumeRole");
  query.add("RoleArn", role.arn)
      .add("RoleSessionName", role.session_name.empty() ? "tenon" : role.session_name);
  std::string trusted = "the controller's identity";
  if (web) {
    const Result<std::string> token = read_file(role.token_file);
    if (!token) co_return fail(ErrorKind::denied, "the web identity: {}", token.error().message);
    query.add("WebIdentityToken", trim(*token));
    trusted = subject_of(trim(*token));
  } else {
    query.add_if("ExternalId", role.external_id);
  }
  const Result<XmlReply> reply = read_xml(
      query.action(),
      co_await send(form_call(Service::sts, query), web ? std::nullopt : std::optional(as)));
  if (!reply && is_forbidden(reply.error())) {
    co_return fail(ErrorKind::denied, "STS refuses role {}; its trust policy must allow {}",
                   role.arn, trusted);
  }
  if (!reply) co_return std::unexpected(reply.error());
  const Xml keys = (*reply)[query.action() + "Result"]["Credentials"];
  if (!keys["SecretAccessKey"]) co_return fail(ErrorKind::failed, "STS's reply has no keys");
  co_return Credentials{keys["AccessKeyId"].string(), keys["SecretAccessKey"].string(),
                        keys["SessionToken"].string(), keys["Expiration"].time()};
}

}  // namespace tenon::aws
