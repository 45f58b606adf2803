#include "cli/iam/policy.hpp"

#include <algorithm>
#include <cctype>
#include <utility>

#include <boost/algorithm/string/replace.hpp>

#include "aws/endpoints.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"

namespace tenon::embedded {
std::string_view permissions();
}  // namespace tenon::embedded

namespace tenon::cli {
namespace {

// The first that matches.
constexpr auto arn_partitions = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"cn-", "aws-cn"},
    {"us-gov-", "aws-us-gov"},
    {"us-iso-", "aws-iso"},
    {"us-isob-", "aws-iso-b"},
    {"us-isof-", "aws-iso-f"},
    {"eu-isoe-", "aws-iso-e"},
    {"eusc-", "aws-eusc"},
    {"", "aws"},
});

// Nothing else can leave a quoted string of the template, or mean something to IAM.
bool is_made_of(std::string_view text, std::string_view marks) {
  return !text.empty() && std::ranges::all_of(text, [marks](unsigned char c) {
    return std::isalnum(c) != 0 || marks.contains(static_cast<char>(c));
  });
}

constexpr std::string_view name_marks = "_+=,.@:/-";
constexpr std::string_view pattern_marks = "_+=,.@:/-*";

Result<> check_needs(const IamNeeds& needs) {
  if (!is_made_of(needs.cluster, "_.-")) {
    return fail(ErrorKind::invalid, "{:?} is not a cluster's name; correct --cluster-name",
                needs.cluster);
  }
  if (needs.region != "*" && !aws::is_region_name(needs.region)) {
    return fail(ErrorKind::invalid, "{:?} is not a region; give --region one such as eu-west-1",
                needs.region);
  }
  const bool twelve_digits = needs.account.size() == 12 &&
                             needs.account.find_first_not_of("0123456789") == std::string::npos;
  if (needs.account != "*" && !twelve_digits) {
    return fail(ErrorKind::invalid, "--account is {:?}; give its 12 digits", needs.account);
  }
  if (!needs.queue.empty() && !is_made_of(needs.queue, "_.-")) {
    return fail(ErrorKind::invalid, "{:?} is not a queue's name; give the name, not a URL or ARN",
                needs.queue);
  }
  for (const auto* const names : {&needs.node_roles, &needs.kms_keys, &needs.ssm_parameters}) {
    for (const std::string& name : *names) {
      if (is_made_of(name, pattern_marks)) continue;
      return fail(ErrorKind::invalid, "{:?} is neither a name nor an ARN; correct it", name);
    }
  }
  return {};
}

// A JSON list, which is YAML too.
std::string as_arns(const std::set<std::string>& names, std::string_view prefix) {
  std::set<std::string> arns;
  for (const std::string& name : names) {
    const std::string_view path = std::string_view(name).substr(name.starts_with('/') ? 1 : 0);
    arns.insert(name.starts_with("arn:") ? name : fmt::format("{}{}", prefix, path));
  }
  return json::text(json::Array(arns.begin(), arns.end()));
}

// A statement can name only keys, and which key an alias stands for cannot be known here.
std::set<std::string> keys_behind(const std::set<std::string>& keys) {
  std::set<std::string> named;
  for (const std::string& key : keys) {
    const std::size_t alias = key.find("alias/");
    named.insert(alias == std::string::npos ? key
                 : alias == 0               ? "*"
                                            : key.substr(0, alias) + "key/*");
  }
  return named;
}

std::string filled_template(const IamNeeds& needs) {
  const std::string_view partition = std::ranges::find_if(arn_partitions, [&](const auto& each) {
                                       return needs.region.starts_with(each.first);
                                     })->second;
  const auto prefix = [&](std::string_view service, std::string_view type) {
    return fmt::format("arn:{}:{}:{}:{}:{}/", partition, service,
                       service == "iam" ? "" : needs.region, needs.account, type);
  };
  std::set<std::string> roles = needs.node_roles;
  if (roles.empty()) roles.insert("KarpenterNodeRole-" + needs.cluster);
  const std::pair<std::string_view, std::string> values[] = {
      {"${partition}", std::string(partition)},
      {"${region}", needs.region},
      {"${account}", needs.account},
      {"${cluster}", needs.cluster},
      {"${queue}", needs.queue.empty() ? needs.cluster : needs.queue},
      {"${node_roles}", as_arns(roles, prefix("iam", "role"))},
      {"${kms_keys}", as_arns(keys_behind(needs.kms_keys), prefix("kms", "key"))},
      {"${ssm_parameters}", as_arns(needs.ssm_parameters, prefix("ssm", "parameter"))},
  };
  std::string text(embedded::permissions());
  for (const auto& [name, value] : values) boost::algorithm::replace_all(text, name, value);
  return text;
}

bool is_in_use(std::string_view feature, const IamNeeds& needs) {
  if (feature == "kms-keys") return !needs.kms_keys.empty() && !needs.read_only;
  if (feature == "ssm-parameters") return !needs.ssm_parameters.empty();
  // To receive a message would take it from the controller that acts on it.
  if (feature == "interruptions" && needs.read_only) return false;
  return feature == "launch" || needs.features.contains(feature);
}

bool has_only_reads(Field statement) {
  return std::ranges::all_of(statement["Action"].strings(), [](const std::string& action) {
    return action.contains(":Describe") || action.contains(":Get") || action.contains(":List");
  });
}

}  // namespace

Result<> add_class_needs(const aws::ClassSpec& spec, IamNeeds& needs) {
  Result<> outcome;
  const auto add = [&](std::string_view field, const std::string& name, auto& names) {
    if (is_made_of(name, name_marks)) {
      names.insert(name);
    } else if (!name.empty()) {
      outcome =
          fail(ErrorKind::invalid, "{} is {:?}, which is neither a name nor an ARN", field, name);
    }
  };
  add("role", spec.role, needs.node_roles);
  if (!spec.role.empty()) needs.features.emplace("profiles");
  if (!spec.reservation_terms.empty()) needs.features.emplace("reservations");
  if (spec.placement_group) needs.features.emplace("placement-groups");
  for (const aws::Term& term : spec.image_terms) {
    if (!term.alias.empty() || term.ssm_parameter.starts_with("/aws/service/")) {
      needs.features.emplace("aliases");
    } else {
      add("ssmParameter", term.ssm_parameter, needs.ssm_parameters);
    }
  }
  for (const aws::BlockDevice& device : spec.block_devices) {
    if (device.ebs) add("kmsKeyID", device.ebs->kms_key_id, needs.kms_keys);
  }
  return outcome;
}

Result<json::Object> least_policy(const IamNeeds& needs) {
  if (const Result<> valid = check_needs(needs); !valid) return std::unexpected(valid.error());
  return read_json(parse_yaml(filled_template(needs)).value().at(0).json, [&](Field all) {
    json::Array statements;
    for (const Field& each : all.items()) {
      if (!is_in_use(each["For"].view(), needs)) continue;
      if (needs.read_only && !has_only_reads(each)) continue;
      json::Object statement = each.value().as_object();
      statement.stable_erase("For");
      statements.push_back(std::move(statement));
    }
    return json::Object{{"Version", "2012-10-17"}, {"Statement", std::move(statements)}};
  });
}

}  // namespace tenon::cli
