#include "aws/validation.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "aws/keys.hpp"

namespace tenon::aws {
namespace {

// Any annotation is part of it, so that users can ask for a new check.
std::string subject_of(const NodeClass& node_class) {
  ClassStatus status = node_class.status;
  std::ranges::sort(status.subnets);
  status.conditions.clear();
  api::Labels annotations = node_class.meta.annotations;
  annotations.erase(std::string(annotation::observed_sizes));
  return fmt::format("{} {} {} {}", node_class.meta.uid, node_class.meta.generation, annotations,
                     json::text(to_json(status)));
}

std::unexpected<Error> judge(Error error, std::string_view reason_if_forbidden,
                             bool names_profile = false) {
  // A profile that was made for the class a moment ago is only slow to reach EC2.
  if (error.message.contains("Invalid IAM Instance Profile") && names_profile) {
    return std::unexpected(
        Error{ErrorKind::invalid, error.message, std::string(profile_not_found)});
  }
  const bool too_long = error.message.contains("User data is limited to");
  if (is_forbidden(error) || too_long) {
    error.kind = ErrorKind::invalid;
    error.code = too_long ? "UserDataSizeLimitExceeded" : reason_if_forbidden;
  }
  return std::unexpected(std::move(error));
}

// With no pool's name: the standard policy wants the tag, but takes any value.
api::NodeClaim probe_claim(const std::vector<api::Expression>& requirements) {
  api::NodeClaim claim;
  for (api::Expression each : requirements) {
    each.min_values = 0;
    if (each.key != label::capacity_type) claim.spec.requirements.push_back(std::move(each));
  }
  claim.spec.requirements.push_back(
      {std::string(label::capacity_type), api::Operator::in, {"on-demand"}});
  return claim;
}

}  // namespace

Result<> Validator::check_spec(const NodeClass& node_class) const {
  if (const auto problems = class_problems(node_class.spec); !problems.empty()) {
    return std::unexpected(problems.front());
  }
  const Settings& settings = context_.settings;
  return without_value(render_user_data(
      node_class, {{settings.cluster_name, settings.cluster_endpoint, context_.ca_bundle()}}));
}

Task<Result<>> Validator::try_out(ClassPtr node_class) {
  const Result<ClusterAddress> address = co_await cluster_.address_for(node_class->spec.family);
  if (!address) co_return std::unexpected(address.error());
  Inventory& inventory = catalogs_.inventory();
  co_await inventory.first_load();
  if (const auto problem = inventory.problem()) {
    co_return judge(*problem, "InstanceTypeResolutionFailed");
  }
  if (context_.settings.disable_dry_run) co_return {};

  std::string subject = subject_of(*node_class);
  if (const Verdict& known = verdicts_[node_class->meta.name];
      known.about == subject && context_.loop.steady() < known.until) {
    co_return known.outcome;
  }
  const Result<> outcome = co_await dry_run(node_class);
  if (outcome || failed_with(outcome, ErrorKind::invalid)) {
    // Someone is waiting for a bad verdict to change.
    const Duration lifetime = outcome ? 30min : 5min;
    verdicts_[node_class->meta.name] = {std::move(subject), context_.loop.steady() + lifetime,
                                        outcome};
  }
  co_return outcome;
}

// A type that one of the class's pools allows, since a policy may allow no others.
Result<Order> Validator::probe_order(const ClassPtr& node_class) {
  const Result<CatalogPtr> catalog = catalogs_.build(*node_class);
  if (!catalog) return std::unexpected(catalog.error());
  std::vector<api::NodeClaim> claims;
  for (const api::PoolPtr& pool : context_.cluster.pools.all()) {
    const api::NodeClassRef& ref = pool->template_spec.node_class;
    if (!is_ec2_class(ref) || ref.name != node_class->meta.name) continue;
    claims.push_back(probe_claim(pool->template_spec.requirements));
  }
  claims.push_back(probe_claim(
      {{std::string(label::instance_type), api::Operator::in, {"m5.large", "m6g.large"}}}));
  claims.push_back(probe_claim({}));

  for (const api::NodeClaim& claim : claims) {
    Result<LaunchPlan> plan = plan_launch(claim, **catalog, false);
    if (!plan) continue;
    // The smallest types are too small for some images, and not every account may have the largest.
    const api::InstanceType* const type =
        std::ranges::min(plan->choices, {}, [](const Choice& each) {
          return std::abs(each.type->capacity.get(api::resource::memory) - (std::int64_t{8} << 30));
        }).type;
    std::erase_if(plan->choices, [type](const Choice& each) { return each.type != type; });
    Order order = fleets_.order(claim, node_class, *catalog, std::move(*plan));
    fleets_.release(order);
    return order;
  }
  return fail(ErrorKind::failed,
              "no instance type on offer in the subnets' zones suits the class's images, network "
              "interfaces, placement group and CPU options");
}

Task<Result<>> Validator::dry_run(ClassPtr node_class) {
  Result<Order> order = probe_order(node_class);
  if (!order) co_return std::unexpected(order.error());
  const Result<FleetRequest> request = co_await fleets_.prepare(std::move(*order));
  if (!request) co_return judge(request.error(), "CreateLaunchTemplateAuthCheckFailed");
  if (request->user_data_bytes >= user_data_limit * 9 / 10) {
    context_.events.publish(
        *node_class,
        {.reason = "UserDataNearLimit",
         .message = fmt::format("The user data is {} of the {} bytes that EC2 takes, before a "
                                "pool's labels and taints are added",
                                request->user_data_bytes, user_data_limit),
         .warning = true});
  }
  if (const Result<> fleet = co_await fleets_.dry_run(*request); !fleet) {
    co_return judge(fleet.error(), "CreateFleetAuthCheckFailed");
  }
  if (const Result<> run = co_await run_instances(*request); !run) {
    co_return judge(run.error(), "RunInstancesAuthCheckFailed",
                    !node_class->spec.instance_profile.empty());
  }
  co_return {};
}

// CreateFleet's dry run does not check the rights that a fleet needs for its instances.
Task<Result<>> Validator::run_instances(FleetRequest request) {
  const Order& order = request.order;
  api::Labels instance_tags = order.tags;
  api::put(instance_tags, tag::launch_token, "dry-run");
  Query query("RunInstances");
  query.add("LaunchTemplate.LaunchTemplateName", *request.templates.front())
      .add("LaunchTemplate.Version", "$Latest")
      .add("InstanceType", order.plan.choices.front().type->name)
      .add("MinCount", 1)
      .add("MaxCount", 1)
      .add("NetworkInterface.1.DeviceIndex", 0)
      .add_list("NetworkInterface.1.SecurityGroupId", order.node_class->status.security_group_ids())
      .tag_resource("TagSpecification.1", "instance", instance_tags)
      .tag_resource("TagSpecification.2", "volume", order.tags)
      .tag_resource("TagSpecification.3", "network-interface", order.tags);
  Result<> first;
  for (const Subnet& subnet : order.node_class->status.subnets) {
    if (order.subnet_in(subnet.zone).empty()) continue;
    Result<> run =
        co_await context_.aws.dry_run(Query(query).add("NetworkInterface.1.SubnetId", subnet.id));
    if (run || failed_with(run, ErrorKind::throttled) || failed_with(run, ErrorKind::unreachable)) {
      co_return run;
    }
    if (first) first = std::move(run);
  }
  co_return first;
}

}  // namespace tenon::aws
