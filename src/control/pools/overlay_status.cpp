#include "control/pools/overlay_status.hpp"

#include <ranges>

#include <fmt/ranges.h>

#include "api/overlays.hpp"

namespace tenon::control {

OverlayStatus::OverlayStatus(Context& context)
    : context_(context),
      queue_(context.loop,
             {.name = "nodeoverlay.controller",
              .kind = api::NodeOverlay::kind.name,
              .metrics = &context.metrics},
             std::bind_front(&OverlayStatus::reconcile, this)) {
  if (!context.settings.gates.node_overlay) return;
  Cluster& cluster = context.cluster;
  cluster.overlays.on_change([this](const api::OverlayPtr& before, const api::OverlayPtr& after) {
    if (!before || !after || before->meta.generation != after->meta.generation) evaluate_soon();
  });
  cluster.pools.on_change([this](const api::PoolPtr& before, const api::PoolPtr& after) {
    if (!after) context_.cluster.overlaid.forget(before->meta.name);
    if (!before || !after || before->meta.generation != after->meta.generation) evaluate_soon();
  });
  context.cloud.on_change([this] { evaluate_soon(); });
  evaluate();
  if (!context.settings.dry_run) queue_.start();
}

// Changes come in bursts. The pause is well within a batch, so that overlays which are applied
// together with a workload count for it.
void OverlayStatus::evaluate_soon() {
  if (!soon_.pending()) soon_ = context_.loop.after(100ms, [this] { evaluate(); });
}

void OverlayStatus::evaluate() {
  Cluster& cluster = context_.cluster;
  std::vector<api::PoolCatalog> pools;
  for (const api::PoolPtr& pool : cluster.pools.all()) {
    if (!context_.manages(*pool)) continue;
    if (auto catalog = context_.cloud.catalog(pool->template_spec.node_class)) {
      pools.push_back({pool, std::move(*catalog)});
    }
  }
  api::OverlayRuling ruling =
      api::rule_on(cluster.overlays.all() | std::ranges::to<std::vector>(), pools);
  conflicts_ = std::move(ruling.conflicts);
  cluster.overlaid.put_in_force(std::move(ruling.in_force));
  for (const api::OverlayPtr& overlay : cluster.overlays.all()) queue_.add(overlay->meta.key());
}

Task<Result<kube::Next>> OverlayStatus::reconcile(api::ObjectKey key) {
  const api::OverlayPtr overlay = context_.cluster.overlays.find(key);
  if (!overlay || soon_.pending()) co_return kube::Next::done();
  const auto edit = [&](api::ConditionEditor& conditions) {
    constexpr std::string_view type = api::condition::validation_succeeded;
    if (!overlay->problems.empty()) {
      conditions.set(type, api::Status::no, "RuntimeValidation",
                     fmt::to_string(fmt::join(overlay->problems, "; ")));
    } else if (const auto conflict = conflicts_.find(key.name); conflict != conflicts_.end()) {
      conditions.set(type, api::Status::no, "Conflict", conflict->second);
    } else {
      conditions.set(type, api::Status::yes);
    }
  };
  const auto saved = co_await kube::update_status(context_.cluster.overlays, context_.events,
                                                  context_.loop.now(), overlay, edit);
  co_return saved.transform([](const api::OverlayPtr&) { return kube::Next::done(); });
}

}  // namespace tenon::control
