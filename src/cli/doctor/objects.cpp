// What the controller itself has written on pools, classes and claims.
#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include "cli/doctor/exam.hpp"
#include "cli/terminal.hpp"

namespace tenon::cli {
namespace {

void examine_conditions(Exam& exam, std::string_view check, std::string_view kind,
                        const api::Metadata& meta, const api::Conditions& conditions) {
  const std::string title = fmt::format("{} {}", kind, meta.name);
  const std::string describe = fmt::format("see kubectl describe {}", title);
  if (meta.deleting()) {
    exam.report(check, Health::warning,
                {title + " is being deleted, and waits for its nodes", describe});
    return;
  }
  bool explained = false;
  for (const api::Condition& each : conditions) {
    const bool awaited = each.status == api::Status::unknown &&
                         (each.message.empty() || each.reason == "AwaitingReconciliation");
    if (each.type == api::ready_condition || each.status == api::Status::yes || awaited) continue;
    if (each.reason == "DependenciesNotReady" && explained) continue;
    explained = true;
    Advice advice = advice_in(each.message, describe);
    advice.cause = fmt::format("{}: {}: {}", title, each.reason, advice.cause);
    exam.report(each.type == api::condition::registration_healthy ? "nodes" : check,
                Health::failure, std::move(advice));
  }
  if (!explained && !api::is_ready(meta, conditions)) {
    exam.report(
        check, Health::warning,
        {title + " has not been found ready yet", "if this lasts, see the controller's log"});
  }
}

std::optional<Advice> claim_trouble(const Exam& exam, const api::NodeClaim& claim) {
  const Time now = exam.connection.loop().now();
  const std::string patience = format_duration(exam.patience);
  if (claim.meta.deleting()) {
    if (now - *claim.meta.deleted_at < exam.patience) return std::nullopt;
    if (claim.is(api::condition::drained)) {
      return Advice{"drained, but the instance is still there after " + patience,
                    "see the claim's events; the policy may not allow ec2:TerminateInstances"};
    }
    return Advice{"still draining after " + patience, "`tenon explain node/NAME` names the pods"};
  }
  const api::Condition* const launch = find_condition(claim.conditions, api::condition::launched);
  if (launch != nullptr && launch->status != api::Status::yes &&
      !launch->reason.starts_with("Awaiting")) {
    return advice_in("cannot be launched: " + launch->message, "see the claim's events");
  }
  if (now - claim.meta.created_at < exam.patience) return std::nullopt;
  if (!claim.is(api::condition::launched)) {
    return Advice{"not launched after " + patience, "see the controller's log"};
  }
  if (!claim.is(api::condition::registered)) {
    return Advice{"launched, but never joined the cluster in " + patience,
                  "give the node role access to the cluster, check that the subnets and security "
                  "groups reach the API server, and read `aws ec2 get-console-output`"};
  }
  if (!claim.is(api::condition::initialized)) {
    const api::Condition* const why = find_condition(claim.conditions, api::condition::initialized);
    return Advice{
        fmt::format("joined, but not ready after {}: {}", patience,
                    why == nullptr ? "no reason is given" : why->message),
        "check the network plug-in, the device plug-ins and whatever removes the startup taints"};
  }
  return std::nullopt;
}

void examine_claims(Exam& exam) {
  constexpr std::size_t names_shown = 3;
  std::map<std::pair<Health, Advice>, std::vector<std::string>> troubled;
  for (const api::NodeClaim& claim : exam.claims) {
    const std::optional<Advice> trouble = claim_trouble(exam, claim);
    if (!trouble) continue;
    const std::string instance = claim.provider_id.substr(claim.provider_id.rfind('/') + 1);
    troubled[{claim.meta.deleting() ? Health::warning : Health::failure, *trouble}].push_back(
        instance.empty() ? claim.meta.name : fmt::format("{} ({})", claim.meta.name, instance));
  }
  for (auto& [trouble, names] : troubled) {
    const std::size_t others = names.size() - std::min(names.size(), names_shown);
    names.resize(names.size() - others);
    exam.report(
        "nodes", trouble.first,
        {fmt::format("NodeClaim {}{}: {}", fmt::join(names, ", "),
                     others == 0 ? "" : fmt::format(" and {} more", others), trouble.second.cause),
         trouble.second.fix});
  }
  exam.conclude("nodes", count_of(exam.claims.size(), "NodeClaim") + ", and none is stuck");
}

}  // namespace

void examine_objects(Exam& exam) {
  for (const aws::NodeClass& each : exam.classes) {
    examine_conditions(exam, "classes", "EC2NodeClass", each.meta, each.status.conditions);
  }
  if (exam.classes.empty()) {
    exam.report("classes", Health::warning,
                {"there is no EC2NodeClass", "apply one; examples/ has one"});
  }
  exam.conclude("classes", fmt::format("{0} of {0} ready", exam.classes.size()));

  for (const api::NodePool& each : exam.pools) {
    examine_conditions(exam, "pools", "NodePool", each.meta, each.conditions);
  }
  if (exam.pools.empty()) {
    exam.report("pools", Health::warning,
                {"there is no NodePool, so nothing is launched", "apply one; examples/ has one"});
  }
  exam.conclude("pools", fmt::format("{0} of {0} ready", exam.pools.size()));
  examine_claims(exam);
}

}  // namespace tenon::cli
