// Launch templates, RunInstances and CreateFleet.
#include <algorithm>

#include "base/text.hpp"
#include "sandbox/aws/digest.hpp"
#include "sandbox/aws/launch.hpp"
#include "sandbox/aws/listing.hpp"

namespace tenon::sandbox {
namespace {

constexpr std::size_t most_templates = 5000;
constexpr std::size_t most_template_configs = 50;

json::Object describe(const Account& account, const LaunchTemplate& found) {
  return {{"launchTemplateId", found.id},
          {"launchTemplateName", found.name},
          {"createTime", timestamp(found.created_at)},
          {"defaultVersionNumber", 1},
          {"latestVersionNumber", 1},
          {"tagSet", tag_set(account, found.id)}};
}

const LaunchTemplate& template_named(const Call& call, std::string_view name) {
  for (const auto& [id, found] : call.account.templates) {
    if (found.name == name && call.sees(found.visible_at)) return found;
  }
  refuse("InvalidLaunchTemplateName.NotFoundException",
         "The specified launch template, with template name {}, does not exist.", name);
}

const LaunchTemplate& find_template(const Call& call, Field reference) {
  const Field id = reference["LaunchTemplateId"];
  const Field name = reference["LaunchTemplateName"];
  if (static_cast<bool>(id) == static_cast<bool>(name)) {
    refuse(id ? "InvalidParameterCombination" : "MissingParameter",
           "Specify either the launch template's ID or its name.");
  }
  const LaunchTemplate& found =
      id ? existing(call.account.templates, resource_type::launch_template, id.view())
         : template_named(call, name.view());
  if (!call.sees(found.visible_at)) refuse_missing(resource_type::launch_template, found.id);
  const std::string version = reference["Version"].string("1");
  if (version != "1" && version != "$Latest" && version != "$Default") {
    refuse("InvalidLaunchTemplateId.VersionNotFound",
           "Could not find launch template version {} of {}.", version, found.id);
  }
  return found;
}

json::Object create_launch_template(Call& call) {
  Account& account = call.account;
  LaunchTemplate made{.name = call["LaunchTemplateName"].string()};
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("().-/_").contains(static_cast<char>(c));
  };
  if (!std::ranges::all_of(made.name, allowed)) {
    refuse("InvalidLaunchTemplateName.MalformedException",
           "A launch template name may contain letters, numbers, and - ( ) . / _");
  }
  const Tags tags = read_tag_specifications(call, call["TagSpecification"],
                                            {"launch-template"})["launch-template"];
  call.authorize_new(call.action, "launch-template", tags);
  read_launch_spec(call, call["LaunchTemplateData"], made.spec);
  if (!made.spec.image_id.empty() && !made.spec.image_id.starts_with("ami-")) {
    refuse_missing(resource_type::image, made.spec.image_id);
  }
  call.stop_if_dry_run();
  for (const auto& [id, other] : account.templates) {
    if (other.name == made.name) {
      refuse("InvalidLaunchTemplateName.AlreadyExistsException",
             "Launch template name already in use.");
    }
  }
  if (account.templates.size() >= most_templates) {
    refuse("LaunchTemplateLimitExceeded", "A region holds {} launch templates.", most_templates);
  }
  made.id = account.new_id("lt");
  made.created_at = account.loop.now();
  made.visible_at = account.visible_from();
  made.data = std::make_shared<json::Value>(call["LaunchTemplateData"].value());
  account.tags[made.id] = tags;
  account.templates[made.id] = made;
  return {{"launchTemplate", describe(account, made)}};
}

json::Object delete_launch_template(Call& call) {
  const LaunchTemplate& found = find_template(call, call.parameters);
  const std::string id = found.id;
  call.authorize_on(call.action, "launch-template", id);
  call.stop_if_dry_run();
  call.account.tags.erase(id);
  json::Object reply{{"launchTemplate", describe(call.account, found)}};
  call.account.templates.erase(id);
  return reply;
}

json::Object describe_launch_templates(Call& call) {
  std::set<std::string> named;
  for (const std::string& name : call["LaunchTemplateName"].strings()) {
    named.insert(template_named(call, name).id);
  }
  std::vector<json::Object> items;
  for (const auto& [id, found] : call.account.templates) {
    if (call.sees(found.visible_at) && (named.empty() || named.contains(id))) {
      items.push_back(describe(call.account, found));
    }
  }
  return list(call,
              {.set = "launchTemplates",
               .key = "launchTemplateId",
               .filters = {{"launch-template-name", "launchTemplateName"}},
               .ids = "LaunchTemplateId",
               .type = &resource_type::launch_template,
               .always_paged = true,
               .page_size = 200},
              items);
}

Tags template_tags(const LaunchTemplate& source) {
  return {{"aws:ec2launchtemplate:id", source.id}, {"aws:ec2launchtemplate:version", "1"}};
}

json::Object run_instances(Call& call) {
  const LaunchTemplate* source =
      call["LaunchTemplate"] ? &find_template(call, call["LaunchTemplate"]) : nullptr;
  LaunchSpec spec = source != nullptr ? source->spec : LaunchSpec{};
  read_launch_spec(call, call.parameters, spec);
  if (call["MinCount"].integer() > call["MaxCount"].integer()) {
    refuse("InvalidParameterValue", "MinCount must not be greater than MaxCount.");
  }
  Instance prepared = prepare_instance(call, std::move(spec));
  prepared.client_token = call["ClientToken"].string();
  if (source != nullptr) {
    call.authorize_on(call.action, "launch-template", source->id);
    prepared.template_data = source->data;
  }
  authorize_launch(call, prepared);
  call.stop_if_dry_run();

  std::vector<Instance*> started;
  try {
    while (std::ssize(started) < call["MaxCount"].integer()) {
      started.push_back(
          &launch(call.account, prepared, source != nullptr ? template_tags(*source) : Tags{}));
    }
  } catch (const Refusal&) {
    if (std::ssize(started) < call["MinCount"].integer()) {
      for (Instance* instance : started) call.account.terminate(*instance);
      throw;
    }
  }
  json::Array items;
  for (const Instance* instance : started) items.push_back(describe(call.account, *instance));
  return {{"reservationId", call.account.new_id("r")},
          {"ownerId", account_id},
          {"instancesSet", std::move(items)}};
}

// One override of a fleet: a type in a subnet.
struct Pool {
  const LaunchTemplate* source = nullptr;
  Field overrides;
  LaunchSpec spec;
  std::optional<Instance> prepared;
  std::optional<Refusal> refusal;
  json::Array instance_ids;

