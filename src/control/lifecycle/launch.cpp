#include "api/keys.hpp"
#include "base/text.hpp"
#include "control/lifecycle/steps.hpp"
#include "control/metrics/cloud_calls.hpp"

namespace tenon::control {
namespace {

Task<Result<api::ClaimPtr>> record_launch(Context& context, api::ClaimPtr claim,
                                          Launched launched) {
  // Metadata goes first: once Launched shows, drift is judged by the labels. Maps merge, so no
  // version is needed, and a conflict cannot lose the result.
  api::overlay(launched.labels, claim->meta.labels);
  const kube::Patch patch{
      .body = {{"metadata", json::Object{
                                {"uid", claim->meta.uid},
                                {"labels", api::to_json(launched.labels)},
                                {"annotations", api::to_json(launched.annotations)},
                            }}}};
  auto saved = co_await context.cluster.claims.patch(claim->meta.key(), patch);
  if (!saved) co_return saved;

  json::Object status{{"providerID", launched.provider_id},
                      {"imageID", launched.image_id},
                      {"capacity", to_json(launched.capacity)},
                      {"allocatable", to_json(launched.allocatable)}};
  saved = co_await context.update_status(
      *saved,
      [](api::ConditionEditor& conditions) {
        conditions.set(api::condition::launched, api::Status::yes);
        await_node(conditions);
      },
      std::move(status));
  if (!saved) co_return saved;

  json::Object fields = log_fields(**saved);
  fields["instance-type"] = api::value_of(launched.labels, api::label::instance_type);
  fields["zone"] = api::value_of(launched.labels, api::label::zone);
  fields["capacity-type"] = api::value_of(launched.labels, api::label::capacity_type);
  fields["allocatable"] = to_json(launched.allocatable);
  log::info("launched nodeclaim", std::move(fields));
  co_return saved;
}

}  // namespace

Task<Result<api::ClaimPtr>> launch(Context& context, api::ClaimPtr claim) {
  auto launched =
      co_await metered(context, {"nodeclaim.lifecycle", "Create"}, context.cloud.launch(claim));
  if (launched) co_return co_await record_launch(context, claim, std::move(*launched));

  const Error& error = launched.error();
  const bool sold_out = error.kind == ErrorKind::no_capacity;
  if (sold_out || error.kind == ErrorKind::not_ready) {
    if (sold_out) {
      context.events.publish(
          *claim,
          {.reason = "InsufficientCapacityError", .message = error.message, .warning = true});
    }
    // Dropping the claim lets its pods be planned onto other offerings.
    const Result<> removed = co_await context.remove_claim(
        claim, sold_out ? "insufficient_capacity" : "nodeclass_not_ready", error.message);
    co_return removed.transform([&] { return claim; });
  }

  if (error.kind != ErrorKind::conflict) {
    const bool has_reason = !error.code.empty() && !parse_integer(error.code);
    const auto noted = co_await context.set_condition(
        claim, api::condition::launched, api::Status::unknown,
        has_reason ? error.code : "LaunchFailed", shorten(error.message, 300));
    if (!noted) log::debug("cannot record a failed launch", {{"error", noted.error().message}});
    // Whatever the cloud could not find or agree on, the retry must back off.
    co_return fail(ErrorKind::failed, "launching: {}", error.message);
  }
  co_return std::unexpected(error);
}

}  // namespace tenon::control
