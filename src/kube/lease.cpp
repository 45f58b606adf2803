#include "kube/lease.hpp"

#include "runtime/async.hpp"
#include "runtime/log.hpp"

namespace tenon::kube {
namespace {

constexpr Kind lease_kind{"coordination.k8s.io/v1", "Lease", "leases"};

}  // namespace

bool Lease::held() const {
  return record_.holder == options_.identity && client_.loop().steady() < held_until_;
}

Result<> Lease::observe(const Result<std::string>& reply) {
  if (!reply) return std::unexpected(reply.error());
  return read_json(*reply, [this](Field lease) {
    const Field spec = lease["spec"];
    const std::uint64_t version = api::read_metadata(lease).resource_version;
    if (version != record_.version) changed_at_ = client_.loop().steady();
    record_ = {.version = version,
               .holder = spec["holderIdentity"].string(),
               .duration = spec["leaseDurationSeconds"].integer() * 1s,
               .transitions = spec["leaseTransitions"].integer(),
               .object = lease.required().value().as_object()};
  });
}

Task<Result<>> Lease::read() {
  const auto reply = co_await client_.send(
      {.path = path_of(lease_kind, options_.key), .timeout = options_.renew_deadline / 2});
  if (!failed_with(reply, ErrorKind::not_found)) co_return observe(reply);
  record_ = {};
  co_return Result<>();
}

// An update, not a patch: the API server's flow control gives updates of leases a queue of their
// own, so a renewal does not wait behind our other requests.
Task<Result<>> Lease::write(json::Object spec) {
  const bool exists = record_.version != 0;
  json::Object lease = record_.object;
  if (!exists) lease["metadata"] = json::Object{{"name", options_.key.name}};
  if (!lease["spec"].is_object()) lease["spec"].emplace_object();
  for (const auto& field : spec) lease["spec"].get_object()[field.key()] = field.value();
  co_return observe(co_await client_.send(
      {.method = exists ? "PUT" : "POST",
       .path = path_of(lease_kind, {options_.key.ns, exists ? options_.key.name : ""}),
       .body = json::text(lease),
       .timeout = options_.renew_deadline / 2,
       .obey_retry_after = false}));
}

Task<Result<>> Lease::try_to_lead() {
  const Loop& loop = client_.loop();
  const bool ours = record_.holder == options_.identity;
  if (!ours && !record_.holder.empty() && loop.steady() < changed_at_ + record_.duration) {
    co_return fail(ErrorKind::conflict, "it is held by {}", record_.holder);
  }
  const std::string now = format_time(loop.now(), 6);
  json::Object spec{{"holderIdentity", options_.identity},
                    {"leaseDurationSeconds", options_.duration / 1s},
                    {"renewTime", now}};
  if (!ours) {
    spec["acquireTime"] = now;
    spec["leaseTransitions"] = record_.version == 0 ? 0 : record_.transitions + 1;
  }
  // Counted from before the request, as others may count from the moment that it arrives.
  const Instant asked_at = loop.steady();
  const Result<> written = co_await write(std::move(spec));
  if (written) held_until_ = asked_at + options_.renew_deadline;
  co_return written;
}

Task<> Lease::acquire() {
  std::optional<std::string> last_said;
  while (true) {
    Result<> outcome = co_await read();
    if (outcome) outcome = co_await try_to_lead();
    if (outcome) co_return;

    if (const std::string news = outcome.error().code + record_.holder; news != last_said) {
      last_said = news;
      json::Object fields{{"Lease", log::named(options_.key.name, options_.key.ns)}};
      if (outcome.error().kind == ErrorKind::conflict) {
        fields["holder"] = record_.holder;
        log::info("waiting for the leader lease", std::move(fields));
      } else {
        log::error("cannot get the leader lease", outcome.error(), std::move(fields));
      }
    }
    co_await sleep(client_.loop(), options_.retry);
  }
}

Task<> Lease::hold() {
  for (bool failing = false;;) {
    co_await sleep(client_.loop(), options_.retry);
    Result<> renewed = co_await try_to_lead();
    // Someone has taken it, or a renewal whose reply was lost has left us with an old version.
    if (failed_with(renewed, ErrorKind::conflict) || failed_with(renewed, ErrorKind::not_found)) {
      renewed = co_await read();
      if (record_.holder != options_.identity) co_return;
      if (renewed) renewed = co_await try_to_lead();
    }
    if (!renewed && !failing) log::error("cannot renew the leader lease", renewed.error());
    failing = !renewed;
  }
}

Task<Result<>> Lease::release() {
  if (!held()) co_return Result<>();
  held_until_ = {};
  const Result<> current = co_await read();
  if (!current || record_.holder != options_.identity) co_return current;
  co_return co_await write({{"holderIdentity", ""}, {"leaseDurationSeconds", 1}});
}

}  // namespace tenon::kube
