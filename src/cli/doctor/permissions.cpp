#include "cli/doctor/permissions.hpp"

#include <algorithm>

#include "aws/context.hpp"
#include "aws/keys.hpp"
#include "aws/offline_catalog.hpp"
#include "base/text.hpp"
#include "cli/terminal.hpp"

namespace tenon::cli {
namespace {

using aws::Query;

struct Trial {
  std::string action;
  std::string loss;  // What is lost without it, if that is not everything.
  Task<Result<>> call;
};

template <class T>
Task<Result<>> outcome_of(Task<Result<T>> call) {
  co_return aws::without_value(co_await call);
}

class Trials {
 public:
  Trials(Exam& exam, aws::Client& aws)
      : exam_(exam), aws_(aws), cluster_(exam.installation.setting("CLUSTER_NAME")) {}

  std::vector<Trial> all() && {
    add_reads();
    if (exam_.installation.is_on("DRY_RUN")) return std::move(trials_);
    const aws::OfflineCatalog offline({.region = aws_.region()});
    for (const aws::NodeClass& each : exam_.classes) {
      add_launch(each, offline);
      add_termination(each);
    }
    return std::move(trials_);
  }

 private:
  void dry_run(Query query, std::string loss = {}) {
    std::string action = "ec2:" + query.action();
    trials_.push_back({std::move(action), std::move(loss), aws_.dry_run(std::move(query))});
  }

  void add_reads() {
    for (const char* const action :
         {"DescribeInstances", "DescribeInstanceTypes", "DescribeInstanceTypeOfferings",
          "DescribeLaunchTemplates", "DescribeSecurityGroups", "DescribeSubnets"}) {
      dry_run(Query(action));
    }
    dry_run(Query("DescribeImages").add("Owner.1", "self"), "only aliases select images");
    dry_run(Query("DescribeInstanceStatus"), "failed status checks go unseen");
    dry_run(Query("DescribeSpotPriceHistory"), "Spot is taken to cost what On-Demand does");

    const Installation& installed = exam_.installation;
    if (!installed.is_on("ISOLATED_VPC") && !aws_.region().starts_with("us-gov-")) {
      json::Object request{{"ServiceCode", "AmazonEC2"}, {"MaxResults", 1}};
      trials_.push_back(
          {"pricing:GetProducts", "the built-in prices are used",
           outcome_of(aws_.post(aws::Service::pricing, "GetProducts", std::move(request)))});
    }
    if (!installed.openshift && installed.setting("CLUSTER_ENDPOINT").empty()) {
      trials_.push_back({"eks:DescribeCluster", "",
                         outcome_of(aws_.get(aws::Service::eks, "DescribeCluster",
                                             "/clusters/" + url_encode(cluster_)))});
    }
  }

  [[nodiscard]] const api::NodeClaim* running_claim_of(const aws::NodeClass& node_class) const {
    const auto found = std::ranges::find_if(exam_.claims, [&](const api::NodeClaim& claim) {
      return claim.spec.node_class.name == node_class.meta.name && !claim.provider_id.empty();
    });
    return found == exam_.claims.end() ? nullptr : &*found;
  }

  void add_launch(const aws::NodeClass& node_class, const aws::OfflineCatalog& offline) {
    const aws::ClassStatus& status = node_class.status;
    if (status.images.empty() || status.subnets.empty() || status.security_groups.empty()) return;
    const api::NodeClaim* const claim = running_claim_of(node_class);
    api::Labels tags = node_class.spec.tags;
    api::put(tags, fmt::format("{}/{}", aws::tag::cluster_prefix, cluster_), "owned");
    api::put(tags, aws::tag::cluster_name, cluster_);
    api::put(tags, aws::tag::node_class, node_class.meta.name);
    api::put(tags, aws::tag::node_pool, claim != nullptr ? claim->pool_name() : "");
    dry_run(Query("CreateLaunchTemplate")
                .add("LaunchTemplateName", "tenon-doctor")
                .add("LaunchTemplateData.ImageId", status.images.front().id)
                .tag_resource("TagSpecification.1", "launch-template", tags));

    // A policy may allow only the types that are in use.
    const api::Catalog catalog = offline.for_class(node_class);
    const std::string_view in_use =
        claim != nullptr ? api::value_of(claim->meta.labels, api::label::instance_type) : "";
    for (const std::string_view name :
         std::array<std::string_view, 3>{in_use, "m5.large", "m6g.large"}) {
      const api::InstanceType* const type = catalog.find(name);
      const aws::Image* const image = type != nullptr ? status.image_for(*type->labels) : nullptr;
      if (image == nullptr) continue;
      dry_run(Query("RunInstances")
                  .add("ImageId", image->id)
                  .add("InstanceType", name)
                  .add("MinCount", 1)
                  .add("MaxCount", 1)
                  .add_if("IamInstanceProfile.Name", status.instance_profile)
                  .add("MetadataOptions.HttpTokens", node_class.spec.metadata.http_tokens)
                  .add("NetworkInterface.1.DeviceIndex", 0)
                  .add("NetworkInterface.1.SubnetId", status.subnets.front().id)
                  .add_list("NetworkInterface.1.SecurityGroupId", status.security_group_ids())
                  .tag_resource("TagSpecification.1", "instance", tags)
                  .tag_resource("TagSpecification.2", "volume", tags)
                  .tag_resource("TagSpecification.3", "network-interface", tags));
      return;
    }
  }

  // Only a real instance shows whether a policy's conditions on tags hold.
  void add_termination(const aws::NodeClass& node_class) {
    const api::NodeClaim* const claim = running_claim_of(node_class);
    if (claim == nullptr) return;
    const std::string id = claim->provider_id.substr(claim->provider_id.rfind('/') + 1);
    dry_run(Query("TerminateInstances").add("InstanceId.1", id));
    dry_run(Query("CreateTags")
                .add("ResourceId.1", id)
                .add_tags("Tag", {{std::string(aws::tag::node_claim), claim->meta.name}}),
            "instances are not named after their nodes");
  }

  Exam& exam_;
  aws::Client& aws_;
  std::string cluster_;
  std::vector<Trial> trials_;
};

void report_denial(Exam& exam, const Trial& trial, const Error& error) {
  // EC2 names what it missed, which may be another action: iam:PassRole, say.
  Advice advice{advice_in(error.message, "").cause, "grant the policy that `tenon iam` prints"};
  if (!trial.loss.empty())
    advice.cause = fmt::format("{} is denied, so {}", trial.action, trial.loss);
  if (trial.action == "ec2:TerminateInstances") {
    advice.fix += "; if yours wants `karpenter` in the Name tag, set NAME_INSTANCES_BY_POOL=true";
  }
  exam.report("iam", trial.loss.empty() ? Health::failure : Health::warning, std::move(advice));
}

}  // namespace

Task<> examine_permissions(Exam& exam, aws::Client& aws) {
  std::vector<Trial> trials = Trials(exam, aws).all();
  std::vector<Task<Result<>>> calls;
  for (Trial& trial : trials) calls.push_back(std::move(trial.call));
  const std::vector<Result<>> outcomes = co_await all_of(exam.connection.loop(), std::move(calls));
  for (std::size_t i = 0; i < trials.size(); ++i) {
    if (outcomes[i]) continue;
    if (aws::is_forbidden(outcomes[i].error())) {
      report_denial(exam, trials[i], outcomes[i].error());
    } else {
      exam.skip("iam", outcomes[i].error());
    }
  }
  exam.conclude("iam", count_of(trials.size(), "call") + " tried, and all are allowed");
}

}  // namespace tenon::cli
