#include "tests/simulation/referee.hpp"

#include <limits>

#include "aws/keys.hpp"
#include "base/text.hpp"
#include "tests/simulation/machines.hpp"

namespace tenon::simulation {
namespace {

namespace condition = api::condition;

// Longer than a step may wait for its replacements.
constexpr Duration hindsight = 15min;
// Longer than a node rests after a move.
constexpr Duration rest = 12min;
// The most that a controller's clock is ever ahead.
constexpr Duration clock_error = 10min;

bool is_pinned(const api::PodPtr& pod) {
  return pod->active() && pod->meta.annotations.contains(api::annotation::do_not_disrupt);
}

std::string launch_token(const api::ClaimPtr& claim) {
  if (!claim) return "";
  return read_json(api::value_of(claim->meta.annotations, aws::annotation::launch_attempt),
                   [](Field attempt) { return attempt["token"].string(); })
      .value_or("");
}

}  // namespace

Referee::Referee(Stage& stage) : stage_(stage) {
  add_bystanders();
  stage.cluster.claims.on_change(std::bind_front(&Referee::on_claim, this));
  stage.cluster.pools.on_change([this](const api::PoolPtr& before, const api::PoolPtr& after) {
    if (before && (!after || after->meta.generation != before->meta.generation)) {
      past_pools_.push_back({before, stage_.loop.steady()});
    }
  });
}

void Referee::add_bystanders() {
  sandbox::Account& account = stage_.account();
  const sandbox::Subnet& subnet = account.subnets.begin()->second;
  for (const api::Labels& tags : std::vector<api::Labels>{
           {},
           {{"kubernetes.io/cluster/demo", "owned"}, {"eks:nodegroup-name", "system"}},
           {{"kubernetes.io/cluster/other", "owned"},
            {"eks:eks-cluster-name", "other"},
            {"karpenter.sh/nodepool", "main"},
            {"karpenter.k8s.aws/ec2nodeclass", "default"}}}) {
    sandbox::Instance instance{
        .spec = {.image_id = account.images.begin()->first, .subnet_id = subnet.id},
        .type = account.options.catalog->find("m5.large"),
        .zone = subnet.zone,
        .boot_problem = "it is not this cluster's"};
    bystanders_[account.start(std::move(instance), tags).id] = tags;
  }
}

void Referee::on_claim(const api::ClaimPtr& before, const api::ClaimPtr& after) {
  const api::NodeClaim& claim = after ? *after : *before;
  const std::string& name = claim.meta.name;
  if (!before || !after) {
    changed_at_ = stage_.loop.steady();
    stage_.tell(fmt::format("claim {} {}", name, after ? "is created" : "is gone"));
  }
  if (!after) {
    past_claims_.emplace_back(changed_at_, claim.pool_name());
    return;
  }
  if (before && before->is(condition::disruption_reason)) marked_at_[name] = stage_.loop.steady();
  was_ready_[name] |= claim.is(condition::initialized);
  if (const std::string token = launch_token(after); token != launch_token(before)) {
    ++launches_left_[token];
  }
  if (claim.provider_id == (before ? before->provider_id : "")) return;
  if (before && !before->provider_id.empty()) stage_.blame(name + " has had two instances");
  if (!owners_.emplace(claim.provider_id, claim.meta.uid).second) {
    stage_.blame(claim.provider_id + " has had two claims");
  }
  judge_launch(claim);
}

void Referee::judge_launch(const api::NodeClaim& claim) {
  stage_.tell(fmt::format("claim {} has {}, a {}", claim.meta.name, claim.provider_id,
                          api::value_of(claim.meta.labels, api::label::instance_type)));
  // A node that is being replaced no longer counts, so a step that is called off can leave too
  // many.
  const auto was_to_go = [&](const api::NodeClaim& each) {
    const auto marked = marked_at_.find(each.meta.name);
    return each.is(condition::disruption_reason) ||
           (marked != marked_at_.end() && stage_.loop.steady() < marked->second + hindsight);
  };
  std::int64_t cpu_milli = 0;
  for (const api::ClaimPtr& each : stage_.cluster.claims.all()) {
    if (each->pool_name() == claim.pool_name() && !each->meta.deleting() && !was_to_go(*each) &&
        !excused_.contains(each->provider_id)) {
      cpu_milli += each->capacity.get(api::resource::cpu);
    }
  }
  if (const std::int64_t limit = bounds_of(claim.pool_name()).cpu_milli; cpu_milli > limit) {
    stage_.blame(fmt::format("{} takes its pool to {}m of CPU, over its limit of {}m",
                             claim.meta.name, cpu_milli, limit));
  }
}

void Referee::judge_instance(const sandbox::Instance& instance) {
  if (bystanders_.contains(instance.id)) {
    if (!instance.alive()) stage_.blame(instance.id + ", which is someone else's, was ended");
    return;
  }
  if (!seen_instances_.insert(instance.id).second) return;
  changed_at_ = stage_.loop.steady();
  const std::string token(
      api::value_of(stage_.account().tags[instance.id], aws::tag::launch_token));
  stage_.tell(fmt::format("{} is launched with token {}", instance.id, token));
  if (--launches_left_[token] < 0) {
    stage_.blame(instance.id + " is one instance more than its launch had claims");
  }
}

void Referee::judge_write(const HttpRequest& request) {
  if (!request.url.starts_with(stage_.config.server)) {
    if (!request.body.starts_with("Action=TerminateInstances")) return;
    for (const auto& [id, instance] : stage_.account().instances) {
      if (instance.alive() && request.body.contains(id)) judge_termination(instance);
    }
    return;
  }
  if (request.body.contains(canary)) stage_.blame("user data was written to " + request.url);
  const bool evicts = request.url.ends_with("/eviction");
  if (!evicts && request.method != "DELETE") return;

  const auto steps = split(request.url, '/');
  const std::string name(steps[steps.size() - (evicts ? 2 : 1)]);
  if (request.url.contains("/pods/")) {
    const api::PodPtr pod = stage_.cluster.pods.find({"default", name});
    if (pod && pod->active()) judge_pod_removal(*pod, evicts);
  } else if (const api::ClaimPtr claim = stage_.cluster.claims.named(name)) {
    if (!claim->meta.deleting()) judge_removal(*claim);
  }
}

bool Referee::is_forced(const api::NodeClaim& claim) const {
  const auto lifetime = claim.spec.expire_after;
  return excused_.contains(claim.provider_id) ||
         (lifetime && stage_.loop.now() + clock_error >= claim.meta.created_at + *lifetime);
}

void Referee::judge_removal(const api::NodeClaim& claim) {
  const std::string& name = claim.meta.name;
  const api::Condition* const why = find_condition(claim.conditions, condition::disruption_reason);
  stage_.tell(fmt::format("claim {} is deleted. {}", name, why != nullptr ? why->message : ""));
  if (is_forced(claim)) return;
  const std::vector<api::PodPtr> pods = pods_of(claim.provider_id);
  if (why == nullptr) {
    if (!pods.empty()) stage_.blame(name + ", which runs pods, was deleted for no reason");
    return;
  }

  chosen_.insert(name);
  // Budgets count nodes, and a claim may outlast its Node.
  const auto going = std::ranges::count_if(stage_.cluster.claims.all(), [&](const auto& each) {
    return each->pool_name() == claim.pool_name() && chosen_.contains(each->meta.name) &&
           (each->meta.deleting() || each.get() == &claim) && stage_.cluster.node_of(*each) &&
           !each->is(condition::instance_terminating) && !excused_.contains(each->provider_id);
  });
  if (const std::int64_t budget = bounds_of(claim.pool_name()).disruptions; going > budget) {
    stage_.blame(fmt::format("{} makes {} nodes going, with a budget of {}", name, going, budget));
  }
  const bool overrides_pods = why->reason == "Drifted" && claim.spec.termination_grace_period;
  if (!overrides_pods && std::ranges::any_of(pods, is_pinned)) {
    stage_.blame(name + " was disrupted under a do-not-disrupt pod");
  }
  if (why->reason == "Empty" && !pods.empty()) stage_.blame(name + " went as empty, and was not");
  judge_replacements(claim, why->message);
}

void Referee::judge_replacements(const api::NodeClaim& claim, std::string_view summary) {
  for (const auto& [name, was_ready] : was_ready_) {
    if (!was_ready && summary.substr(summary.find("launches")).contains(name)) {
      stage_.blame(fmt::format("{} was deleted before {} was ready", claim.meta.name, name));
    }
  }
}

void Referee::judge_pod_removal(const api::Pod& pod, bool by_eviction) {
  const control::NodePtr node = stage_.cluster.nodes.named(pod.node_name);
  if (!node) return;
  const api::ClaimPtr claim = stage_.cluster.claim_of(*node);
  if (!node->meta.deleting()) stage_.blame(pod.meta.name + " was put off a node that stays");
  if (by_eviction && pod.meta.annotations.contains(api::annotation::do_not_disrupt)) {
    stage_.blame(pod.meta.name + " was evicted despite do-not-disrupt");
  }
  if (!by_eviction && claim && !claim->spec.termination_grace_period) {
    stage_.blame(pod.meta.name + " was deleted, which no PodDisruptionBudget can refuse");
  }
}

void Referee::judge_termination(const sandbox::Instance& instance) {
  const std::string provider_id = provider_id_of(instance);
  stage_.tell(instance.id + " is terminated");
  const auto claims = stage_.cluster.claims_of(provider_id);
  if (!claims.empty() && !claims.front()->meta.deleting()) {
    stage_.blame(instance.id + " was terminated, though its claim stays");
  }
  if (!claims.empty() && claims.front()->spec.termination_grace_period) return;
  if (const auto pods = pods_of(provider_id); !pods.empty()) {
    stage_.blame(fmt::format("{} was terminated under {}", instance.id, pods.front()->meta.name));
  }
}

std::vector<api::PodPtr> Referee::pods_of(std::string_view provider_id) const {
  const auto nodes = stage_.cluster.nodes_of(provider_id);
  if (nodes.empty()) return {};
  std::vector<api::PodPtr> pods = stage_.cluster.pods_on(nodes.front()->meta.name);
  std::erase_if(pods, [](const api::PodPtr& pod) { return !pod->active(); });
  return pods;
}

Referee::Bounds Referee::bounds_of(std::string_view pool_name) const {
  const Instant since = stage_.loop.steady() - hindsight;
  std::int64_t nodes = std::ranges::count(stage_.cluster.claims.all(), pool_name,
                                          [](const auto& claim) { return claim->pool_name(); });
  for (const auto& [went_at, pool] : past_claims_) nodes += went_at > since && pool == pool_name;

  Bounds bounds;
  const auto widen = [&](const api::PoolPtr& pool) {
    if (!pool || pool->meta.name != pool_name) return;
    const std::string_view text = pool->budgets.front().nodes;
    const std::int64_t number = parse_integer(text.substr(0, text.find('%'))).value();
    bounds.disruptions =
        std::max(bounds.disruptions, text.ends_with('%') ? (nodes * number + 99) / 100 : number);
    const std::int64_t limit = pool->limits.get(api::resource::cpu);
    bounds.cpu_milli =
        std::max(bounds.cpu_milli, limit > 0 ? limit : std::numeric_limits<std::int64_t>::max());
  };
  widen(stage_.cluster.pools.named(pool_name));
  for (const PastPool& past : past_pools_) {
    if (past.until > since) widen(past.pool);
  }
  return bounds;
}

std::string Referee::unrest() const {
  const control::Cluster& cluster = stage_.cluster;
  for (const api::PodPtr& pod : cluster.pods.all()) {
    if (pod->phase != api::Pod::Phase::running) return pod->meta.name + " does not run";
  }
  for (const api::ClaimPtr& claim : cluster.claims.all()) {
    const std::string& name = claim->meta.name;
    const control::NodePtr node = cluster.node_of(*claim);
    if (claim->meta.deleting()) return name + " has not gone";
    if (!node || !node->ready() || !claim->is(condition::initialized))
      return name + " is not ready";
    if (!node->taints.empty()) return name + " has the taint " + node->taints.front().key;
    if (claim->is(condition::drifted)) return name + " is still drifted";
    if (cluster.pods_on(node->meta.name).empty()) return name + " is empty";
  }
  if (cluster.nodes.size() != cluster.claims.size()) return "a Node has no claim";
  const sandbox::Account& account = stage_.aws.account();
  for (const auto& [id, instance] : account.instances) {
    if (const auto bystander = bystanders_.find(id); bystander != bystanders_.end()) {
      if (account.tags.at(id) != bystander->second) return id + ", someone else's, was tagged";
    } else if (instance.state != sandbox::Instance::State::terminated &&
               cluster.claims_of(provider_id_of(instance)).empty()) {
      return id + " is leaked";
    }
  }
  return stage_.loop.steady() < changed_at_ + rest ? "nodes still come and go" : "";
}

}  // namespace tenon::simulation
