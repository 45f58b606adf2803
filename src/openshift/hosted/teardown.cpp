#include "openshift/hosted/teardown.hpp"

#include "api/keys.hpp"
#include "aws/context.hpp"
#include "openshift/keys.hpp"
#include "openshift/objects.hpp"
#include "runtime/log.hpp"

namespace tenon::openshift {
namespace {

constexpr api::Kind cluster_kind{"cluster.x-k8s.io/v1beta1", "Cluster", "clusters"};
constexpr Duration teardown_interval = 15s;
// How long the guest has to drain its nodes before their instances are terminated regardless.
constexpr Duration drain_patience = 2min;

}  // namespace

Teardown::Teardown(control::Services& services, Management& management, control::Cloud& cloud)
    : services_(services),
      management_(management),
      cloud_(cloud),
      changed_(services.loop),
      scope_(services.loop) {
  management.control_planes.on_change([this](const auto& before, const auto& after) {
    if (after && (!before || before->meta.deleting() != after->meta.deleting())) changed_.notify();
  });
  services.cluster.claims.on_change([this](const auto&, const auto&) {
    if (under_way() && services_.cluster.claims.size() == 0) changed_.notify();
  });
  scope_.spawn(run());
}

Task<> Teardown::run() {
  std::string last_problem;
  while (true) {
    const Result<> checked = co_await check();
    const std::string problem = checked ? "" : checked.error().message;
    if (std::exchange(last_problem, problem) != problem && !checked) {
      log::error("cannot see to the hosted cluster's deletion", checked.error());
    }
    co_await changed_.wait_for(teardown_interval);
  }
}

Task<Result<>> Teardown::check() {
  const ControlPlanePtr plane = management_.control_plane();
  if (!plane) co_return {};
  const api::ObjectKey key = plane->meta.key();
  if (!plane->meta.deleting()) {
    const Result<> held =
        co_await set_finalizer(management_.control_planes, key, finalizer::control_plane, true);
    if (!held) co_return held;
  }
  const Result<bool> due = co_await is_due(plane);
  if (!due) co_return std::unexpected(due.error());
  if (!*due) {
    since_.reset();
    co_return {};
  }
  if (!since_) {
    log::info("the hosted cluster is being deleted, and its nodes with it");
    since_ = services_.loop.steady();
  }

  const control::Cluster& cluster = services_.cluster;
  const bool guest_answers = !cluster.pools.problem() && !cluster.claims.problem();
  const Result<> emptied = guest_answers ? co_await empty_guest() : Result<>();
  const bool guest_is_empty =
      guest_answers && cluster.pools.size() == 0 && cluster.claims.size() == 0;
  if (!guest_is_empty && services_.loop.steady() - *since_ < drain_patience) co_return emptied;

  const Result<bool> all_gone = co_await terminate_by_tag();
  if (!all_gone) co_return std::unexpected(all_gone.error());
  if (!*all_gone || !plane->meta.deleting() || (guest_answers && !guest_is_empty)) {
    co_return emptied;
  }
  co_return co_await set_finalizer(management_.control_planes, key, finalizer::control_plane,
                                   false);
}

// The Cluster goes first, while the guest's API server still runs.
Task<Result<bool>> Teardown::is_due(ControlPlanePtr plane) {
  if (plane->meta.deleting()) co_return true;
  const api::ObjectKey key{management_.ns, plane->platform.name};
  const Result<std::string> reply = co_await management_.client.get(cluster_kind, key);
  if (failed_with(reply, ErrorKind::not_found)) co_return under_way();
  co_return reply.and_then([](const std::string& text) {
    return read_json(text, [](Field object) { return api::read_metadata(object).deleting(); });
  });
}

Task<Result<>> Teardown::empty_guest() {
  control::Cluster& cluster = services_.cluster;
  std::vector<Result<>> outcomes;
  const auto pools = cluster.pools.all() | std::ranges::to<std::vector>();
  for (const api::PoolPtr& pool : pools) {
    if (!pool->meta.deleting()) outcomes.push_back(co_await cluster.pools.remove(pool->meta));
  }
  const auto claims = cluster.claims.all() | std::ranges::to<std::vector>();
  for (const api::ClaimPtr& listed : claims) {
    if (!listed->meta.deleting()) outcomes.push_back(co_await cluster.claims.remove(listed->meta));
    const api::ClaimPtr claim = cluster.claims.find(listed->meta.key());
    if (!claim || !claim->meta.deleting()) continue;
    // A deadline that has passed, so that no disruption budget or annotation holds the node.
    const std::string deadline = format_time(*claim->meta.deleted_at);
    if (api::value_of(claim->meta.annotations, api::annotation::termination_time) == deadline) {
      continue;
    }
    json::Object values{{api::annotation::termination_time, deadline}};
    const auto saved = co_await cluster.claims.patch(
        claim->meta.key(), aws::metadata_update("annotations", std::move(values)));
    if (!failed_with(saved, ErrorKind::not_found)) outcomes.push_back(aws::without_value(saved));
  }
  co_return aws::all_succeeded(outcomes);
}

// Gives whether there was none left.
Task<Result<bool>> Teardown::terminate_by_tag() {
  const auto instances = co_await cloud_.list();
  if (!instances) co_return std::unexpected(instances.error());
  std::vector<Task<Result<control::Termination>>> terminations;
  for (const control::Instance& each : *instances) {
    if (!each.terminating) terminations.push_back(cloud_.terminate(each.provider_id));
  }
  const auto outcomes = co_await all_of(services_.loop, std::move(terminations));
  for (const auto& outcome : outcomes) {
    if (!outcome) co_return std::unexpected(outcome.error());
  }
  const bool all_gone = instances->empty();
  co_return all_gone;
}

}  // namespace tenon::openshift