  [[nodiscard]] json::Object describe() const {
    json::Object echo;
    for (const auto& [name, value] : overrides.members()) {
      if (value.type() == Field::Type::object) continue;
      echo[lower_case(name.substr(0, 1)) + std::string(name.substr(1))] = value.value();
    }
    const json::Object reference{{"launchTemplateId", source->id}, {"version", "1"}};
    return {{"launchTemplateAndOverrides", json::Object{{"launchTemplateSpecification", reference},
                                                        {"overrides", std::move(echo)}}},
            {"lifecycle",
             spec.market.empty() || spec.market == "capacity-block" ? "on-demand" : spec.market}};
  }
};

class Fleet {
 public:
  explicit Fleet(const Call& call)
      : call_(call),
        spot_(call["TargetCapacitySpecification"]["DefaultTargetCapacityType"].view() == "spot"),
        strategy_(call[spot_ ? "SpotOptions" : "OnDemandOptions"]["AllocationStrategy"].string(
            "lowest-price")),
        tags_(read_tag_specifications(call, call["TagSpecification"],
                                      {"fleet", "instance", "volume", "network-interface"})) {
    if (call["Type"].view() != "instant") {
      refuse("InvalidParameterValue", "The sandbox simulates only fleets of type instant.");
    }
    const std::vector<Field> configs = call["LaunchTemplateConfigs"].items();
    if (configs.size() > most_template_configs) {
      refuse("InvalidFleetConfig", "A fleet has at most {} launch templates.",
             most_template_configs);
    }
    for (const Field& config : configs) add_pools(config);
  }

  void authorize() {
    if (!call_.account.options.policy) return;
    call_.authorize_new(call_.action, "fleet", tags_["fleet"]);
    for (Pool& pool : pools_) {
      call_.authorize_new(call_.action, "instance", pool.spec.tags["instance"]);
      call_.authorize_new(call_.action, "volume", pool.spec.tags["volume"]);
      call_.authorize_on(call_.action, "launch-template", pool.source->id);
      call_.authorize_on(call_.action, "subnet", pool.spec.subnet_id);
      authorize_image(call_, call_.action, pool.spec.image_id);
    }
  }

  json::Object fill() {
    id_ = "fleet-" + call_.account.new_uuid();
    std::vector<Pool*> open;
    for (Pool& pool : pools_) {
      if (prepare(pool)) open.push_back(&pool);
    }
    std::ranges::stable_sort(open, {}, [&](const Pool* pool) { return rank(*pool); });

    std::int64_t wanted = call_["TargetCapacitySpecification"]["TotalTargetCapacity"].integer();
    std::size_t next = 0;
    while (wanted > 0 && !open.empty()) {
      next %= open.size();
      if (launch_in(*open[next])) {
        --wanted;
        if (strategy_ == "diversified") ++next;
      } else {
        open.erase(open.begin() + static_cast<std::ptrdiff_t>(next));
      }
    }
    return reply();
  }

