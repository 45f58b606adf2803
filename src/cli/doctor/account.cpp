// What AWS says, to whatever credentials this process has.
#include <algorithm>
#include <set>

#include "api/keys.hpp"
#include "api/requirements.hpp"
#include "aws/selectors.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/doctor/permissions.hpp"

namespace tenon::cli {
namespace {

constexpr std::int64_t few_addresses = 32;
constexpr std::string_view create_spot_role =
    "aws iam create-service-linked-role --aws-service-name spot.amazonaws.com";

const api::NodePool* pool_with_spot(const Exam& exam) {
  const auto found = std::ranges::find_if(exam.pools, [](const api::NodePool& pool) {
    api::Requirements wanted(pool.template_spec.requirements);
    wanted.add(pool.template_labels);
    return wanted.allows(api::label::capacity_type, "spot");
  });
  return found == exam.pools.end() ? nullptr : &*found;
}

Result<std::string> region_of(const Exam& exam) {
  std::string region = exam.installation.region;
  for (const api::NodeClaim& claim : exam.claims) {
    if (region.empty()) region = api::value_of(claim.meta.labels, api::label::region);
  }
  if (region.empty()) region = aws::find_region().value_or("");
  if (aws::is_region_name(region)) return region;
  return fail(ErrorKind::invalid, "the cluster's AWS region is not known; pass --region");
}

Result<Transport> aws_transport() {
  const std::optional<std::string> bundle = environment("AWS_CA_BUNDLE");
  if (!bundle) return Transport();
  return read_file(*bundle).transform(
      [](std::string text) { return Transport{.ca = std::move(text)}; });
}

// Fails if the rest of AWS cannot be examined with these credentials.
Task<Result<>> examine_credentials(Exam& exam, aws::Client& aws) {
  const auto reply = co_await aws.query(aws::Service::sts, aws::Query("GetCallerIdentity"));
  if (!reply) co_return std::unexpected(reply.error());
  const aws::Xml caller = (*reply)["GetCallerIdentityResult"];
  const std::string arn = caller["Arn"].string();
  const std::string& role = exam.installation.role_arn;
  if (!role.empty() && !role.contains(fmt::format(":{}:", caller["Account"].view()))) {
    co_return fail(ErrorKind::invalid,
                   "{} is not in the account of the controller's role, {}; set AWS_PROFILE", arn,
                   role);
  }
  const std::string session = fmt::format(":assumed-role/{}/", role.substr(role.rfind('/') + 1));
  exam.as_controller = exam.as_controller || arn.contains(session);
  exam.conclude("credentials", fmt::format("{}, in {}", arn, aws.region()));
  co_return Result<>();
}

void examine_subnets(Exam& exam, const std::string& title,
                     const std::vector<aws::FoundSubnet>& subnets) {
  const auto is_public = [](const aws::FoundSubnet& each) { return each.is_public; };
  if (std::ranges::any_of(subnets, is_public) && !std::ranges::all_of(subnets, is_public)) {
    exam.report(
        "discovery", Health::warning,
        {title + " selects both public and private subnets, so some nodes get public addresses",
         "add kubernetes.io/role/internal-elb to the selector's tags"});
  }
  // A launch uses the emptiest subnet of its zone, and those come first.
  std::set<std::string> zones;
  for (const aws::FoundSubnet& each : subnets) {
    if (!zones.insert(each.subnet.zone).second || each.free_addresses >= few_addresses) continue;
    exam.report("discovery", Health::warning,
                {fmt::format("{} has only {} free addresses in {} ({})", title, each.free_addresses,
                             each.subnet.zone, each.subnet.id),
                 "add a subnet in that zone, and tag it"});
  }
}

Task<> examine_discovery(Exam& exam, aws::Client& aws) {
  for (const aws::NodeClass& each : exam.classes) {
    const std::string title = "EC2NodeClass " + each.meta.name;
    const auto expect_some = [&](const auto& found, std::string_view what, const auto& terms) {
      if (!found) return exam.skip("discovery", found.error());
      if (!found->empty()) return;
      exam.report("discovery", Health::failure,
                  advice_in(title + ": " + aws::nothing_matches(what, aws.region(), terms), ""));
    };
    const auto subnets = co_await aws::find_subnets(aws, each.spec.subnet_terms);
    expect_some(subnets, "subnet", each.spec.subnet_terms);
    if (subnets) examine_subnets(exam, title, *subnets);
    const auto groups = co_await aws::find_security_groups(aws, each.spec.security_group_terms);
    expect_some(groups, "security group", each.spec.security_group_terms);
  }
  if (!exam.classes.empty())
    exam.conclude("discovery", "each class finds subnets and security groups");
}

// `aws` is null where AWS cannot be asked.
Task<> examine_queue(Exam& exam, aws::Client* aws) {
  const std::string name(exam.installation.setting("INTERRUPTION_QUEUE"));
  if (name.empty()) {
    if (const api::NodePool* const pool = pool_with_spot(exam)) {
      exam.report("queue", Health::warning,
                  {fmt::format("NodePool {} allows Spot, and with no interruption queue its nodes "
                               "go without being drained",
                               pool->meta.name),
                   "create a queue, and set the chart's settings.interruptionQueue"});
    }
    exam.conclude("queue", "none is set, and no pool allows Spot");
    co_return;
  }
  if (aws == nullptr) co_return;
  json::Object request;
  request["QueueName"] = name;
  const Result<std::string> reply = co_await aws->post(aws::Service::sqs, "GetQueueUrl", request);
  if (reply) {
    exam.conclude("queue", name + " exists");
  } else if (reply.error().code.contains("NonExistentQueue") ||
             aws::failed_as(reply, "QueueDoesNotExist")) {
    exam.report("queue", Health::failure,
                {fmt::format("there is no queue {} in {}", name, aws->region()),
                 "create it, or correct the chart's settings.interruptionQueue, which is a name, "
                 "not a URL"});
  } else if (exam.as_controller && aws::is_forbidden(reply.error())) {
    exam.report("queue", Health::failure, advice_in(reply.error().message, ""));
  } else {
    exam.report("queue", Health::skipped, {advice_in(reply.error().message, "").cause, ""});
  }
}

Task<> examine_spot_role(Exam& exam, aws::Client* aws) {
  if (pool_with_spot(exam) == nullptr) co_return exam.conclude("spot-role", "no pool allows Spot");
  Result<aws::XmlReply> role = fail(ErrorKind::failed, "AWS cannot be asked");
  if (aws != nullptr) {
    const aws::Query query = aws::Query("GetRole").add("RoleName", "AWSServiceRoleForEC2Spot");
    role = co_await aws->query(aws::Service::iam, query);
  }
  if (role) co_return exam.conclude("spot-role", "AWSServiceRoleForEC2Spot exists");

  // The controller's policy has no iam:GetRole, but a launch that was refused leaves an event.
  bool missing = aws::failed_as(role, "NoSuchEntity");
  const auto note = [&missing](Field) { missing = true; };
  std::ignore = co_await exam.connection.list({"v1", "Event", "events"}, note,
                                              "reason=SpotServiceLinkedRoleCreationFailure");
  if (missing) {
    exam.report("spot-role", Health::failure,
                {"the account has no role AWSServiceRoleForEC2Spot, so Spot launches fail",
                 std::string(create_spot_role)});
  } else {
    exam.report("spot-role", Health::skipped,
                {"these credentials cannot read the role, and no recent launch has missed it", ""});
  }
}

}  // namespace

Task<> examine_aws(Exam& exam) {
  Random random = Random::from_system();
  Metrics metrics;
  std::optional<aws::Client> client;
  Result<> usable = region_of(exam).and_then([&](const std::string& region) {
    return aws_transport().transform([&](Transport transport) {
      client.emplace(
          aws::Client::Ports{exam.connection.loop(), random, metrics, exam.connection.http()},
          region, std::move(transport));
    });
  });
  if (usable) usable = co_await examine_credentials(exam, *client);

  if (!usable) {
    exam.report(
        "credentials", exam.as_controller ? Health::failure : Health::skipped,
        advice_in(usable.error().message, "set up AWS credentials to have AWS examined too"));
  } else if (!exam.as_controller) {
    const auto& deployment = exam.installation.deployment;
    exam.report("iam", Health::skipped,
                {"these are not known to be the controller's credentials",
                 deployment ? fmt::format("kubectl -n {} exec deploy/{} -- tenon doctor",
                                          deployment->key.ns, deployment->key.name)
                            : "pass --as-controller if they are"});
  } else if (exam.installation.setting("CLUSTER_NAME").empty()) {
    exam.report("iam", Health::skipped, {"the cluster's name is not known", "pass --cluster-name"});
  } else {
    co_await examine_permissions(exam, *client);
  }
  aws::Client* const aws = usable ? &*client : nullptr;
  if (aws != nullptr) co_await examine_discovery(exam, *aws);
  co_await examine_queue(exam, aws);
  co_await examine_spot_role(exam, aws);
}

}  // namespace tenon::cli
