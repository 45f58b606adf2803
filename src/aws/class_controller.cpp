#include "aws/class_controller.hpp"

#include <ranges>

#include <fmt/ranges.h>

#include "aws/drift.hpp"
#include "aws/keys.hpp"
#include "aws/selectors.hpp"
#include "base/text.hpp"

namespace tenon::aws {
namespace {

api::Labels users_annotations(const NodeClass& node_class) {
  api::Labels annotations = node_class.meta.annotations;
  annotations.erase(std::string(annotation::observed_sizes));
  return annotations;
}

kube::Next next_look(const ClassStatus& status, Time now) {
  Duration delay = 1min;
  for (const Reservation& each : status.reservations) {
    if (!each.ends_at) continue;
    const Time change = *each.ends_at - (each.block && !each.expiring ? block_notice : 0s);
    delay = std::clamp<Duration>(change - now, 1s, delay);
  }
  return kube::Next::after(delay);
}

}  // namespace

ClassController::ClassController(Context& context, ClassResolver& resolver, Profiles& profiles,
                                 Templates& templates)
    : context_(context),
      resolver_(resolver),
      profiles_(profiles),
      templates_(templates),
      queue_(context.loop,
             {.name = "nodeclass", .kind = NodeClass::kind.name, .metrics = &context.metrics},
             [this](api::ObjectKey key) { return reconcile(std::move(key)); }) {
  context.classes.on_change([this](const ClassPtr& before, const ClassPtr& after) {
    if (!before || !after || before->meta.generation != after->meta.generation ||
        before->meta.deleting() != after->meta.deleting() ||
        users_annotations(*before) != users_annotations(*after)) {
      queue_.retry_now((after ? after : before)->meta.key());
    }
  });
  context.cluster.claims.on_change([this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    const ClassPtr used = after ? nullptr : context_.classes.named(before->spec.node_class.name);
    if (used && used->meta.deleting()) queue_.add(used->meta.key());
  });
}

std::vector<api::ClaimPtr> ClassController::claims_of(const NodeClass& node_class) const {
  std::vector<api::ClaimPtr> claims = context_.own_claims();
  std::erase_if(claims, [&](const api::ClaimPtr& claim) {
    return claim->spec.node_class.name != node_class.meta.name;
  });
  return claims;
}

Task<Result<kube::Next>> ClassController::reconcile(api::ObjectKey key) {
  Result<ClassPtr> current = context_.classes.find(key);
  if (!*current) {
    resolver_.forget(key.name);
    co_return kube::Next::done();
  }
  if ((*current)->meta.deleting()) co_return co_await finalize(*current);
  if (const api::Metadata meta = (*current)->meta; !meta.has_finalizer(class_finalizer)) {
    current = co_await context_.classes.patch(key, kube::add_finalizer(meta, class_finalizer));
  }
  if (current) current = co_await stamp_hash(*current);
  if (!current) co_return std::unexpected(current.error());

  const ClassPtr node_class = *current;
  const ClassResolver::Resolution resolved = co_await resolver_.resolve(node_class);
  if (resolved.status != node_class->status) {
    const auto written = co_await context_.classes.patch(
        key, kube::status_patch(node_class->meta, to_json(resolved.status)));
    if (!written) co_return std::unexpected(written.error());
  }
  co_return resolved.trouble.transform(
      [&] { return next_look(resolved.status, context_.loop.now()); });
}

Task<Result<ClassPtr>> ClassController::stamp_hash(const ClassPtr& node_class) {
  std::vector<api::ClaimPtr> launched = claims_of(*node_class);
  std::erase_if(launched, [](const api::ClaimPtr& claim) { return claim->provider_id.empty(); });
  return keep_stamped(context_, context_.classes, node_class, class_stamp(context_, *node_class),
                      std::move(launched));
}

Task<Result<kube::Next>> ClassController::finalize(ClassPtr node_class) {
  const api::Metadata& meta = node_class->meta;
  if (!meta.has_finalizer(class_finalizer)) co_return kube::Next::done();
  if (const auto problem = context_.cluster.claims.problem()) co_return std::unexpected(*problem);
  if (const auto claims = claims_of(*node_class); !claims.empty()) {
    const auto names =
        std::views::transform(claims, [](const auto& each) { return each->meta.name; });
    context_.events.publish(
        *node_class,
        {.reason = "WaitingOnNodeClaimTermination",
         .message =
             shorten(fmt::format("Waiting for these NodeClaims to go; delete their NodePool or "
                                 "point it at another class: {}",
                                 fmt::join(names, ", ")),
                     500),
         .quiet_for = 10min});
    co_return kube::Next::after(10min);
  }
  Result<> cleaned = co_await profiles_.remove_all_of(node_class);
  if (cleaned) cleaned = co_await templates_.remove_all_of(meta.name);
  if (!cleaned && !is_forbidden(cleaned.error())) co_return std::unexpected(cleaned.error());
  const auto released =
      co_await context_.classes.patch(meta.key(), kube::remove_finalizer(meta, class_finalizer));
  if (!released && !failed_with(released, ErrorKind::not_found)) {
    co_return std::unexpected(released.error());
  }
  co_return kube::Next::done();
}

}  // namespace tenon::aws
