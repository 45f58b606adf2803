#include "sandbox/aws/simulator.hpp"

#include <algorithm>

#include "sandbox/aws/credential_endpoints.hpp"
#include "sandbox/aws/digest.hpp"
#include "sandbox/aws/glob.hpp"
#include "sandbox/aws/parameters.hpp"
#include "sandbox/aws/signature.hpp"

namespace tenon::sandbox {
namespace {

constexpr std::size_t calls_kept = 100'000;

const Action* find_action(std::string_view name) {
  for (const auto actions :
       {ec2_offer_actions(), ec2_resource_actions(), ec2_instance_actions(), ec2_launch_actions(),
        identity_actions(), queue_actions(), lookup_actions()}) {
    const auto found = std::ranges::find(actions, name, &Action::name);
    if (found != actions.end()) return &*found;
  }
  return nullptr;
}

struct Bucket {
  std::string_view actions;
  double burst;
  double per_second;
};

// EC2's default request limits. An action draws on the first bucket that it matches.
constexpr Bucket request_buckets[] = {
    {"ec2:Describe*", 100, 20}, {"ec2:TerminateInstances", 100, 5},
    {"ec2:*Tags", 100, 10},     {"ec2:RunInstances", 5, 2},
    {"ec2:*", 50, 5},
};
// This one counts instances, not requests.
constexpr Bucket terminated_instances{"terminated instances", 1000, 20};

Task<> deliver(Simulator& simulator, HttpRequest request, std::optional<HttpResponse>& reply,
               Signal& arrived) {
  reply = co_await simulator.handle(std::move(request));
  arrived.notify();
}

}  // namespace

// One request on its way through the simulator.
struct Simulator::Attempt {
  CallRecord record;
  bool by_admin = false;
  const Action* action = nullptr;
  Document document;
  std::optional<Call> call;
};

Simulator::Simulator(Loop& loop, AccountOptions options) : account_(loop, std::move(options)) {}

std::int64_t Simulator::count(std::string_view action) const {
  return std::ranges::count_if(
      calls_, [&](const CallRecord& call) { return call.action == action && !call.dry_run; });
}

Task<HttpResponse> Simulator::handle(HttpRequest request) {
  Loop& loop = account_.loop;
  if (auto reply = serve_credentials(account_, request)) co_return std::move(*reply);

  const Envelope envelope = open_envelope(request);
  const std::string action = fmt::format("{}:{}", envelope.service->name, envelope.action);
  const Target target{.action = action};
  Attempt attempt{.record = {.at = loop.now(), .action = action, .outcome = "ok"},
                  .by_admin = header(request.headers, "Authorization").contains(admin_keys.id)};

  HttpResponse response{.status = 0};
  if (!attempt.by_admin && faults().strike(Fault::Kind::outage, target)) {
    attempt.record.outcome = "outage";
  } else {
    try {
      admit(request, envelope, attempt);
      json::Object reply = run(*attempt.action, *attempt.call);
      const Instant started = loop.steady();
      while (loop.steady() < started + attempt.call->patience) {
        // Hidden messages come back by themselves, so look again every second.
        co_await account_.message_sent.wait_for(1s);
        reply = run(*attempt.action, *attempt.call);
      }
      response = write_reply(envelope, reply, account_.new_uuid());
    } catch (const Refusal& refusal) {
      attempt.record.outcome = refusal.code;
      attempt.record.message = refusal.what();
      response = write_refusal(*envelope.service, refusal, account_.new_uuid());
    }
  }
  if (attempt.by_admin) co_return response;

  if (calls_.size() == calls_kept) calls_.pop_front();
  calls_.push_back(attempt.record);
  // Only a call that did something has a reply worth losing.
  if (response.ok()) {
    if (auto hold = faults().strike(Fault::Kind::hold, target)) co_await faults().wait_out(*hold);
    if (faults().strike(Fault::Kind::drop, target)) response = {.status = 0};
  }
  co_return response;
}

void Simulator::admit(const HttpRequest& request, const Envelope& envelope, Attempt& attempt) {
  static const Identity anonymous;
  const Service& service = *envelope.service;
  const std::string& name = attempt.record.action;
  attempt.action = find_action(name);
  const bool open =
      attempt.action != nullptr && attempt.action->rights == Action::Rights::no_signature;
  const Identity& caller = open ? anonymous : authenticate(account_, service, request);
  if (attempt.action == nullptr) {
    refuse("InvalidAction", "The action {} is not one that the sandbox simulates.", name);
  }

  const std::string parameters = json::text(check_parameters(envelope));
  const Result<Field> root = attempt.document.parse(parameters);
  if (!root) refuse(service.invalid, "The request is not valid UTF-8.");
  attempt.call.emplace(account_, service, caller, name, *root, header(request.headers, "Host"));
  attempt.record.dry_run = (*root)["DryRun"].boolean();
  if (caller.admin) return;
  apply_faults(service, name);
  if (account_.options.request_limits) apply_limits(*attempt.call);
}

void Simulator::apply_faults(const Service& service, std::string_view action) {
  const struct {
    Fault::Kind kind;
    std::string_view code;
    std::string message;
  } effects[] = {
      {Fault::Kind::refuse_credentials, service.unknown_key,
       "AWS was not able to validate the provided access credentials"},
      {Fault::Kind::throttle, service.throttled, "Request limit exceeded."},
      {Fault::Kind::deny, service.denied,
       fmt::format("User is not authorized to perform: {}", action)},
      {Fault::Kind::fail, "InternalError", "The sandbox was told to fail this call."},
  };
  for (const auto& effect : effects) {
    if (const auto fault = faults().strike(effect.kind, {.action = action})) {
      throw Refusal(fault->code.empty() ? effect.code : fault->code,
                    fault->message.empty() ? effect.message : fault->message);
    }
  }
}

void Simulator::apply_limits(const Call& call) {
  const auto draw = [&](const Bucket& bucket, double tokens) {
    RateLimiter& limiter = buckets_
                               .try_emplace(std::string(bucket.actions), account_.loop,
                                            bucket.per_second, bucket.burst)
                               .first->second;
    if (!limiter.try_acquire(tokens)) refuse(call.service.throttled, "Request limit exceeded.");
  };
  const auto* const bucket = std::ranges::find_if(
      request_buckets, [&](const Bucket& each) { return glob_matches(each.actions, call.action); });
  if (bucket != std::end(request_buckets)) draw(*bucket, 1);
  if (call.action == "ec2:TerminateInstances") {
    draw(terminated_instances, static_cast<double>(call["InstanceId"].items().size()));
  }
}

json::Object Simulator::run(const Action& action, Call& call) {
  if (action.rights == Action::Rights::on_everything) {
    call.authorize(call.action, "*");
    call.stop_if_dry_run();
  }
  if (!call["ClientToken"] || call["DryRun"].boolean()) return action.run(call);

  const std::string key = call.action + " " + call["ClientToken"].string();
  const std::string parameters = sha256(call.parameters.text());
  if (const Replay* replay = find_in(replays_, key)) {
    if (replay->parameters == parameters) return replay->reply;
    refuse("IdempotentParameterMismatch",
           "The client token {} was already used with different parameters.",
           call["ClientToken"].view());
  }
  json::Object reply = action.run(call);
  replays_[key] = {parameters, reply};
  return reply;
}

Task<Result<HttpResponse>> InProcessClient::send(HttpRequest request) {
  Loop& loop = simulator_.account().loop;
  const std::string url = request.url;
  if (const std::size_t scheme = url.find("://"); scheme != std::string::npos) {
    const std::size_t host = scheme + 3;
    const std::size_t path = std::min(url.find_first_of("/?", host), url.size());
    if (header(request.headers, "Host").empty()) {
      request.headers.emplace_back("Host", url.substr(host, path - host));
    }
    request.url = url.substr(path);
    if (!request.url.starts_with('/')) request.url.insert(0, "/");
  }
  co_await sleep(loop, latency);

  const Duration timeout = request.timeout;
  std::optional<HttpResponse> reply;
  Signal arrived(loop);
  Scope scope(loop);
  scope.spawn(deliver(simulator_, std::move(request), reply, arrived));
  if (!reply) co_await arrived.wait_for(timeout);
  if (!reply) co_return fail(ErrorKind::unreachable, "{}: timed out", url);
  if (reply->status == 0) co_return fail(ErrorKind::unreachable, "{}: connection closed", url);
  co_return std::move(*reply);
}

}  // namespace tenon::sandbox
