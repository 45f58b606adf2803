#include "openshift/classes/machine_sets.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tenon::openshift {
namespace {

constexpr const char* machine_namespace = "openshift-machine-api";
constexpr api::Kind secret_kind{"v1", "Secret", "secrets"};

// A resource is named by an id, or by filters that must all match one of their values.
void add_terms(Field reference, json::Array& terms, std::string& problem) {
  if (const Field id = reference["id"]) {
    terms.push_back(json::Object{{"id", id.view()}});
    return;
  }
  std::vector<api::Labels> choices(reference["filters"].items().empty() ? 0 : 1);
  for (const Field& filter : reference["filters"].items()) {
    const std::string_view name = filter["name"].view();
    const bool by_value = name.starts_with("tag:");
    // Leaving a filter out would select more than the MachineSet does.
    if (!by_value && name != "tag-key") {
      problem = fmt::format("selects by the filter {:?}, which is neither an id nor a tag", name);
    }
    std::vector<api::Labels> narrowed;
    for (const std::string& value : filter["values"].strings()) {
      for (api::Labels tags : choices) {
        by_value ? api::put(tags, name.substr(4), value) : api::put(tags, value, "*");
        narrowed.push_back(std::move(tags));
      }
    }
    choices = std::move(narrowed);
  }
  for (const api::Labels& tags : choices)
    terms.push_back(json::Object{{"tags", api::to_json(tags)}});
}

// The root disk is the one with no name. Zeros and empty strings stand for "unset".
json::Object read_machine_disk(Field device) {
  const Field ebs = device["ebs"];
  json::Object volume{{"volumeSize", fmt::format("{}Gi", ebs["volumeSize"].integer(120))},
                      {"encrypted", ebs["encrypted"].boolean()}};
  if (!ebs["volumeType"].view().empty()) volume["volumeType"] = ebs["volumeType"].view();
  if (ebs["iops"].integer() > 0) volume["iops"] = ebs["iops"].integer();
  if (ebs["throughputMib"].integer() > 0) volume["throughput"] = ebs["throughputMib"].integer();
  for (const std::string_view form : {"arn", "id"}) {
    if (!ebs["kmsKey"][form].view().empty()) volume["kmsKeyID"] = ebs["kmsKey"][form].view();
  }
  return {{"deviceName", device["deviceName"].string("/dev/xvda")}, {"ebs", std::move(volume)}};
}

// Graviton families have a `g` after their generation, but for the first.
bool is_graviton(std::string_view instance_type) {
  const std::size_t digit = instance_type.find_first_of("0123456789");
  return instance_type.starts_with("a1.") ||
         (digit != std::string_view::npos && instance_type.substr(digit + 1).starts_with('g'));
}

// `us-east-1-nyc-1a`, where an availability zone is the region and one letter.
bool is_edge_zone(Field placement) {
  const std::string_view region = placement["region"].view();
  return !region.empty() && placement["availabilityZone"].view().size() > region.size() + 1;
}

std::unexpected<Error> no_boot_data(std::string message) {
  return std::unexpected(Error{ErrorKind::invalid, std::move(message), "BootDataNotFound"});
}

Result<std::string> user_data_in(const Result<std::string>& secret, const std::string& name) {
  const std::string what = fmt::format("Secret {}/{}", machine_namespace, name);
  if (failed_with(secret, ErrorKind::denied)) {
    return no_boot_data(what + " cannot be read; let the controller `get` it");
  }
  if (!secret) return no_boot_data(what + ", which the MachineSets name, does not exist");
  std::string text = read_json(*secret, [](Field root) {
                       return base64_decode(root["data"]["userData"].view()).value_or("");
                     }).value_or("");
  if (!aws::read_ignition(text)) return no_boot_data(what + " has no Ignition config in userData");
  return text;
}

}  // namespace

MachineSet read_machine_set(Field object) {
  const Field machine = object["spec"]["template"];
  const Field labels = machine["metadata"]["labels"];
  const Field aws = machine["spec"]["providerSpec"]["value"];
  MachineSet set{.meta = api::read_metadata(object),
                 .ordinary_workers =
                     labels["machine.openshift.io/cluster-api-machine-role"].view() == "worker" &&
                     labels["machine.openshift.io/os-id"].view() != "Windows" &&
                     !is_edge_zone(aws["placement"]),
                 .arm = is_graviton(aws["instanceType"].view()),
                 .image = aws["ami"]["id"].string(),
                 .profile = aws["iamInstanceProfile"]["id"].string(),
                 .secret = aws["userDataSecret"]["name"].string()};
  add_terms(aws["subnet"], set.subnet_terms, set.problem);
  for (const Field& group : aws["securityGroups"].items()) {
    add_terms(group, set.group_terms, set.problem);
  }
  for (const Field& device : aws["blockDevices"].items()) {
    if (device["ebs"]) set.disks.push_back(read_machine_disk(device));
  }
  for (const Field& tag : aws["tags"].items()) {
    api::put(set.tags, tag["name"].view(), tag["value"].view());
  }
  if (set.image.empty() || set.secret.empty() || set.subnet_terms.empty() ||
      set.group_terms.empty()) {
    set.problem = "lacks one of ami.id, userDataSecret, subnet and securityGroups";
  }
  return set;
}

