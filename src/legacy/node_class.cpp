#include "legacy/node_class.hpp"

#include "aws/node_class.hpp"
#include "base/text.hpp"
#include "legacy/selectors.hpp"

namespace tenon::legacy {
namespace {

json::Array alias_terms(std::string_view family) {
  return json::Array(1, json::Object{{"alias", lower_case(family) + "@latest"}});
}

// The image terms and the disks must have been mapped.
void map_family(Field family, std::string_view terms_field, MappedClass& mapped) {
  const std::string name = family.string("AL2");
  json::Object& spec = mapped.spec;
  if (name != "Ubuntu" && !aws::parse_family(name)) {
    family.reject("must be AL2, AL2023, Bottlerocket, Ubuntu, Windows2019, Windows2022 or Custom");
  }
  if (!spec.contains("amiSelectorTerms")) {
    if (name == "Ubuntu" || name == "Custom") {
      family.reject(fmt::format("{} has no default image; select one with {}", name, terms_field));
    }
    spec["amiSelectorTerms"] = alias_terms(name);
    mapped.note(family, fmt::format("the newest {} image is now the alias {}@latest", name,
                                    lower_case(name)));
    return;
  }
  spec["amiFamily"] = name == "Ubuntu" ? "AL2" : name;
  if (name != "Ubuntu") return;
  mapped.note(family, "v1 has no family Ubuntu; AL2 boots the selected images the same way");
  const json::Object ebs{{"volumeSize", "20Gi"}, {"volumeType", "gp3"}, {"encrypted", true}};
  const json::Object root{{"deviceName", "/dev/sda1"}, {"rootVolume", true}, {"ebs", ebs}};
  spec.emplace("blockDeviceMappings", json::Array(1, root));
}

void map_metadata_options(Field options, MappedClass& mapped) {
  reject_unknown(
      options, Names{"httpEndpoint", "httpProtocolIPv6", "httpPutResponseHopLimit", "httpTokens"});
  const Field hops = options["httpPutResponseHopLimit"];
  mapped.spec["metadataOptions"] =
      json::Object{{"httpEndpoint", options["httpEndpoint"].string("enabled")},
                   {"httpProtocolIPv6", options["httpProtocolIPv6"].string("disabled")},
                   {"httpPutResponseHopLimit", hops.integer(2)},
                   {"httpTokens", options["httpTokens"].string("required")}};
  if (hops) return;
  mapped.note(options,
              "the old hop limit of 2 is written out; v1's 1 cuts pods off from the node's role");
}

// EC2 takes whole GiB, and v1 only whole numbers up to 59000Gi or 64000G.
std::string map_volume_size(Field size) {
  constexpr std::int64_t gigabyte = 1'000'000'000;
  constexpr std::int64_t gib = std::int64_t{1} << 30;
  const std::int64_t bytes = api::parse_amount(api::resource::storage, size.scalar()).value_or(0);
  if (bytes < gigabyte || bytes > 64'000 * gigabyte) {
    size.reject("must be from 1G to 64T; write a size such as 100Gi");
  }
  return bytes <= 59'000 * gib ? fmt::format("{}Gi", (bytes + gib - 1) / gib)
                               : fmt::format("{}G", (bytes + gigabyte - 1) / gigabyte);
}

void map_disks(Field mappings, MappedClass& mapped) {
  json::Array disks;
  for (const Field& mapping : mappings.items()) {
    const Field ebs = mapping.required()["ebs"];
    reject_unknown(mapping, Names{"deviceName", "ebs", "rootVolume"});
    reject_unknown(ebs, Names{"deleteOnTermination", "encrypted", "iops", "kmsKeyID", "snapshotID",
                              "throughput", "volumeSize", "volumeType"});
    json::Object disk;
    copy_fields(mapping, {"deviceName", "rootVolume"}, disk);
    for (const auto& [key, value] : ebs.members()) {
      if (!value) continue;
      object_in(disk, "ebs")[key] =
          key == "volumeSize" ? json::Value(map_volume_size(value)) : value.value();
    }
    disks.push_back(std::move(disk));
  }
  if (!disks.empty()) mapped.spec["blockDeviceMappings"] = std::move(disks);
}

// The fields that v1's rules can fault have kept their names.
void check_class(Field source, MappedClass& mapped) {
  const auto node_class =
      read_json(json::text(json::Object{{"spec", mapped.spec}}), aws::read_node_class);
  constexpr std::size_t prefix = std::string_view("spec.").size();
  if (!node_class) reject_named_field(source, node_class.error().message.substr(prefix));
  for (const Error& problem : aws::class_problems(node_class->spec)) {
    if (problem.code == "TagValidationFailed") {
      reject_named_field(source, problem.message.substr(prefix));
    }
    // Files often hold placeholders for keys, which change no plan.
    mapped.warnings.push_back({problem.code, problem.message});
  }
}

MappedClass map_alpha_class(Field source, const Settings& settings) {
  if (const Field name = source["launchTemplate"]) {
    name.reject(
        "launch templates of your own cannot be used; move its AMI, user data, instance profile, "
        "security groups and disks into an AWSNodeTemplate");
  }
  MappedClass mapped;
  json::Object& spec = mapped.spec;
  const Field profile = source["instanceProfile"];
  spec["instanceProfile"] =
      profile.view().empty() ? std::string_view(settings.default_instance_profile) : profile.view();
  spec["subnetSelectorTerms"] = map_selector(source["subnetSelector"], "subnet-");
  spec["securityGroupSelectorTerms"] = map_selector(source["securityGroupSelector"], "sg-");
  if (const Field images = source["amiSelector"]; !images.members().empty()) {
    spec["amiSelectorTerms"] = map_selector(images, "ami-");
  }
  map_disks(source["blockDeviceMappings"], mapped);
  mapped.family_is_open = !source["amiFamily"] && !spec.contains("amiSelectorTerms") &&
                          trim(source["userData"].view()).empty();
  map_family(source["amiFamily"], "amiSelector", mapped);
  map_metadata_options(source["metadataOptions"], mapped);
  copy_fields(source, {"detailedMonitoring", "context", "userData"}, spec);

  api::Labels tags = settings.parsed_tags().value();
  api::overlay(tags, api::read_labels(source["tags"]));
  if (!tags.empty()) spec["tags"] = api::to_json(tags);
  check_class(source, mapped);
  if (spec["instanceProfile"] == "") {
    profile.reject(
        "is not set, and there is no default; set it, or --aws-default-instance-profile (in the "
        "chart, aws.defaultInstanceProfile)");
  }
  return mapped;
}

}  // namespace

MappedClass map_node_template(Field spec, const Settings& settings) {
  reject_unknown(
      spec.required(),
      Names{"amiFamily", "amiSelector", "apiVersion", "blockDeviceMappings", "context",
            "detailedMonitoring", "instanceProfile", "kind", "launchTemplate", "metadataOptions",
            "securityGroupSelector", "subnetSelector", "tags", "userData"});
  return map_alpha_class(spec, settings);
}

MappedClass map_inline_provider(Field provider, const Settings& settings) {
  for (const char* const name : {"amiSelector", "detailedMonitoring", "userData"}) {
    if (const Field field = provider[name]) {
      field.reject("only an AWSNodeTemplate has this field; move the provider into one");
    }
  }
  reject_unknown(provider, Names{"amiFamily", "apiVersion", "blockDeviceMappings", "context",
                                 "instanceProfile", "kind", "launchTemplate", "metadataOptions",
                                 "securityGroupSelector", "subnetSelector", "tags"});
  return map_alpha_class(provider, settings);
}

MappedClass map_beta_class(Field spec) {
  reject_unknown(spec.required(),
                 Names{"amiFamily", "amiSelectorTerms", "associatePublicIPAddress",
                       "blockDeviceMappings", "context", "detailedMonitoring", "instanceProfile",
                       "instanceStorePolicy", "metadataOptions", "role",
                       "securityGroupSelectorTerms", "subnetSelectorTerms", "tags", "userData"});
  if (spec["role"].view().empty() == spec["instanceProfile"].view().empty()) {
    spec["role"].reject("set exactly one of role and instanceProfile");
  }
  MappedClass mapped;
  copy_fields(spec, {"role", "instanceProfile"}, mapped.spec);
  for (const std::string_view name :
       {"subnetSelectorTerms", "securityGroupSelectorTerms", "amiSelectorTerms"}) {
    const Field terms = spec[name];
    if (terms.items().empty() && name != "amiSelectorTerms")
      terms.reject("needs at least one term");
    for (const Field& term : terms.items())
      reject_unknown(term, Names{"id", "name", "owner", "tags"});
    if (!terms.items().empty()) mapped.spec[name] = terms.value();
  }
  map_disks(spec["blockDeviceMappings"], mapped);
  map_family(spec["amiFamily"].required(), "amiSelectorTerms", mapped);
  map_metadata_options(spec["metadataOptions"], mapped);
  copy_fields(spec,
              {"associatePublicIPAddress", "context", "detailedMonitoring", "instanceStorePolicy",
               "tags", "userData"},
              mapped.spec);
  check_class(spec, mapped);
  return mapped;
}

bool needs_al2_images(const json::Object& class_spec) {
  const json::Value* const terms = class_spec.if_contains("amiSelectorTerms");
  return terms != nullptr && *terms == json::Value(alias_terms("AL2"));
}

void suit_version(MappedClass& node_class, std::int64_t kubernetes_minor) {
  if (!needs_al2_images(node_class.spec) ||
      aws::alias_images({aws::Family::al2, "latest"}, kubernetes_minor)) {
    return;
  }
  if (node_class.family_is_open) node_class.spec["amiSelectorTerms"] = alias_terms("AL2023");
  node_class.warnings.push_back(
      {"AL2HasEnded",
       fmt::format("amiFamily: AL2 has no images for Kubernetes 1.{}, so {}", kubernetes_minor,
                   node_class.family_is_open
                       ? "al2023@latest is used; write amiFamily: AL2023 to say so"
                       : "nothing can be launched; write amiFamily: AL2023, and check that any "
                         "userData suits it")});
}

}  // namespace tenon::legacy
