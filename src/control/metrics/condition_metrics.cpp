#include "control/metrics/condition_metrics.hpp"

#include <algorithm>
#include <ranges>

#include "api/keys.hpp"
#include "control/metrics/units.hpp"

namespace tenon::control {
namespace {

constexpr auto condition_buckets = doubling<15>(0.5);

constexpr std::string_view count_help = "1 for each condition of each object.";
constexpr std::string_view current_help = "How long the condition has had its status.";
constexpr std::string_view transitions_help = "Changes of a condition's status, by the new one.";
constexpr std::string_view transition_time_help = "How long a condition kept the status it left.";
constexpr std::string_view terminating_help = "How long the object has been being deleted.";
constexpr std::string_view termination_time_help = "From an object's deletion until it is gone.";

template <class T>
bool is_observed(const Context& context, const T& object) {
  if constexpr (requires { context.manages(object); }) return context.manages(object);
  return true;
}

template <class T>
std::vector<std::shared_ptr<const T>> observed(const Context& context,
                                               const kube::Informer<T>& informer) {
  std::vector<std::shared_ptr<const T>> objects;
  for (const auto& object : informer.all()) {
    if (is_observed(context, *object)) objects.push_back(object);
  }
  return objects;
}

}  // namespace

ConditionMetrics::Family::Family(std::string_view prefix, MetricLabels constants)
    : count(fmt::format("{}_status_condition_count", prefix)),
      current(fmt::format("{}_status_condition_current_status_seconds", prefix)),
      transitions(fmt::format("{}_status_condition_transitions_total", prefix)),
      transition_time(fmt::format("{}_status_condition_transition_seconds", prefix)),
      terminating(fmt::format("{}_termination_current_time_seconds", prefix)),
      termination_time(fmt::format("{}_termination_duration_seconds", prefix)),
      constant_labels(std::move(constants)) {}

MetricLabels ConditionMetrics::Family::labels_of(const api::Metadata& meta) const {
  MetricLabels labels = constant_labels;
  for (const auto& [name, key] : label_keys) labels[name] = api::value_of(meta.labels, key);
  return labels;
}

ConditionMetrics::ConditionMetrics(Context& context) : context_(context) {
  if (!context.settings.observe_objects) return;
  const auto own = [](std::string_view kind) {
    return Family("operator_" + resource_type(kind), {});
  };
  const auto with_twin = [&](const std::string& group, const std::string& kind) {
    return Families{own(kind), Family("operator", {{"group", group}, {"kind", kind}})};
  };
  pools_ = with_twin("karpenter.sh", "NodePool");
  claims_ = with_twin("karpenter.sh", "NodeClaim");
  classes_ = with_twin("karpenter.k8s.aws", "EC2NodeClass");
  nodes_ = {own("Node")};
  buffers_ = {own("CapacityBuffer")};

  const auto show = [](Families& families, std::string_view key) {
    std::string name(key);
    std::ranges::replace_if(name, [](char each) { return each == '.' || each == '/'; }, '_');
    families.front().label_keys[name] = key;
  };
  for (const std::string_view key : {api::label::node_pool, context.cloud.node_class_label()}) {
    show(claims_, key);
    show(nodes_, key);
  }
  show(nodes_, api::label::initialized);

  watch(context.cluster.pools, pools_);
  watch(context.cluster.claims, claims_);
  watch(context.cluster.nodes, nodes_);
  watch(context.cluster.buffers, buffers_);
  known_classes_ = context.cloud.node_classes();
  context.cloud.on_change(std::bind_front(&ConditionMetrics::compare_classes, this));
}

template <class T>
void ConditionMetrics::watch(kube::Informer<T>& informer, const Families& families) {
  informer.on_change([this, &informer, &families](const auto& before, const auto& after) {
    if (!before || !is_observed(context_, *before)) return;
    if (!after && informer.unreadable().contains(before->meta.key())) return;
    record(families, *before, after.get());
    if (std::is_same_v<T, api::Node> && after) {
      context_.events.publish_transitions(T::kind, after->meta, before->conditions,
                                          after->conditions);
    }
    for (const std::string& finalizer : before->meta.finalizers) {
      if (after && after->meta.has_finalizer(finalizer)) continue;
      context_.events.publish(
          *before, {.reason = "Finalized", .message = "Finalized " + finalizer, .quiet_for = 0s});
    }
  });
}

void ConditionMetrics::compare_classes() {
  const std::vector<NodeClass> earlier =
      std::exchange(known_classes_, context_.cloud.node_classes());
  for (const NodeClass& before : earlier) {
    const auto after = std::ranges::find(known_classes_, before.meta.uid,
                                         [](const NodeClass& each) { return each.meta.uid; });
    record(classes_, before, after == known_classes_.end() ? nullptr : &*after);
  }
}

template <class T>
void ConditionMetrics::record(const Families& families, const T& before, const T* after) {
  Metrics& metrics = context_.metrics;
  if (after == nullptr) {
    if (!before.meta.deleting()) return;
    for (const Family& family : families) {
      metrics.observe({family.termination_time, termination_time_help, condition_buckets},
                      family.labels_of(before.meta),
                      seconds(context_.loop.now() - *before.meta.deleted_at));
    }
    return;
  }
  for (const api::Condition& condition : after->conditions) {
    const api::Condition* const old = find_condition(before.conditions, condition.type);
    if (old != nullptr && old->status == condition.status) continue;
    for (const Family& family : families) {
      MetricLabels labels = family.labels_of(after->meta);
      labels["type"] = condition.type;
      if (old != nullptr) {
        labels["status"] = name_of(old->status);
        metrics.observe({family.transition_time, transition_time_help, condition_buckets}, labels,
                        seconds(condition.changed_at - old->changed_at));
      }
      labels["status"] = name_of(condition.status);
      labels["reason"] = condition.reason;
      metrics.count({family.transitions, transitions_help}, labels);
    }
  }
}

template <class T>
void ConditionMetrics::add_tables(const Families& families,
                                  std::vector<std::shared_ptr<const T>> objects,
                                  std::vector<GaugeTable>& tables) const {
  const auto all = std::make_shared<const decltype(objects)>(std::move(objects));
  const Time now = context_.loop.now();
  for (const Family& family : families) {
    const auto identify = [&family](const api::Metadata& meta) {
      LabelText labels;
      labels.add("namespace", meta.ns).add("name", meta.name);
      for (const auto& [name, value] : family.labels_of(meta)) labels.add(name, value);
      return labels;
    };
    const auto conditions = [=](bool ages) {
      return [=](std::size_t row, const GaugeTable::Set& set) {
        const T& object = *(*all)[row];
        const LabelText labels = identify(object.meta);
        for (const api::Condition& each : object.conditions) {
          set(LabelText(labels)
                  .add("type", each.type)
                  .add("status", name_of(each.status))
                  .add("reason", each.reason),
              ages ? seconds(now - each.changed_at) : 1);
        }
      };
    };
    const auto terminating = [=](std::size_t row, const GaugeTable::Set& set) {
      const api::Metadata& meta = (*all)[row]->meta;
      if (meta.deleting()) set(identify(meta), seconds(now - *meta.deleted_at));
    };
    tables.push_back({{family.count, count_help}, all->size(), conditions(false)});
    tables.push_back({{family.current, current_help}, all->size(), conditions(true)});
    tables.push_back({{family.terminating, terminating_help}, all->size(), terminating});
  }
}

std::vector<GaugeTable> ConditionMetrics::tables() const {
  const Cluster& cluster = context_.cluster;
  std::vector<GaugeTable> tables;
  add_tables(pools_, observed(context_, cluster.pools), tables);
  add_tables(claims_, observed(context_, cluster.claims), tables);
  add_tables(nodes_, observed(context_, cluster.nodes), tables);
  add_tables(buffers_, observed(context_, cluster.buffers), tables);
  std::vector<std::shared_ptr<const NodeClass>> classes;
  for (NodeClass& each : context_.cloud.node_classes()) {
    classes.push_back(std::make_shared<const NodeClass>(std::move(each)));
  }
  add_tables(classes_, std::move(classes), tables);
  return tables;
}

}  // namespace tenon::control
