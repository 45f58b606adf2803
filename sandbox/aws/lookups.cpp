// The services that a controller only looks things up in: SSM, Pricing, EKS and zonal shift.
#include <algorithm>

#include "base/text.hpp"
#include "sandbox/aws/digest.hpp"
#include "sandbox/aws/images.hpp"
#include "sandbox/aws/listing.hpp"

namespace tenon::sandbox {
namespace {

std::int64_t epoch_seconds(Time time) { return time.time_since_epoch() / 1s; }

std::string parameter_arn(std::string_view name) {
  return fmt::format("arn:aws:ssm:{}:{}:parameter{}{}", region,
                     name.starts_with("/aws/") ? "" : account_id, name.starts_with('/') ? "" : "/",
                     name);
}

json::Object get_parameter(Call& call) {
  std::string_view name = call["Name"].view();
  constexpr std::string_view marker = ":parameter";
  if (name.starts_with("arn:") && name.contains(marker)) {
    name.remove_prefix(name.find(marker) + marker.size());
  }
  call.authorize(call.action, parameter_arn(name));

  Parameter parameter;
  if (const Parameter* own = find_in(call.account.parameters, parameter_arn(name))) {
    parameter = *own;
  } else if (const Image* image = public_image(call.account, name)) {
    parameter = {image->id, call.account.image_releases + 1};
  } else {
    refuse("ParameterNotFound", "Parameter {} not found.", name);
  }
  return {{"Parameter", json::Object{{"Name", name},
                                     {"Type", "String"},
                                     {"Value", parameter.value},
                                     {"Version", parameter.version},
                                     {"LastModifiedDate", epoch_seconds(call.account.created_at)},
                                     {"ARN", parameter_arn(name)},
                                     {"DataType", "text"}}}};
}

json::Object put_parameter(Call& call) {
  const std::string arn = parameter_arn(call["Name"].view());
  call.authorize(call.action, arn);
  if (call["Name"].view().starts_with("/aws/")) {
    refuse("AccessDeniedException", "No access to reserved parameter name: {}.",
           call["Name"].view());
  }
  const auto [entry, added] = call.account.parameters.try_emplace(arn);
  if (!added && !call["Overwrite"].boolean()) {
    refuse("ParameterAlreadyExists", "The parameter already exists.");
  }
  entry->second = {call["Value"].string(), added ? 1 : entry->second.version + 1};
  return {{"Version", entry->second.version}, {"Tier", "Standard"}};
}

json::Object product_attributes(const Hardware& type) {
  return {{"instanceType", type.name},
          {"productFamily", type.bare_metal ? "Compute Instance (bare metal)" : "Compute Instance"},
          {"regionCode", region},
          {"location", "US East (N. Virginia)"},
          {"servicecode", "AmazonEC2"},
          {"operatingSystem", "Linux"},
          {"preInstalledSw", "NA"},
          {"licenseModel", "No License required"},
          {"capacitystatus", "Used"},
          {"marketoption", "OnDemand"},
          {"tenancy", type.bare_metal ? "Dedicated" : "Shared"},
          {"vcpu", std::to_string(type.vcpus)}};
}

// One item of a price list, which is JSON inside a string.
std::string product_text(const Hardware& type, json::Object attributes) {
  const std::string sku = hex(sha256(type.name)).substr(0, 16);
  const std::string term = sku + ".JRTCKXETXF";
  const std::string rate = term + ".6YS6EN2CT7";
  const json::Value family = attributes.at("productFamily");
  attributes.erase("productFamily");
  const json::Object dimension{
      {"rateCode", rate},
      {"unit", "Hrs"},
      {"pricePerUnit", json::Object{{"USD", fmt::format("{:.10f}", *type.on_demand_price)}}}};
  const json::Object offer{{"sku", sku}, {"priceDimensions", json::Object{{rate, dimension}}}};
  return json::text(json::Object{
      {"serviceCode", "AmazonEC2"},
      {"product",
       json::Object{
           {"productFamily", family}, {"sku", sku}, {"attributes", std::move(attributes)}}},
      {"terms", json::Object{{"OnDemand", json::Object{{term, offer}}}}}});
}

json::Object get_products(Call& call) {
  if (call["ServiceCode"].view() != "AmazonEC2") {
    refuse("NotFoundException", "The sandbox has prices only for AmazonEC2.");
  }
  const std::string start = read_page_token(call, "NextToken");
  const std::int64_t room =
      std::min(call["MaxResults"].integer(100), call.account.options.page_limit);
  const std::vector<Field> filters = call["Filters"].items();
  json::Object reply{{"FormatVersion", "aws_v1"}};
  json::Array page;
  for (const auto& [name, type] : call.account.options.catalog->types) {
    if (name < start || !type.on_demand_price) continue;
    json::Object attributes = product_attributes(type);
    const auto passes = [&](const Field& filter) {
      return std::ranges::any_of(attributes, [&](const auto& attribute) {
        return lower_case(attribute.key()) == lower_case(filter["Field"].view()) &&
               lower_case(attribute.value().as_string()) == lower_case(filter["Value"].view());
      });
    };
    if (!std::ranges::all_of(filters, passes)) continue;
    if (std::ssize(page) == room) {
      reply["NextToken"] = page_token(call, name);
      break;
    }
    page.emplace_back(product_text(type, std::move(attributes)));
  }
  reply["PriceList"] = std::move(page);
  return reply;
}

json::Object describe_cluster(Call& call) {
  const Cluster& cluster = call.account.options.cluster;
  const std::string_view name = call["name"].view();
  call.authorize(call.action,
                 fmt::format("arn:aws:eks:{}:{}:cluster/{}", region, account_id, name));
  if (name != cluster.name)
    refuse("ResourceNotFoundException", "No cluster found for name: {}.", name);
  return {{"cluster",
           json::Object{{"name", cluster.name},
                        {"arn", call.account.cluster_arn()},
                        {"createdAt", epoch_seconds(call.account.created_at)},
                        {"version", cluster.version},
                        {"endpoint", cluster.endpoint},
                        {"status", "ACTIVE"},
                        {"certificateAuthority", json::Object{{"data", base64_encode(cluster.ca)}}},
                        {"resourcesVpcConfig", json::Object{{"vpcId", vpc_id}}},
                        {"kubernetesNetworkConfig",
                         json::Object{{"serviceIpv4Cidr", service_cidr}, {"ipFamily", "ipv4"}}},
                        {"zonalShiftConfig", json::Object{{"enabled", true}}}}}};
}

void check_managed_resource(const Call& call) {
  const std::string_view arn = call["resourceIdentifier"].view();
  call.authorize(call.action, "*", {{"arc-zonal-shift:ResourceIdentifier", std::string(arn)}});
  if (arn != call.account.cluster_arn()) {
    refuse("ResourceNotFoundException", "The resource {} is not managed.", arn);
  }
}

json::Object describe(const Account& account, const ZonalShift& shift, std::string_view status_key,
                      std::string_view status) {
  return {{"zonalShiftId", shift.id},
          {"resourceIdentifier", account.cluster_arn()},
          {"awayFrom", shift.away_from},
          {"startTime", epoch_seconds(shift.started_at)},
          {"expiryTime", epoch_seconds(shift.expires_at)},
          {"comment", shift.comment},
          {status_key, status}};
}

json::Object get_managed_resource(Call& call) {
  check_managed_resource(call);
  json::Object weights;
  for (const Zone& zone : zones) weights[zone.id] = 1;
  json::Array shifts;
  for (const auto& [id, shift] : call.account.zonal_shifts) {
    if (shift.expires_at <= call.account.loop.now()) continue;
    weights[shift.away_from] = 0;
    shifts.push_back(describe(call.account, shift, "appliedStatus", "APPLIED"));
  }
  return {{"arn", call.account.cluster_arn()},
          {"name", call.account.options.cluster.name},
          {"appliedWeights", std::move(weights)},
          {"zonalShifts", std::move(shifts)},
          {"autoshifts", json::Array{}}};
}

json::Object start_zonal_shift(Call& call) {
  check_managed_resource(call);
  const Zone* zone = find_zone(call["awayFrom"].view());
  const auto lifetime = parse_duration(call["expiresIn"].view());
  if (zone == nullptr || zone->id != call["awayFrom"].view() || !lifetime) {
    refuse("ValidationException", "awayFrom must be a zone ID, and expiresIn like 30m or 2h.");
  }
  const std::string id = call.account.new_uuid();
  const Time now = call.account.loop.now();
  const ZonalShift& shift = call.account.zonal_shifts[id] = {
      id, std::string(zone->id), call["comment"].string(), now, now + *lifetime};
  return describe(call.account, shift, "status", "ACTIVE");
}

json::Object cancel_zonal_shift(Call& call) {
  const auto entry = call.account.zonal_shifts.extract(call["zonalShiftId"].string());
  if (!entry) refuse("ResourceNotFoundException", "There is no such zonal shift.");
  return describe(call.account, entry.mapped(), "status", "CANCELED");
}

constexpr Action lookups_table[] = {
    {"arc-zonal-shift:CancelZonalShift", cancel_zonal_shift, Action::Rights::on_everything},
    {"arc-zonal-shift:GetManagedResource", get_managed_resource},
    {"arc-zonal-shift:StartZonalShift", start_zonal_shift},
    {"eks:DescribeCluster", describe_cluster},
    {"pricing:GetProducts", get_products, Action::Rights::on_everything},
    {"ssm:GetParameter", get_parameter},
    {"ssm:PutParameter", put_parameter},
};

}  // namespace

std::span<const Action> lookup_actions() { return lookups_table; }

}  // namespace tenon::sandbox
