#include "aws/interruptions.hpp"

#include <algorithm>
#include <array>

#include "aws/instances.hpp"
#include "aws/keys.hpp"
#include "runtime/log.hpp"

namespace tenon::aws {
namespace {

constexpr Metric received_total{"karpenter_interruption_received_messages_total",
                                "Messages read from the interruption queue."};
constexpr Metric deleted_total{"karpenter_interruption_deleted_messages_total",
                               "Messages deleted from the interruption queue."};
constexpr Metric queue_seconds{"karpenter_interruption_message_queue_duration_seconds",
                               "How long a message took from its event to us."};

// A check that has failed for less may be a reboot.
constexpr Duration impaired_for = 120s;

bool has_long_failed(Xml check, Time now) {
  return std::ranges::any_of(check["details"].items(), [now](Xml detail) {
    return detail["status"].view() == "failed" &&
           detail["impairedSince"].time().value_or(now) + impaired_for <= now;
  });
}

// EC2 goes on listing an event for days after it is over.
bool has_event_ahead(Xml events) {
  return std::ranges::any_of(events.items(), [](Xml event) {
    const std::string_view description = event["description"].view();
    return !description.starts_with("[Completed]") && !description.starts_with("[Canceled]");
  });
}

}  // namespace

void Interruptions::start() {
  if (!context_.settings.interruption_queue.empty()) {
    scope_.spawn(repeat(context_.loop, "interruption", 0s, [this] { return receive(); }));
  }
  scope_.spawn(repeat(context_.loop, "instancestatus", 1min, [this] { return check_status(); }));
}

Task<Result<>> Interruptions::receive() {
  const std::string& name = context_.settings.interruption_queue;
  if (queue_url_.empty()) {
    json::Object request{{"QueueName", name}};
    const Result<std::string> url =
        read_reply(co_await context_.aws.post(Service::sqs, "GetQueueUrl", std::move(request)),
                   [](Field root) { return root["QueueUrl"].required().string(); });
    if (!url) co_return fail(fmt::format("looking for INTERRUPTION_QUEUE {:?}", name), url.error());
    queue_url_ = *url;
  }
  const Instant asked_at = context_.loop.steady();
  json::Object request{{"QueueUrl", queue_url_},
                       {"MaxNumberOfMessages", 10},
                       {"WaitTimeSeconds", 20},
                       {"VisibilityTimeout", 20}};
  auto work =
      read_reply(co_await context_.aws.post(Service::sqs, "ReceiveMessage", std::move(request)),
                 [this](Field root) {
                   return root["Messages"].each([this](Field message) {
                     return consume(message["Body"].string(), message["ReceiptHandle"].string());
                   });
                 });
  if (!work) co_return std::unexpected(work.error());
  // A server that does not hold the call open must not make this spin.
  if (work->empty()) co_await sleep(context_.loop, asked_at + 1s - context_.loop.steady());
  // One message that fails comes back by itself, and must not hold up the next warning.
  for (const Result<>& each : co_await all_of(context_.loop, std::move(*work))) {
    if (!each) log::error("handling a message failed", each.error(), {{"queue", name}});
  }
  co_return {};
}

Task<Result<>> Interruptions::consume(std::string body, std::string receipt) {
  const Result<Notice> notice = parse_notice(body);
  context_.metrics.count(
      received_total, {{"message_type", std::string(notice ? notice->kind->name : "malformed")}});
  if (notice) {
    if (const Result<> handled = co_await handle(*notice); !handled) co_return handled;
    if (notice->sent_at) {
      context_.metrics.observe(queue_seconds, {}, seconds(context_.loop.now() - *notice->sent_at));
    }
  } else {
    log::error("dropping a malformed message", notice.error());
  }
  json::Object request{{"QueueUrl", queue_url_}, {"ReceiptHandle", receipt}};
  const auto deleted =
      co_await context_.aws.post(Service::sqs, "DeleteMessage", std::move(request));
  if (deleted) context_.metrics.count(deleted_total, {});
  co_return without_value(deleted);
}

// Filters are ANDed, hence three calls.
Task<Result<>> Interruptions::check_status() {
  if (context_.own_claims().empty()) co_return {};
  const std::vector<std::string> events{"instance-reboot", "system-reboot", "system-maintenance",
                                        "instance-retirement", "instance-stop"};
  const Query all("DescribeInstanceStatus");
  const std::array<std::pair<const NoticeKind*, Query>, 3> checks{{
      {&notice::instance_impaired, Query(all).filter("instance-status.status", "impaired")},
      {&notice::system_impaired, Query(all).filter("system-status.status", "impaired")},
      {&notice::scheduled_event, Query(all).filter("event.code", events)},
  }};
  for (const auto& check : checks) {
    Notice found{check.first};
    const Time now = context_.loop.now();
    Result<> done =
        co_await context_.aws.describe(check.second, "instanceStatusSet", 0, [&](Xml item) {
          const bool own_fault = found.kind == &notice::instance_impaired;
          if (found.kind == &notice::scheduled_event
                  ? has_event_ahead(item["eventsSet"])
                  : has_long_failed(item[own_fault ? "instanceStatus" : "systemStatus"], now)) {
            found.instance_ids.push_back(item["instanceId"].string());
          }
        });
    if (done) done = co_await handle(found);
    if (!done) co_return done;
  }
  co_return {};
}

Task<Result<>> Interruptions::handle(Notice notice) {
  std::vector<Task<Result<>>> work;
  for (const api::ClaimPtr& claim : context_.own_claims()) {
    const std::string_view id = instance_id_of(claim->provider_id);
    if (!id.empty() && std::ranges::contains(notice.instance_ids, id)) {
      work.push_back(handle(*notice.kind, claim));
    }
  }
  co_return all_succeeded(co_await all_of(context_.loop, std::move(work)));
}

Task<Result<>> Interruptions::handle(const NoticeKind& kind, api::ClaimPtr claim) {
  using Action = NoticeKind::Action;
  const auto value = [&](std::string_view key) {
    return std::string(api::value_of(claim->meta.labels, key));
  };
  // Before the claim goes, or its replacement would be bought in the same place.
  if (&kind == &notice::spot_interrupted) {
    if (!value(label::instance_type).empty() && !value(label::zone).empty()) {
      stock_.report({value(label::instance_type), value(label::zone), api::CapacityType::spot});
    }
  } else if (&kind == &notice::reservation_interrupted) {
    stock_.set_reserved_free(value(label::reservation_id), 0);
  }
  // Our own terminations come back as notices too.
  if (claim->meta.deleting() && &kind == &notice::terminated) co_return {};
  announce(context_, *claim,
           {.reason = std::string(kind.event),
            .message = std::string(kind.message),
            .warning = kind.action != Action::none});
  if (kind.action == Action::none) co_return {};

  // Pods on an impaired instance cannot stop by themselves, so a drain would never end.
  if (kind.action == Action::force &&
      !claim->meta.annotations.contains(annotation::termination_time)) {
    json::Object values;
    values[annotation::termination_time] = format_time(context_.loop.now());
    const auto written = co_await context_.cluster.claims.patch(
        claim->meta.key(), metadata_update("annotations", std::move(values)));
    if (failed_with(written, ErrorKind::not_found)) co_return {};
    if (!written) co_return std::unexpected(written.error());
  }
  co_return co_await drain(context_, claim, std::string(kind.name));
}

}  // namespace tenon::aws
