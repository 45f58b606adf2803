#include "control/disruption/explainer.hpp"

#include "base/text.hpp"
#include "control/disruption/marks.hpp"
#include "control/disruption/reporter.hpp"

namespace tenon::control {
namespace {

// The figures in a message change with every pod; the reason seldom does.
constexpr Duration rewrite_interval = 5min;

constexpr Metric blocked_saving{
    "tenon_disruption_blocked_saving",
    "An estimate of the dollars an hour that a pool could save but for this obstacle."};

struct Wording {
  Obstacle::Kind kind;
  std::string_view reason;
  std::string_view event;    // Empty for what users need not be told.
  std::string_view blocker;  // The metric's label, if it has one.
};

constexpr Wording wordings[] = {
    {Obstacle::Kind::annotation, "DoNotDisrupt", "DisruptionBlocked", "annotation"},
    {Obstacle::Kind::pod_budget, "PodDisruptionBudget", "DisruptionBlocked", "pdb"},
    {Obstacle::Kind::pool_budget, "Budget", "DisruptionBlocked", "budget"},
    {Obstacle::Kind::unreadable, "Unreadable", "DisruptionBlocked"},
    {Obstacle::Kind::policy, "Policy"},
    {Obstacle::Kind::pods_changing, "PodsChanging"},
    {Obstacle::Kind::recently_moved, "RecentlyMoved"},
    {Obstacle::Kind::backing_off, "BackingOff", "DisruptionBlocked"},
    {Obstacle::Kind::needed, "Needed", "Unconsolidatable"},
};

const Wording& wording_of(Obstacle::Kind kind) {
  return *std::ranges::find(wordings, kind, &Wording::kind);
}

}  // namespace

std::string_view reason_of(Obstacle::Kind kind) { return wording_of(kind).reason; }

Explainer::Explainer(Context& context)
    : context_(context),
      queue_(context.loop,
             {.name = "nodeclaim.retention",
              .kind = api::NodeClaim::kind.name,
              .concurrency = 1,
              .metrics = &context.metrics},
             std::bind_front(&Explainer::reconcile, this)) {
  context.cluster.claims.on_change([this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    if (before && (!after || after->meta.deleting())) records_.erase(before->meta.name);
  });
  context.metrics.on_scrape(std::bind_front(&Explainer::export_blocked, this));
  queue_.start();
}

void Explainer::stays(const Machine& machine, Obstacle obstacle, api::PriceMicros waste_micros) {
  const api::ClaimPtr claim = context_.cluster.claims.named(machine.name());
  if (!claim || claim->meta.deleting()) return;
  Record& record = records_[machine.name()];
  record.pool = machine.pool_name();
  record.obstacle = std::move(obstacle);
  record.waste_micros = waste_micros;
  queue_.add(claim->meta.key());
}

void Explainer::goes(const std::string& machine) {
  const api::ClaimPtr claim = context_.cluster.claims.named(machine);
  if (!claim || claim->meta.deleting()) return;
  records_[machine] = {};
  queue_.add(claim->meta.key());
}

Task<Result<kube::Next>> Explainer::reconcile(api::ObjectKey key) {
  const api::ClaimPtr claim = context_.cluster.claims.find(key);
  const auto found = records_.find(key.name);
  if (!claim || found == records_.end() || claim->is(api::condition::disruption_reason)) {
    co_return kube::Next::done();
  }
  Record& record = found->second;
  if (!record.obstacle) {
    const auto remove = [](api::ConditionEditor& editor) { editor.remove(retained_condition); };
    const auto saved = co_await context_.update_status(claim, remove);
    co_return saved.transform([](const api::ClaimPtr&) { return kube::Next::done(); });
  }

  const Wording& wording = wording_of(record.obstacle->kind);
  const std::string message = shorten(record.obstacle->message, 1000);
  if (!wording.event.empty()) {
    const bool must_go = claim->is(api::condition::drifted);
    publish_on_both(context_, key.name,
                    {.reason = must_go ? "DisruptionBlocked" : std::string(wording.event),
                     .message = message,
                     .quiet_for = 15min});
  }
  if (const api::PoolPtr pool = context_.pool_of(*claim);
      pool && wording.kind == Obstacle::Kind::pool_budget) {
    context_.events.publish(*pool,
                            {.reason = "DisruptionBlocked", .message = message, .quiet_for = 1min});
  }

  const Instant now = context_.loop.steady();
  if (const auto* stored = find_condition(claim->conditions, retained_condition);
      stored != nullptr && stored->reason == wording.reason) {
    if (stored->message == message) co_return kube::Next::done();
    if (now < record.rewrite_at) co_return kube::Next::after(record.rewrite_at - now);
  }
  record.rewrite_at = now + rewrite_interval;
  const auto saved = co_await context_.set_condition(claim, retained_condition, api::Status::yes,
                                                     std::string(wording.reason), message);
  co_return saved.transform([](const api::ClaimPtr&) { return kube::Next::done(); });
}

void Explainer::export_blocked(const Metrics::SetGauge& set) const {
  std::map<std::pair<std::string_view, Obstacle::Kind>, api::PriceMicros> totals;
  for (const auto& [name, record] : records_) {
    if (record.obstacle) totals[{record.pool, record.obstacle->kind}] += record.waste_micros;
  }
  for (const api::PoolPtr& pool : context_.cluster.pools.all()) {
    for (const Wording& wording : wordings) {
      if (wording.blocker.empty() || !context_.manages(*pool)) continue;
      set(blocked_saving,
          {{"nodepool", pool->meta.name}, {"blocker", std::string(wording.blocker)}},
          api::dollars(totals[{pool->meta.name, wording.kind}]));
    }
  }
}

}  // namespace tenon::control