MachineSetSource::MachineSetSource(kube::Client& client, aws::Provider& provider,
                                   std::string cluster_name)
    : client_(client),
      provider_(provider),
      cluster_name_(std::move(cluster_name)),
      sets_(client, read_machine_set, {.ns = machine_namespace}) {
  sets_.on_change([this](const auto& before, const auto& after) {
    if (before && after && before->meta.generation == after->meta.generation) return;
    advise();
    on_change();
  });
  sets_.start();
}

// A cluster without the Machine API has no MachineSets, which is an answer.
std::optional<Error> MachineSetSource::problem() const {
  const std::optional<Error> found = sets_.problem();
  return found && found->kind == ErrorKind::not_found ? std::nullopt : found;
}

Result<MachineSetSource::Workers> MachineSetSource::workers() const {
  std::optional<MachineSet> model;
  std::map<bool, std::string> images;  // By whether it is for Arm.
  std::string passed_over;
  for (const auto& set : sets_.all()) {
    if (!set->ordinary_workers) continue;
    if (!set->problem.empty()) {
      passed_over += fmt::format("; {} {}", set->meta.name, set->problem);
      continue;
    }
    if (!model) model = *set;
    images.emplace(set->arm, set->image);
    for (const json::Value& term : set->subnet_terms) {
      if (!std::ranges::contains(model->subnet_terms, term)) model->subnet_terms.push_back(term);
    }
  }
  if (model) return Workers{*model, std::views::values(images) | std::ranges::to<std::vector>()};
  return no_boot_data(
      fmt::format("There is no worker MachineSet in {} to take the image and the user data from{}. "
                  "Create one, with no replicas if you like, or write an EC2NodeClass",
                  machine_namespace, passed_over));
}

// For classes that were written by hand, often after a guide for another kind of cluster.
void MachineSetSource::advise() {
  const Result<Workers> found = workers();
  const auto quote = [&](std::string_view condition, const json::Value& used) {
    provider_.advise(condition,
                     found ? "The worker MachineSets use " + shorten(json::text(used), 500) : "");
  };
  const MachineSet model = found ? found->model : MachineSet();
  quote(aws::condition::subnets_ready, model.subnet_terms);
  quote(aws::condition::security_groups_ready, model.group_terms);
  quote(aws::condition::profile_ready, json::Value(model.profile));
}

std::optional<json::Object> MachineSetSource::default_spec() const {
  const Result<Workers> found = workers();
  // The class must exist to say what is missing.
  if (!found) return default_selectors(cluster_name_);
  return json::Object{{"subnetSelectorTerms", found->model.subnet_terms},
                      {"securityGroupSelectorTerms", found->model.group_terms}};
}

Task<Result<Supply>> MachineSetSource::supply(ClassPtr node_class, std::string secret_in_use) {
  Supply supply{.kubelet = fail(ErrorKind::invalid,
                                "spec.kubelet is ignored: on a standalone cluster, nodes get the "
                                "settings of the worker pool. Use a KubeletConfig for that pool")};
  if (!node_class->version.empty()) {
    supply.resolution = fail(ErrorKind::invalid,
                             "spec.version: on a standalone cluster, nodes join the worker pool "
                             "and are upgraded with it; remove the field");
  }
  Result<Workers> found = workers();
  if (found && !supply.resolution && secret_in_use.empty()) {
    found = std::unexpected(supply.resolution.error());
  }
  if (!found) {
    supply.boot = std::unexpected(found.error());
    co_return supply;
  }
  const MachineSet& model = found->model;
  supply.defaults = *default_spec();
  if (!model.profile.empty()) supply.defaults["instanceProfile"] = model.profile;
  if (!model.disks.empty()) supply.defaults["blockDeviceMappings"] = model.disks;

  const Result<Platform> platform = co_await ask_cluster(client_);
  if (!platform) co_return std::unexpected(platform.error());
  // Going on without its tags would drift every node.
  if (platform->topology == Topology::none) {
    co_return fail(ErrorKind::not_ready, "the Infrastructure `cluster` is not served");
  }
  for (const auto& [key, value] : model.tags) supply.tags.push_back({key, value, true});
  supply.tags.append_range(platform->tags);

  // It is read and not watched, as `get` can be granted for that one secret.
  const api::ObjectKey key{machine_namespace, model.secret};
  const Result<std::string> secret = co_await client_.get(secret_kind, key);
  if (!secret && secret.error().code != "403" && secret.error().code != "404") {
    co_return std::unexpected(secret.error());
  }
  supply.boot = user_data_in(secret, model.secret).transform([&](std::string user_data) {
    return BootData{model.secret, std::move(user_data), found->images};
  });
  co_return supply;
}

}  // namespace tenon::openshift
