#include "control/pools/status.hpp"

#include <ranges>

#include <fmt/ranges.h>

#include "api/budgets.hpp"
#include "api/keys.hpp"
#include "control/stamp.hpp"

namespace tenon::control {
namespace {

using api::Status;
using Verdict = PoolHealth::Verdict;

// Counting walks every node, so a burst of changes is counted once.
constexpr Duration count_delay = 1s;

Verdict judge_spec(const api::NodePool& pool) {
  if (const auto why = api::lookup(pool.meta.annotations, api::annotation::suspended)) {
    return {Status::no, "Suspended", std::string(*why)};
  }
  const std::vector<std::string> problems = pool_problems(pool);
  if (problems.empty()) return {Status::yes};
  return {Status::no, "NodePoolValidationFailed", fmt::to_string(fmt::join(problems, "; "))};
}

Verdict judge_class(const api::NodeClassRef& ref, const NodeClass* found,
                    const std::vector<NodeClass>& all) {
  const std::string name = fmt::format("{} {}", ref.kind, ref.name);
  if (found == nullptr) {
    const auto names =
        all | std::views::transform([](const NodeClass& each) { return each.meta.name; });
    return {Status::no, "NodeClassNotFound",
            all.empty() ? fmt::format("{} does not exist; create it", name)
                        : fmt::format("{} does not exist; create it, or use one of: {}", name,
                                      fmt::join(names, ", "))};
  }
  if (found->meta.deleting())
    return {Status::no, "NodeClassTerminating", name + " is being deleted"};
  if (is_ready(found->meta, found->conditions)) return {Status::yes};

  const api::Condition* const ready = find_condition(found->conditions, api::ready_condition);
  if (ready == nullptr || ready->status != Status::no) {
    return {Status::no, "NodeClassReadinessUnknown", name + " is not ready yet"};
  }
  // The first failed check is the cause; the class's own summary only lists them.
  const auto cause = std::ranges::find_if(found->conditions, [ready](const api::Condition& each) {
    return each.status == Status::no && &each != ready;
  });
  return {
      Status::no, ready->reason,
      fmt::format("{}: {}", name, (cause == found->conditions.end() ? *ready : *cause).message)};
}

}  // namespace

PoolStatus::PoolStatus(Context& context, Fleet& fleet, PoolHealth& health)
    : context_(context),
      fleet_(fleet),
      health_(health),
      queue_(context.loop,
             {.name = "nodepool.status",
              .kind = api::NodePool::kind.name,
              .metrics = &context.metrics},
             std::bind_front(&PoolStatus::reconcile, this)) {
  Cluster& cluster = context.cluster;
  const auto add_all = [this] {
    for (const api::PoolPtr& pool : context_.cluster.pools.all()) queue_.add(pool->meta.key());
  };
  const auto recount = [this](const auto& before, const auto& after) {
    const auto pool = api::lookup((after ? after : before)->meta.labels, api::label::node_pool);
    if (pool) queue_.add_after({{}, std::string(*pool)}, count_delay);
  };
  cluster.pools.on_change([this](const api::PoolPtr& before, const api::PoolPtr& after) {
    if (after) queue_.add(after->meta.key());
    if (!after) health_.forget(before->meta.uid);
  });
  cluster.claims.on_change(recount);
  cluster.nodes.on_change(recount);
  context.cloud.on_change(add_all);
  health.on_change([this](const api::ObjectKey& key) { queue_.add(key); });
  add_all();
  queue_.start();
}

Task<Result<kube::Next>> PoolStatus::reconcile(api::ObjectKey key) {
  const api::PoolPtr found = context_.cluster.pools.find(key);
  if (!found || !context_.manages(*found)) co_return kube::Next::done();
  const auto stamped = co_await stamp_hash(found);
  if (!stamped) co_return std::unexpected(stamped.error());
  const api::NodePool& pool = **stamped;

  const api::NodeClassRef& ref = pool.template_spec.node_class;
  const std::vector<NodeClass> classes = context_.cloud.node_classes();
  const auto named =
      std::ranges::find(classes, ref.name, [](const NodeClass& each) { return each.meta.name; });
  const NodeClass* const node_class = named == classes.end() ? nullptr : &*named;

  json::Object status = changed_counters(pool);
  const auto* const healthy = find_condition(pool.conditions, api::condition::registration_healthy);
  if (healthy == nullptr || healthy->observed_generation != pool.meta.generation)
    health_.reset(pool);
  if (node_class != nullptr && node_class->meta.generation != pool.observed_class_generation) {
    health_.reset(pool);
    status["nodeClassObservedGeneration"] = node_class->meta.generation;
  }
  Verdict registration = health_.verdict(pool);
  if (registration.status == Status::unknown) {
    registration = {Status::unknown, "AwaitingReconciliation",
                    "No node has joined or failed to yet"};
  }

  const auto edit = [&](api::ConditionEditor& conditions) {
    const auto set = [&](std::string_view type, const Verdict& verdict) {
      conditions.set(type, verdict.status, verdict.reason, verdict.message);
    };
    set(api::condition::validation_succeeded, judge_spec(pool));
    set(api::condition::node_class_ready, judge_class(ref, node_class, classes));
    set(api::condition::registration_healthy, registration);
    // It leaves Ready alone: a pool that may remove no nodes can still launch them.
    const auto budget =
        allowed_disruptions(pool, api::DisruptionReason::empty, 0, context_.loop.now());
    if (budget) {
      conditions.remove(api::condition::budgets_valid);
    } else {
      set(api::condition::budgets_valid,
          {Status::no, "InvalidBudget",
           "No node is disrupted until this is fixed: " + budget.error().message});
    }
  };
  const auto saved =
      co_await kube::update_status(context_.cluster.pools, context_.events, context_.loop.now(),
                                   *stamped, edit, std::move(status));
  co_return saved.transform([](const api::PoolPtr&) { return kube::Next::done(); });
}

Task<Result<api::PoolPtr>> PoolStatus::stamp_hash(const api::PoolPtr& pool) {
  std::vector<api::ClaimPtr> claims;
  for (const api::ClaimPtr& claim : context_.cluster.claims.all()) {
    if (claim->pool_name() == pool->meta.name) claims.push_back(claim);
  }
  return keep_stamped(context_, context_.cluster.pools, pool, pool_stamp(*pool), std::move(claims));
}

json::Object PoolStatus::changed_counters(const api::NodePool& pool) {
  namespace resource = api::resource;
  std::vector<Machine> launched = fleet_.machines();
  std::erase_if(launched, [&](const Machine& each) {
    return each.forecast || each.pool_name() != pool.meta.name;
  });
  api::Resources total{{resource::cpu, 0},
                       {resource::memory, 0},
                       {resource::pods, 0},
                       {resource::storage, 0},
                       {resource::nodes, 0}};
  total += usage_by_pool(launched)[pool.meta.name];
  if (total == pool.status_resources && pool.status_nodes == total.get(resource::nodes)) return {};

  json::Object resources = to_json(total);
  for (const auto& [name, amount] : pool.status_resources) resources.emplace(name, nullptr);
  return {{"resources", std::move(resources)}, {"nodes", total.get(resource::nodes)}};
}

}  // namespace tenon::control
