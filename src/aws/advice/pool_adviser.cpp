#include "aws/advice/pool_adviser.hpp"

#include "aws/advice/pool_warnings.hpp"

namespace tenon::aws {
namespace {

// The API server keeps an event for an hour.
constexpr Duration repeat_after = 55min;

}  // namespace

PoolAdviser::PoolAdviser(Context& context)
    : context_(context),
      queue_(context.loop, {.name = "nodepool.warnings", .kind = api::NodePool::kind.name},
             [this](api::ObjectKey key) { return reconcile(std::move(key)); }) {
  context.cluster.pools.on_change([this](const api::PoolPtr& before, const api::PoolPtr& after) {
    if (!after) {
      said_.erase(before->meta.uid);
    } else if (!before || before->meta.generation != after->meta.generation) {
      queue_.add(after->meta.key());
    }
  });
  context.classes.on_change([this](const ClassPtr& before, const ClassPtr& after) {
    if (!after || (before && before->meta.generation == after->meta.generation)) return;
    for (const api::PoolPtr& pool : context_.cluster.pools.all()) queue_.add(pool->meta.key());
  });
}

Task<Result<kube::Next>> PoolAdviser::reconcile(api::ObjectKey key) {
  const api::PoolPtr pool = context_.cluster.pools.find(key);
  if (!pool || !is_ec2_class(pool->template_spec.node_class)) co_return kube::Next::done();
  const ClassPtr node_class = context_.classes.named(pool->template_spec.node_class.name);
  const Instant now = context_.loop.steady();

  std::map<std::string, Instant>& said = said_[pool->meta.uid];
  const std::map<std::string, Instant> earlier = std::exchange(said, {});
  kube::Next next;
  for (const api::Warning& warning : pool_warnings(*pool, node_class ? &node_class->spec : nullptr,
                                                   !context_.settings.interruption_queue.empty())) {
    // Many go without a queue by choice, and some platforms have none to offer.
    const bool repeats = warning.reason != no_queue_reason;
    const auto last = earlier.find(warning.message);
    const bool due = last == earlier.end() || (repeats && now >= last->second + repeat_after);
    const Instant said_at = said[warning.message] = due ? now : last->second;
    if (repeats) next = next.or_sooner(kube::Next::after(said_at + repeat_after - now));
    if (!due) continue;
    context_.events.publish(
        *pool,
        {.reason = warning.reason, .message = warning.message, .warning = true, .quiet_for = 0s});
  }
  co_return next;
}

}  // namespace tenon::aws
