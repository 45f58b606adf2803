#include "tests/control/disruption/disruption_world.hpp"

#include <gtest/gtest.h>

#include "api/keys.hpp"

namespace tenon::testing {

DisruptionWorld::DisruptionWorld() {
  cluster.claims.on_change([this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    if (!before || !after) changed_at_ = loop.steady();
    std::map<std::string, int> disrupted;
    for (const api::ClaimPtr& claim : cluster.claims.all()) {
      if (!claim->is(api::condition::disruption_reason) ||
          claim->is(api::condition::instance_terminating)) {
        continue;
      }
      const std::string pool(claim->pool_name());
      most_disrupted[pool] = std::max(most_disrupted[pool], ++disrupted[pool]);
    }
  });
  start();
}

void DisruptionWorld::add_frozen_pool(const std::string& name, std::string_view claim) {
  add_pool(name, fmt::format("{{disruption: {{consolidateAfter: Never}}, template: {{spec: {}}}}}",
                             claim));
}

void DisruptionWorld::deploy_on(const std::string& type, const std::string& name, int replicas,
                                std::string_view cpu, std::string_view memory,
                                std::string_view pod) {
  cloud.sell({*std::ranges::find(offer, type, &ModelType::name)});
  deploy(name, replicas, cpu, memory, pod);
  EXPECT_TRUE(run_until([&] { return running(name) == replicas; })) << name;
  cloud.sell(offer);
}

void DisruptionWorld::allow(const std::string& pool, std::string_view disruption) {
  edit_pool(pool, fmt::format("spec: {{disruption: {{consolidateAfter: 30s, {}}}}}", disruption));
}

void DisruptionWorld::edit_pool(const std::string& pool, std::string_view patch) {
  api.patch(api::NodePool::kind, {"", pool}, yaml(patch));
}

void DisruptionWorld::annotate(const api::Pod& pod, std::string_view do_not_disrupt) {
  api.patch(api::Pod::kind, pod.meta.key(),
            yaml(fmt::format("metadata: {{annotations: {{{}: {}}}}}",
                             api::annotation::do_not_disrupt, do_not_disrupt)));
}

bool DisruptionWorld::comes_to_rest(Duration limit) {
  changed_at_ = loop.steady();
  const Instant end = loop.steady() + limit;
  while (loop.steady() < changed_at_ + 15min) {
    if (loop.steady() > end) return false;
    run_for(10s);
  }
  return true;
}

double DisruptionWorld::bill() {
  const auto catalog = cloud.catalog({.name = "default"}).value();
  api::PriceMicros total = 0;
  for (const api::ClaimPtr& claim : claims()) {
    if (const auto* offering = offering_of(*catalog, claim->meta.labels)) {
      total += offering->price_micros;
    }
  }
  return api::dollars(total);
}

std::string DisruptionWorld::conditions(std::string_view type) const {
  std::string lines;
  for (const api::ClaimPtr& claim : claims()) {
    if (const api::Condition* const found = find_condition(claim->conditions, type)) {
      lines += fmt::format("{}: {}\n", found->reason, found->message);
    }
  }
  return lines;
}

int DisruptionWorld::tainted(std::string_view key) const {
  return static_cast<int>(std::ranges::count_if(nodes(), [&](const control::NodePtr& node) {
    return std::ranges::contains(node->taints, key, &api::Taint::key);
  }));
}

}  // namespace tenon::testing