 private:
  void add_pools(Field config) {
    const Field reference = config["LaunchTemplateSpecification"];
    if (!reference["Version"]) {
      refuse("MissingParameter", "A fleet's launch template must have a Version.");
    }
    const LaunchTemplate& source = find_template(call_, reference);
    std::vector<Field> all = config["Overrides"].items();
    if (all.empty()) all.push_back(config["Overrides"]);
    for (const Field& overrides : all) {
      LaunchSpec spec = source.spec;
      spec.image_id = overrides["ImageId"].string(spec.image_id);
      spec.instance_type = overrides["InstanceType"].string(spec.instance_type);
      spec.subnet_id = overrides["SubnetId"].string(spec.subnet_id);
      spec.zone =
          overrides["AvailabilityZone"].string(overrides["AvailabilityZoneId"].string(spec.zone));
      read_placement(overrides["Placement"], spec);
      if (spot_) spec.market = "spot";
      for (const auto& [type, tags] : tags_) api::overlay(spec.tags[type], tags);
      if (!seen_.emplace(spec.instance_type, spec.subnet_id).second) {
        refuse("InvalidFleetConfig", "The fleet configuration contains duplicate instance pools.");
      }
      pools_.push_back({.source = &source, .overrides = overrides, .spec = std::move(spec)});
    }
  }

  bool prepare(Pool& pool) const {
    try {
      pool.prepared = prepare_instance(call_, pool.spec);
      call_.authorize_on("ec2:RunInstances", "launch-template", pool.source->id);
      authorize_launch(call_, *pool.prepared);
      const auto limit = parse_number(pool.overrides["MaxPrice"].view());
      if (spot_ && limit && *limit < pool.prepared->price) {
        refuse("SpotMaxPriceTooLow", "Your Spot request price of {} is lower than the price of {}.",
               *limit, pool.prepared->price);
      }
    } catch (const Refusal& refusal) {
      pool.refusal = refusal;
    }
    return !pool.refusal;
  }

  // Pools are tried from the lowest rank up. None runs low before it is sold out, so the strategy
  // that weighs price against capacity goes by price.
  [[nodiscard]] std::pair<double, double> rank(const Pool& pool) const {
    constexpr double last = std::numeric_limits<double>::infinity();
    const double price = pool.prepared->price > 0 ? pool.prepared->price : last;
    if (strategy_.ends_with("prioritized")) return {pool.overrides["Priority"].number(last), price};
    if (strategy_ == "capacity-optimized") {
      return {stable_fraction(pool.spec.instance_type + pool.spec.subnet_id), price};
    }
    return {price, 0};
  }

  bool launch_in(Pool& pool) {
    Tags tags = template_tags(*pool.source);
    api::put(tags, "aws:ec2:fleet-id", id_);
    Instance instance = *pool.prepared;
    instance.template_data = pool.source->data;
    // An instance's token is the fleet's own, never the caller's.
    instance.client_token = fmt::format("{}-{}", id_, launched_);
    try {
      pool.instance_ids.emplace_back(
          launch(call_.account, std::move(instance), std::move(tags)).id);
      ++launched_;
    } catch (const Refusal& refusal) {
      pool.refusal = refusal;
    }
    return !pool.refusal;
  }

  [[nodiscard]] json::Object reply() const {
    json::Array errors;
    json::Array launches;
    for (const Pool& pool : pools_) {
      if (pool.refusal) {
        json::Object error = pool.describe();
        error["errorCode"] = pool.refusal->code;
        error["errorMessage"] = pool.refusal->what();
        errors.push_back(std::move(error));
      }
      if (!pool.instance_ids.empty()) {
        json::Object launched = pool.describe();
        launched["instanceIds"] = pool.instance_ids;
        launched["instanceType"] = pool.spec.instance_type;
        launches.push_back(std::move(launched));
      }
    }
    return {{"fleetId", id_},
            {"errorSet", std::move(errors)},
            {"fleetInstanceSet", std::move(launches)}};
  }

  const Call& call_;
  bool spot_;
  std::string strategy_;
  ById<Tags> tags_;
  std::vector<Pool> pools_;
  std::set<std::pair<std::string, std::string>> seen_;
  std::string id_;
  std::int64_t launched_ = 0;
};

json::Object create_fleet(Call& call) {
  Fleet fleet(call);
  fleet.authorize();
  call.stop_if_dry_run();
  return fleet.fill();
}

constexpr Action launches_table[] = {
    {"ec2:CreateFleet", create_fleet},
    {"ec2:CreateLaunchTemplate", create_launch_template},
    {"ec2:DeleteLaunchTemplate", delete_launch_template},
    {"ec2:DescribeLaunchTemplates", describe_launch_templates, Action::Rights::on_everything},
    {"ec2:RunInstances", run_instances},
};

}  // namespace

std::span<const Action> ec2_launch_actions() { return launches_table; }

}  // namespace tenon::sandbox
