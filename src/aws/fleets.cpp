#include "aws/fleets.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "aws/keys.hpp"
#include "aws/template_content.hpp"
#include "base/text.hpp"

namespace tenon::aws {
namespace {

using api::CapacityType;

// What tells one launch template of an order from another.
struct TemplateVariant {
  std::string image_id;
  std::int64_t max_pods = 0;
  std::int64_t efa_cards = 0;
  std::string reservation_id;

  auto operator<=>(const TemplateVariant&) const = default;
};

std::map<TemplateVariant, std::vector<Choice>> variants_of(const Order& order) {
  std::map<TemplateVariant, std::vector<Choice>> variants;
  const NodeClass& node_class = *order.node_class;
  for (const Choice& choice : order.plan.choices) {
    const api::InstanceType& type = *choice.type;
    // Custom user data does not depend on the type, so one template serves more of them.
    const bool custom = node_class.spec.family == Family::custom;
    variants[{node_class.status.image_for(*type.labels)->id,
              custom ? 0 : type.capacity.get(api::resource::pods),
              order.efa ? type.capacity.get(efa_resource) : 0,
              choice.offering->market->reservation_id}]
        .push_back(choice);
  }
  return variants;
}

std::string_view label_of(const Order& order, std::string_view key) {
  return api::value_of(order.plan.choices.front().offering->market->labels, key);
}

const api::Market* market_bought(const Order& order, std::string_view type,
                                 std::string_view subnet) {
  for (const Choice& choice : order.plan.choices) {
    const api::Market& market = *choice.offering->market;
    if (choice.type->name == type && order.subnet_in(market.zone) == subnet) return &market;
  }
  return nullptr;
}

void add_strategy(Query& query, const Order& order) {
  constexpr std::string_view capacity = "TargetCapacitySpecification.DefaultTargetCapacityType";
  if (order.plan.capacity_type == CapacityType::spot) {
    query.add(capacity, "spot")
        .add("SpotOptions.AllocationStrategy",
             order.by_priority ? "capacity-optimized-prioritized" : "price-capacity-optimized");
  } else if (label_of(order, label::reservation_type) == "capacity-block") {
    query.add(capacity, "capacity-block");
  } else if (label_of(order, label::reservation_interruptible) == "true") {
    query.add(capacity, "reserved-capacity")
        .add("ReservedCapacityOptions.ReservationType.1", "interruptible-capacity-reservation");
  } else {
    query.add(capacity, "on-demand")
        .add("OnDemandOptions.AllocationStrategy",
             order.by_priority ? "prioritized" : "lowest-price");
  }
}

void add_overrides(Query& query, const std::string& config, const Order& order,
                   const TemplateVariant& variant, const std::vector<Choice>& choices) {
  int number = 0;
  for (const auto& [type, offering] : choices) {
    const std::string at = fmt::format("{}Overrides.{}.", config, ++number);
    query.add(at + "InstanceType", type->name)
        .add(at + "SubnetId", order.subnet_in(offering->market->zone))
        .add(at + "ImageId", variant.image_id)
        .add(at + "AvailabilityZone", offering->market->zone);
    // Only where it counts: a request that ignores prices can be repeated after they have moved.
    if (order.by_priority) query.add(at + "Priority", api::dollars(offering->price_micros));
  }
}

Query complete(const FleetRequest& request, const std::string& token, std::size_t count) {
  api::Labels tags = request.order.tags;
  api::put(tags, tag::launch_token, token);
  return Query(request.query)
      .add("TargetCapacitySpecification.TotalTargetCapacity", count)
      .tag_resource("TagSpecification.1", "instance", tags)
      .tag_resource("TagSpecification.2", "volume", request.order.tags)
      .tag_resource("TagSpecification.3", "fleet", request.order.tags);
}

bool is_missing_template(std::string_view code) {
  return code.starts_with("InvalidLaunchTemplate") && code.contains("NotFound");
}

// Some policies allow termination only of instances whose Name has `karpenter` in it.
std::string launch_name(const api::NodeClaim& claim, const Settings& settings) {
  if (const auto provisioner = api::lookup(claim.meta.labels, label::provisioner)) {
    return fmt::format("{}/{}", label::provisioner, *provisioner);
  }
  if (!settings.name_instances_by_pool) return {};
  return fmt::format("{}/{}", label::node_pool, claim.pool_name());
}

}  // namespace

std::string Order::key() const {
  std::string key =
      fmt::format("{} {} {} {} {} {}{}{}{} {} {}", node_class->meta.uid,
                  node_class->meta.resource_version, name_of(plan.capacity_type), plan.tenancy,
                  plan.partition, efa, enclaves, by_priority, with_context, labels, tags);
  for (const api::Taint& taint : taints) key.append(" ").append(api::describe(taint));
  for (const Stock::Hold& hold : subnets) key.append(" ").append(hold.subnet.id);
  for (const auto& [type, offering] : plan.choices) {
    const api::Market& market = *offering->market;
    key.append(" ").append(type->name).append(market.zone).append(market.reservation_id);
  }
  return key;
}

std::string_view Order::subnet_in(std::string_view zone) const {
  for (const Stock::Hold& hold : subnets) {
    if (hold.subnet.zone == zone) return hold.subnet.id;
  }
  return {};
}

Order Fleets::order(const api::NodeClaim& claim, ClassPtr node_class, CatalogPtr catalog,
                    LaunchPlan plan) {
  const api::Labels& annotations = claim.meta.annotations;
  Order order{.labels = boot_labels(claim, name_of(plan.capacity_type)),
              .taints = boot_taints(claim),
              .tags = context_.tags_for(*node_class),
              .efa = claim.spec.requests.get(efa_resource) > 0,
              .enclaves = claim.spec.requests.get(enclave_resource) > 0,
              .by_priority = annotations.contains(annotation::price_overlay),
              .with_context = api::value_of(annotations, annotation::min_values_relaxed) != "true"};
  api::put(order.tags, tag::node_pool, claim.pool_name());
  if (std::string name = launch_name(claim, context_.settings); !name.empty()) {
    order.tags.try_emplace(std::string(tag::name), std::move(name));
  }

  std::map<std::string_view, std::int64_t> fewest_pods;
  for (const auto& [type, offering] : plan.choices) {
    const std::int64_t pods = type->capacity.get(api::resource::pods);
    std::int64_t& fewest = fewest_pods.try_emplace(offering->market->zone, pods).first->second;
    fewest = std::min(fewest, pods);
  }
  for (const auto& [zone, pods] : fewest_pods) {
    // An offering is available only while its zone has a subnet with room.
    order.subnets.push_back(
        catalogs_.stock().hold_addresses(node_class->status.subnets, zone, pods).value());
  }
  order.node_class = std::move(node_class);
  order.catalog = std::move(catalog);
  order.plan = std::move(plan);
  return order;
}

void Fleets::release(const Order& order, std::string_view except_subnet) {
  for (const Stock::Hold& hold : order.subnets) {
    if (hold.subnet.id != except_subnet) catalogs_.stock().release(hold);
  }
}

Task<Result<FleetRequest>> Fleets::prepare(Order order) {
  const NodeClass& node_class = *order.node_class;
  const Result<ClusterAddress> cluster = co_await cluster_.address_for(node_class.spec.family);
  if (!cluster) co_return std::unexpected(cluster.error());

  FleetRequest request{.query = Query("CreateFleet").add("Type", "instant")};
  add_strategy(request.query, order);
  if (order.with_context) request.query.add_if("Context", node_class.spec.context);
  const auto variants = variants_of(order);
  std::vector<Task<Result<TemplateName>>> making;
  for (const auto& [variant, choices] : variants) {
    Result<std::string> user_data =
        render_user_data(node_class, {*cluster, order.labels, order.taints, variant.max_pods});
    if (!user_data) co_return std::unexpected(user_data.error());
    request.user_data_bytes = std::max(request.user_data_bytes, user_data->size());
    making.push_back(templates_.ensure(template_content(
        node_class, {.region = context_.aws.region(),
                     .image_id = variant.image_id,
                     .user_data = std::move(*user_data),
                     .tags = order.tags,
                     .tenancy = order.plan.tenancy,
                     .placement_group = std::string(label_of(order, label::placement_group)),
                     .partition = order.plan.partition,
                     .efa_cards = variant.efa_cards,
                     .reservation = node_class.status.reservation(variant.reservation_id),
                     .reserved_capacity = context_.settings.reserved_capacity,
                     .spot = order.plan.capacity_type == CapacityType::spot,
                     .ipv6 = cluster->ipv6(),
                     .enclaves = order.enclaves})));
  }
  const auto names = co_await all_of(context_.loop, std::move(making));
  for (const auto& [variant, choices] : variants) {
    const Result<TemplateName>& name = names[request.templates.size()];
    if (!name) co_return std::unexpected(name.error());
    request.templates.push_back(*name);
    const std::string config = fmt::format("LaunchTemplateConfigs.{}.", request.templates.size());
    request.query.add(config + "LaunchTemplateSpecification.LaunchTemplateName", **name)
        .add(config + "LaunchTemplateSpecification.Version", "$Latest");
    add_overrides(request.query, config, order, variant, choices);
  }
  request.order = std::move(order);
  co_return request;
}

Task<Result<>> Fleets::dry_run(FleetRequest request) {
  return context_.aws.dry_run(complete(request, "dry-run", 1));
}

Task<Result<FleetOutcome>> Fleets::send(FleetRequest request, std::string token,
                                        std::size_t count) {
  const Query query = complete(request, token, count).add("ClientToken", token);
  Result<XmlReply> reply = co_await context_.aws.ec2(query);
  if (failed_with(reply, ErrorKind::failed) && is_missing_template(reply.error().code)) {
    // Someone deleted it, or it is so new that this part of EC2 has not heard of it.
    for (const TemplateName& name : request.templates) templates_.forget(*name);
    co_await sleep(context_.loop, 1s);
    const Result<FleetRequest> again = co_await prepare(request.order);
    if (again) reply = co_await context_.aws.ec2(query);
  }
  if (!reply) co_return std::unexpected(reply.error());
  if ((*reply)["fleetInstanceSet"].items().empty() && (*reply)["errorSet"].items().empty()) {
    co_return fail(ErrorKind::unreachable, "CreateFleet's reply has neither instances nor errors");
  }
  co_return read_outcome(request, reply->root());
}

// The reply is a success even if nothing was launched, and has errors even if all was.
FleetOutcome Fleets::read_outcome(const FleetRequest& request, Xml reply) {
  const Order& order = request.order;
  FleetOutcome outcome;
  for (const Xml group : reply["fleetInstanceSet"].items()) {
    const Xml chosen = group["launchTemplateAndOverrides"]["overrides"];
    Instance instance{.type = group["instanceType"].string(),
                      .subnet_id = chosen["subnetId"].string(),
                      .capacity_type = order.plan.capacity_type,
                      .partition = order.plan.partition,
                      .launched_at = context_.loop.now()};
    if (const api::Market* const market = market_bought(order, instance.type, instance.subnet_id)) {
      instance.zone = market->zone;
      instance.reservation_id = market->reservation_id;
      instance.image_id =
          order.node_class->status.image_for(*order.catalog->find(instance.type)->labels)->id;
    }
    for (const Xml id : group["instanceIds"].items()) {
      instance.id = id.string();
      outcome.instances.push_back(instance);
    }
  }

  std::map<std::string, std::string> faults, shortages;
  for (const Xml error : reply["errorSet"].items()) {
    const std::string code = error["errorCode"].string();
    const std::string_view message = error["errorMessage"].view();
    const bool sold_out = is_sold_out(code, message);
    (sold_out ? shortages : faults).try_emplace(code, shorten(message, 300));
    if (sold_out) learn(order, error);
    if (!is_missing_template(code)) continue;
    for (const TemplateName& name : request.templates) templates_.forget(*name);
  }
  std::vector<std::string> causes;
  for (const auto& [code, message] : faults.empty() ? shortages : faults) {
    causes.push_back(fmt::format("{}: {}", code, message));
  }
  if (shortages.contains(std::string(spot_role_missing))) {
    causes.emplace_back(
        "run `aws iam create-service-linked-role --aws-service-name spot.amazonaws.com`");
  }
  outcome.error = as_launch_error(
      {faults.empty() && !shortages.empty() ? ErrorKind::no_capacity : ErrorKind::failed,
       fmt::format("EC2 launched too few instances: {}", fmt::join(causes, "; "))});
  return outcome;
}

void Fleets::learn(const Order& order, Xml error) {
  Stock& stock = catalogs_.stock();
  const std::string_view code = error["errorCode"].view();
  if (code == spot_role_missing) return stock.report({.capacity_type = CapacityType::spot});

  const Xml failed = error["launchTemplateAndOverrides"]["overrides"];
  const std::string_view subnet = failed["subnetId"].view();
  if (code == "InsufficientFreeAddressesInSubnet" && !subnet.empty()) {
    // The zone's other subnets are still good.
    return stock.report_full_subnet(std::string(subnet));
  }
  // An error that names no type or subnet is about all of them.
  const std::string_view type_name =
      error["errorMessage"].view().contains(spread_group_full) ? "" : failed["instanceType"].view();
  for (const auto& [type, offering] : order.plan.choices) {
    const api::Market& market = *offering->market;
    if ((!type_name.empty() && type->name != type_name) ||
        (!subnet.empty() && order.subnet_in(market.zone) != subnet)) {
      continue;
    }
    if (market.reservation_id.empty()) {
      stock.report({type->name, market.zone, market.capacity_type,
                    std::string(label_of(order, label::placement_group)), order.plan.partition});
    } else {
      stock.set_reserved_free(market.reservation_id, 0);
    }
  }
}

}  // namespace tenon::aws
