#include "control/metrics/round_metrics.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "api/keys.hpp"

namespace tenon::control {
namespace {

constexpr Metric round_duration{"karpenter_scheduler_scheduling_duration_seconds",
                                "How long it took to plan one batch of pods."};
constexpr Metric unschedulable_pods{"karpenter_scheduler_unschedulable_pods_count",
                                    "Pods that the last plan found no place for."};
constexpr Metric ignored_pods{"karpenter_scheduler_ignored_pods_count",
                              "Pods that the last plan left out."};
constexpr Metric pods_in_round{"karpenter_scheduler_queue_depth", "Pods that are being planned."};
constexpr Metric round_age{"karpenter_scheduler_unfinished_work_seconds",
                           "How long the plan under way has taken so far."};
constexpr Metric pods_by_zone{"karpenter_scheduler_pending_pods_by_effective_zone_count",
                              "The pods of the last plan, by the zone that they are tied to."};

// What all of a pod's rules leave of the zones on offer. Each rule has alternatives.
class ZoneFinder {
 public:
  explicit ZoneFinder(const engine::Snapshot& snapshot) : storage_(snapshot.storage) {
    std::set<const api::Catalog*> seen;
    for (const engine::Pool& pool : snapshot.pools) {
      if (!seen.insert(pool.catalog.get()).second) continue;
      for (const api::InstanceType& type : pool.catalog->types) {
        for (const api::Offering& each : type.offerings) offered_.insert(each.market->zone);
      }
    }
  }

  // The zone's name, `flexible` or `none`.
  [[nodiscard]] std::string_view of(const api::PodShape& shape) const {
    std::set<std::string_view> zones = offered_;
    if (const auto chosen = api::lookup(shape.node_selector, api::label::zone)) {
      std::erase_if(zones, [&](std::string_view zone) { return zone != *chosen; });
    }
    narrow(zones, shape.node_affinity.required);
    for (const std::string& name : shape.volume_claims) {
      const auto claim = storage_.claims.find({shape.ns, name});
      if (claim == storage_.claims.end()) continue;
      const auto volume = storage_.volumes.find(claim->second->volume_name);
      if (volume != storage_.volumes.end()) narrow(zones, volume->second->node_terms);
    }
    return zones.empty() ? "none" : zones.size() == 1 ? *zones.begin() : "flexible";
  }

 private:
  static void narrow(std::set<std::string_view>& zones, const std::vector<api::NodeTerm>& terms) {
    if (terms.empty()) return;
    std::erase_if(zones, [&](std::string_view zone) {
      return std::ranges::none_of(terms, [&](const api::NodeTerm& term) {
        return std::ranges::all_of(term.labels.expressions, [&](const api::Expression& rule) {
          return rule.key != api::label::zone || rule.allows(zone);
        });
      });
    });
  }

  const engine::Storage& storage_;
  std::set<std::string_view> offered_;
};

}  // namespace

RoundMetrics::RoundMetrics(Context& context, PodTimings& timings)
    : context_(context), timings_(timings) {
  context.metrics.on_scrape(std::bind_front(&RoundMetrics::export_gauges, this));
}

void RoundMetrics::begin(const Situation& situation) {
  const engine::Snapshot& snapshot = situation.snapshot;
  ignored_ = situation.unreadable.size();
  by_zone_.clear();
  if (snapshot.waiting.empty()) {
    unschedulable_ = 0;
    return;
  }
  began_ = context_.loop.steady();
  waiting_ = snapshot.waiting.size();
  std::map<const api::PodShape*, std::size_t> replicas;
  for (const engine::WaitingPod& each : snapshot.waiting) {
    if (needs_capacity(*each.pod)) ++replicas[each.pod->shape.get()];
  }
  const ZoneFinder zones(snapshot);
  for (const auto& [shape, count] : replicas) by_zone_[std::string(zones.of(*shape))] += count;
}

void RoundMetrics::end(const Situation& situation, const engine::Plan& plan) {
  context_.metrics.observe(round_duration, {{"controller", "provisioner"}},
                           seconds(context_.loop.steady() - *std::exchange(began_, {})));
  const auto pod = [&](engine::PodIndex at) -> auto& {
    return *situation.snapshot.waiting[at].pod;
  };
  for (const engine::Placement& each : plan.placements) timings_.decided(pod(each.pod), true);
  for (const engine::NewNode& node : plan.new_nodes) {
    for (const engine::PodIndex at : node.pods) timings_.decided(pod(at), true);
  }
  unschedulable_ = 0;
  for (const engine::LeftOver& group : plan.left_over) {
    for (const engine::PodIndex at : group.pods) {
      timings_.decided(pod(at), false);
      if (!pod(at).placeholder) ++(group.silent ? ignored_ : unschedulable_);
    }
  }
}

void RoundMetrics::export_gauges(const Metrics::SetGauge& set) const {
  const std::pair<const std::string, std::string> controller{"controller", "provisioner"};
  set(unschedulable_pods, {controller}, static_cast<double>(unschedulable_));
  set(ignored_pods, {}, static_cast<double>(ignored_));
  for (const auto& [zone, count] : by_zone_) {
    set(pods_by_zone, {controller, {"zone", zone}}, static_cast<double>(count));
  }
  // An id for each round would make a new series every few seconds.
  set(pods_in_round, {controller}, began_ ? static_cast<double>(waiting_) : 0);
  set(round_age, {controller}, began_ ? seconds(context_.loop.steady() - *began_) : 0);
}

}  // namespace tenon::control
