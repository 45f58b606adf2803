#include "kube/events.hpp"

#include "base/text.hpp"
#include "runtime/log.hpp"

namespace tenon::kube {
namespace {

constexpr Kind event_kind{"v1", "Event", "events"};
constexpr std::size_t max_backlog = 2000;
// A repeat within this time raises the count of the same Event. The server keeps one for an hour.
constexpr Duration series_life = 10min;

}  // namespace

void Recorder::publish(const Kind& kind, const api::Metadata& about, Event event) {
  // The user looks at the object that they wrote, and not at what was generated from it.
  for (const api::OwnerReference& owner : about.owners) {
    if (!event.warning || !owner.controller || !kind.api_version.starts_with("karpenter.") ||
        !about.ns.empty() || owner.name != about.name) {
      continue;
    }
    Event copy = event;
    copy.message = fmt::format("{} {}: {}", kind.name, about.name, event.message);
    publish({owner.api_version, owner.kind}, {.name = owner.name, .uid = owner.uid},
            std::move(copy));
  }

  const Loop& loop = client_.loop();
  forget_old_series();
  if (backlog_.size() >= max_backlog) return;

  Series& series = series_[fmt::format("{}/{}", about.uid, event.reason)];
  if (series.count > 0 && loop.steady() < series.quiet_until) return;
  const std::size_t message_hash = std::hash<std::string>()(event.message);
  if (series.count == 0 || series.message_hash != message_hash) {
    last_name_ = std::max<std::uint64_t>(last_name_ + 1, loop.now().time_since_epoch().count());
    std::string stem = about.name.substr(0, 200);
    while (stem.ends_with('.') || stem.ends_with('-')) stem.pop_back();
    series = {
        .key = {about.ns.empty() ? "default" : about.ns, fmt::format("{}.{:x}", stem, last_name_)},
        .message_hash = message_hash};
  }
  series.quiet_until = loop.steady() + event.quiet_for;

  const std::string now = format_time(loop.now());
  backlog_.push_back({.key = series.key,
                      .event = {{"metadata", json::Object{{"name", series.key.name}}},
                                {"involvedObject", json::Object{{"apiVersion", kind.api_version},
                                                                {"kind", kind.name},
                                                                {"namespace", about.ns},
                                                                {"name", about.name},
                                                                {"uid", about.uid}}},
                                {"reason", event.reason},
                                {"message", shorten(event.message, 2048)},
                                {"type", event.warning ? "Warning" : "Normal"},
                                {"source", json::Object{{"component", "karpenter"}}},
                                {"reportingComponent", "karpenter"},
                                {"count", ++series.count},
                                {"firstTimestamp", now},
                                {"lastTimestamp", now}},
                      .repeat = series.count > 1});
  if (scope_.size() == 0) scope_.spawn(flush());
}

void Recorder::publish_transitions(const Kind& kind, const api::Metadata& about,
                                   const api::Conditions& before, const api::Conditions& after) {
  if (transitions_muted_) return;
  for (const api::Condition& condition : after) {
    const api::Condition* const old = find_condition(before, condition.type);
    if (condition.status == (old == nullptr ? api::Status::unknown : old->status)) continue;
    publish(kind, about,
            {.reason = condition.type,
             .message = fmt::format("{} is {} ({}){}{}", condition.type, name_of(condition.status),
                                    condition.reason, condition.message.empty() ? "" : ": ",
                                    condition.message),
             .quiet_for = 0s});
  }
}

// One at a time, so that events never take much of the rate limit from work that matters.
Task<> Recorder::flush() {
  co_await sleep(client_.loop(), 0s);
  for (; !backlog_.empty(); backlog_.pop_front()) {
    const Write& write = backlog_.front();
    Result<std::string> reply = fail(ErrorKind::not_found, "a new event");
    if (write.repeat) {
      Patch patch{.body = {{"count", write.event.at("count")},
                           {"lastTimestamp", write.event.at("lastTimestamp")}}};
      reply = co_await client_.patch(event_kind, write.key, std::move(patch));
    }
    if (failed_with(reply, ErrorKind::not_found)) {
      reply = co_await client_.create(event_kind, write.key.ns, write.event);
    }
    if (!reply) log::debug("dropped an event", {{"error", reply.error().message}});
  }
}

void Recorder::forget_old_series() {
  const Instant now = client_.loop().steady();
  if (now < next_sweep_) return;
  next_sweep_ = now + 1min;
  std::erase_if(series_,
                [now](const auto& entry) { return entry.second.quiet_until + series_life < now; });
}

}  // namespace tenon::kube
