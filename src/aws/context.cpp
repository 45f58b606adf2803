#include "aws/context.hpp"

#include "aws/keys.hpp"
#include "base/text.hpp"
#include "control/context.hpp"
#include "runtime/log.hpp"

namespace tenon::aws {

Context::Context(const control::Services& services, Settings chosen, HttpClient& http,
                 std::string region, Transport transport)
    : control::Services(services),
      settings(std::move(chosen)),
      aws({loop, random, metrics, http}, std::move(region), std::move(transport),
          settings.endpoints),
      classes(kube, read_node_class) {}

ClassPtr Context::live_class(std::string_view name) const {
  ClassPtr node_class = classes.named(name);
  return node_class && !node_class->meta.deleting() ? node_class : nullptr;
}

std::vector<api::ClaimPtr> Context::own_claims() const {
  std::vector<api::ClaimPtr> claims;
  for (const api::ClaimPtr& claim : cluster.claims.all()) {
    if (is_ec2_class(claim->spec.node_class)) claims.push_back(claim);
  }
  return claims;
}

api::Labels Context::tags_for(const NodeClass& node_class) const {
  api::Labels tags = node_class.spec.tags;
  api::put(tags, fmt::format("{}/{}", tag::cluster_prefix, settings.cluster_name), "owned");
  api::put(tags, tag::cluster_name, settings.cluster_name);
  api::put(tags, tag::node_class, node_class.meta.name);
  return tags;
}

std::string Context::ca_bundle() const {
  return settings.cluster_ca_bundle.empty() ? base64_encode(kube.config().transport.ca)
                                            : settings.cluster_ca_bundle;
}

Task<> repeat(Loop& loop, std::string name, Duration interval,
              std::function<Task<Result<>>()> step) {
  // What runs often is urgent: a Spot warning is good for two minutes only.
  const Backoff after_failure{.first = 2s, .longest = std::clamp<Duration>(interval, 15s, 2min)};
  constexpr Backoff after_denial{.first = 1min, .longest = 1h};
  int failures = 0;
  std::string last_code;
  while (true) {
    const Result<> done = co_await step();
    if (done) {
      if (std::exchange(failures, 0) > 0) log::info("working again", {{"controller", name}});
      co_await sleep(loop, interval);
      continue;
    }
    const Error& error = done.error();
    const bool forbidden = is_forbidden(error);
    if (std::exchange(last_code, error.code) != error.code) failures = 0;
    if (++failures == 1 && forbidden) {
      log::info("going without a permission", {{"controller", name}, {"reason", error.message}});
    } else if (failures == 1) {
      log::error("refresh failed", error, {{"controller", name}});
    }
    co_await sleep(loop, (forbidden ? after_denial : after_failure).after(failures));
  }
}

void announce(Context& context, const api::NodeClaim& claim, const kube::Event& event) {
  context.events.publish(claim, event);
  if (const control::NodePtr node = context.cluster.node_of(claim))
    context.events.publish(*node, event);
}

Task<Result<>> drain(Context& context, api::ClaimPtr claim, std::string reason) {
  if (claim->meta.deleting()) co_return {};
  if (Result<> removed = co_await context.cluster.claims.remove(claim->meta); !removed)
    co_return removed;
  log::info("initiating delete from interruption message",
            {{"NodeClaim", log::named(claim->meta.name)}, {"messageKind", reason}});
  announce(context, *claim,
           {.reason = "TerminatingOnInterruption",
            .message = "Draining the node: " + reason,
            .warning = true});
  control::count_disruption(context, *claim, reason);
  co_return {};
}

kube::Patch metadata_update(std::string_view field, json::Object values) {
  json::Object metadata;
  metadata[field] = std::move(values);
  kube::Patch patch;
  patch.body["metadata"] = std::move(metadata);
  return patch;
}

Result<> all_succeeded(const std::vector<Result<>>& results) {
  for (const Result<>& result : results) {
    if (!result) return result;
  }
  return {};
}

}  // namespace tenon::aws
