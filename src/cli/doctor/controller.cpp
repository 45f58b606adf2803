#include <algorithm>

#include "cli/doctor/exam.hpp"

namespace tenon::cli {
namespace {

constexpr api::Kind doctor_lease{"coordination.k8s.io/v1", "Lease", "leases"};
// Several renewals, and room for a clock here that is a little fast.
constexpr Duration stale_lease = 1min;

void examine_pod(Exam& exam, Field pod) {
  const api::Metadata meta = api::read_metadata(pod);
  const auto has_label = [&](const auto& label) {
    return api::lookup(meta.labels, label.first) == label.second;
  };
  if (meta.deleting() || !std::ranges::all_of(exam.installation.deployment->selector, has_label)) {
    return;
  }
  const Health health = exam.installation.deployment->ready > 0 ? Health::warning : Health::failure;
  for (const Field& condition : pod["status"]["conditions"].items()) {
    if (condition["type"].view() != "PodScheduled" || condition["status"].view() != "False")
      continue;
    exam.report("controller", health,
                {fmt::format("pod {} has no node: {}", meta.name, condition["message"].view()),
                 "each replica needs a node of its own that Tenon did not launch; set the chart's "
                 "tolerations, or replicas"});
  }
  for (const Field& container : pod["status"]["containerStatuses"].items()) {
    const Field waiting = container["state"]["waiting"];
    if (!waiting) continue;
    exam.report("controller", health,
                {fmt::format("pod {} waits with {}: {}", meta.name, waiting["reason"].view(),
                             waiting["message"].view()),
                 waiting["reason"].view().contains("Image")
                     ? "set the chart's controller.image.repository to where you pushed the image"
                     : fmt::format("see kubectl -n {} logs --previous {}", meta.ns, meta.name)});
  }
}

Task<> examine_deployment(Exam& exam) {
  const Installation::Deployment& deployment = *exam.installation.deployment;
  const std::string title = "Deployment " + deployment.key.text();
  if (deployment.wanted == 0) {
    exam.report("controller", Health::failure, {title + " is scaled to 0", "scale it up"});
  }
  if (deployment.ready >= deployment.wanted) co_return;
  exam.report(
      "controller", deployment.ready > 0 ? Health::warning : Health::failure,
      {fmt::format("{} has {} of {} pods ready{}{}", title, deployment.ready, deployment.wanted,
                   deployment.failure.empty() ? "" : ": ", deployment.failure),
       fmt::format("see kubectl -n {} describe deployment {}, and its pods' logs",
                   deployment.key.ns, deployment.key.name)});
  const auto visit = [&exam](Field pod) { examine_pod(exam, pod); };
  const Result<> listed = co_await exam.connection.list({"v1", "Pod", "pods"}, visit,
                                                        "metadata.namespace=" + deployment.key.ns);
  if (!listed) exam.skip("controller", listed.error());
}

// Gives the leader's identity, or nothing if the lease has no live holder.
Task<Result<std::string>> find_leader(Exam& exam, api::ObjectKey key) {
  std::string leader;
  const auto visit = [&](Field lease) {
    const Field spec = lease["spec"];
    if (spec["renewTime"].time().value_or(Time()) + stale_lease < exam.connection.loop().now())
      return;
    leader = spec["holderIdentity"].string(leader);
  };
  Result<> outcome;
  if (key.ns.empty()) {
    outcome = co_await exam.connection.list(doctor_lease, visit, "metadata.name=" + key.name);
  } else {
    const Result<std::string> text = co_await exam.connection.client().get(doctor_lease, key);
    if (failed_with(text, ErrorKind::not_found)) co_return leader;
    outcome = text.and_then([&](const std::string& found) { return read_json(found, visit); });
  }
  co_return outcome.transform([&] { return leader; });
}

}  // namespace

Task<> examine_controller(Exam& exam) {
  const Installation& installed = exam.installation;
  if (installed.deployment) co_await examine_deployment(exam);
  if (installed.is_on("DRY_RUN") || installed.is_on("DISABLE_LEADER_ELECTION")) {
    exam.conclude("controller", installed.is_on("DRY_RUN") ? "it is a dry run, and takes no lease"
                                                           : "it runs without a lease");
    co_return;
  }
  const api::ObjectKey lease = installed.lease();
  const Result<std::string> leader = co_await find_leader(exam, lease);
  if (!leader) {
    exam.skip("controller", leader.error());
  } else if (leader->empty()) {
    exam.report("controller", Health::failure,
                {fmt::format("no controller holds the lease {}, so nothing is launched or removed",
                             lease.text()),
                 installed.deployment ? "see the controller's log"
                                      : "install the chart, or start `tenon run`"});
  } else {
    exam.conclude("controller", *leader + " holds the lease");
  }
}

}  // namespace tenon::cli
