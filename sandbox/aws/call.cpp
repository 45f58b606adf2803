#include "sandbox/aws/call.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tenon::sandbox {

void Call::authorize(std::string_view permission, std::string_view resource,
                     PolicyContext context) const {
  if (caller.admin || !account.options.policy) return;
  context.emplace("aws:RequestedRegion", region);
  context.emplace("aws:PrincipalAccount", account_id);
  context.emplace("aws:SecureTransport", "true");
  if (permission.starts_with("ec2:")) context.emplace("ec2:Region", region);
  if (account.options.policy->allows(permission, resource, context)) return;
  refuse(service.denied,
         "{}User: {} is not authorized to perform: {} on resource: {} because no identity-based "
         "policy allows the {} action",
         service.name == "ec2" ? "You are not authorized to perform this operation. " : "",
         caller.arn, permission, resource, permission);
}

void Call::authorize_on(std::string_view permission, std::string_view type, std::string_view id,
                        PolicyContext context) const {
  if (const Tags* tags = find_in(account.tags, id)) context.merge(resource_tag_keys(*tags));
  authorize(permission, ec2_arn(type, id), std::move(context));
}

void Call::authorize_new(std::string_view permission, std::string_view type, const Tags& tags,
                         PolicyContext context) const {
  context.merge(request_tag_keys(tags));
  authorize(permission, ec2_arn(type, "*"), context);
  if (tags.empty()) return;
  context.emplace("ec2:CreateAction", permission.substr(permission.find(':') + 1));
  authorize("ec2:CreateTags", ec2_arn(type, "*"), std::move(context));
}

void Call::stop_if_dry_run() const {
  if (parameters["DryRun"].boolean()) {
    refuse("DryRunOperation", "Request would have succeeded, but DryRun flag is set.");
  }
}

Tags read_tags(const Call& call, Field list) {
  Tags tags;
  for (const Field& tag : list.items()) {
    const std::string key = tag["Key"].string();
    if (lower_case(key).starts_with("aws:")) {
      refuse(call.service.invalid, "Tag keys starting with 'aws:' are reserved for internal use");
    }
    if (!tags.emplace(key, tag["Value"].string()).second) {
      refuse(call.service.invalid, "Duplicate tag key '{}' specified.", key);
    }
  }
  if (tags.size() > 50) refuse("TagLimitExceeded", "A resource may have at most 50 tags.");
  return tags;
}

ById<Tags> read_tag_specifications(const Call& call, Field list,
                                   std::initializer_list<std::string_view> taggable) {
  ById<Tags> tags;
  for (const Field& specification : list.items()) {
    const std::string type = specification["ResourceType"].string();
    if (!std::ranges::contains(taggable, type)) {
      refuse("InvalidParameterValue",
             "'{}' is not a valid taggable resource type for this operation.", type);
    }
    if (!tags.emplace(type, read_tags(call, specification["Tag"])).second) {
      refuse("InvalidParameterValue",
             "The same resource type may not be specified more than once in tag specifications");
    }
  }
  return tags;
}

PolicyContext request_tag_keys(const Tags& tags) {
  PolicyContext context;
  for (const auto& [key, value] : tags) {
    context.emplace("aws:RequestTag/" + key, value);
    context.emplace("aws:TagKeys", key);
  }
  return context;
}

PolicyContext resource_tag_keys(const Tags& tags) {
  PolicyContext context;
  for (const auto& [key, value] : tags) {
    context.emplace("aws:ResourceTag/" + key, value);
    context.emplace("ec2:ResourceTag/" + key, value);
  }
  return context;
}

}  // namespace tenon::sandbox
