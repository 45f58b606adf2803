#include "tests/simulation/machines.hpp"

#include "sandbox/nodes/boot.hpp"

namespace tenon::simulation {
namespace {

json::Array readiness(const Stage& stage, bool ready) {
  return {json::Object{{"type", "Ready"},
                       {"status", ready ? "True" : "False"},
                       {"lastTransitionTime", format_time(stage.loop.now())}}};
}

void join_cluster(Stage& stage, const sandbox::Instance& instance) {
  const Result<sandbox::BootedNode> node = sandbox::boot(stage.account(), instance);
  if (!node) {
    stage.blame(fmt::format("{} cannot boot: {}", instance.id, node.error().message));
    return;
  }
  stage.tell(fmt::format("{} joins as {}", instance.id, node->name));
  stage.api.create(
      api::Node::kind,
      {{"metadata", json::Object{{"name", node->name}, {"labels", api::to_json(node->labels)}}},
       {"spec",
        json::Object{{"providerID", node->provider_id}, {"taints", api::to_json(node->taints)}}},
       {"status", json::Object{{"capacity", api::to_json(node->capacity)},
                               {"allocatable", api::to_json(node->allocatable)},
                               {"conditions", readiness(stage, true)}}}});
}

}  // namespace

void reflect_in_cluster(Stage& stage, sandbox::Instance& instance) {
  const api::ObjectKey node{.name = instance.host_name()};
  if (!instance.alive()) {
    stage.api.patch(api::Node::kind, node,
                    {{"status", json::Object{{"conditions", readiness(stage, false)}}}});
    if (instance.state == sandbox::Instance::State::terminated) {
      stage.api.remove(api::Node::kind, node);
    }
  } else if (instance.booted && instance.boot_problem.empty()) {
    join_cluster(stage, instance);
  }
}

std::string provider_id_of(const sandbox::Instance& instance) {
  return fmt::format("aws:///{}/{}", instance.zone->name, instance.id);
}

}  // namespace tenon::simulation
