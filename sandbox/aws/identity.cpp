// IAM's roles and instance profiles, and STS.
#include <algorithm>

#include "sandbox/aws/digest.hpp"
#include "sandbox/aws/listing.hpp"

namespace tenon::sandbox {
namespace {

std::string unique_id(std::string_view prefix, std::string_view name) {
  std::string id = fmt::format("{}{}", prefix, hex(sha256(name)).substr(0, 17));
  std::ranges::transform(id, id.begin(), [](unsigned char c) { return std::toupper(c); });
  return id;
}

std::string read_name(const Call& call, std::string_view parameter) {
  std::string name = call[parameter].string();
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("+=,.@_-").contains(static_cast<char>(c));
  };
  if (!std::ranges::all_of(name, allowed)) {
    refuse("ValidationError",
           "The specified value for {} is invalid. It must contain only alphanumeric characters "
           "and/or the following: +=,.@_-",
           parameter);
  }
  return name;
}

std::string read_path(const Call& call) {
  std::string path = call["Path"].string("/");
  if (!path.starts_with('/') || !path.ends_with('/')) {
    refuse("ValidationError",
           "The specified value for path is invalid. It must begin and end with /");
  }
  return path;
}

json::Object describe(const Account& account, const Role& role) {
  return {{"Path", role.path},
          {"RoleName", role.name},
          {"RoleId", unique_id("AROA", role.name)},
          {"Arn", role.arn()},
          {"CreateDate", format_time(account.created_at)}};
}

json::Object describe(const Account& account, const InstanceProfile& profile, bool with_tags) {
  json::Array roles;
  if (!profile.role.empty()) roles.push_back(describe(account, account.roles.at(profile.role)));
  json::Object item{{"Path", profile.path},
                    {"InstanceProfileName", profile.name},
                    {"InstanceProfileId", unique_id("AIPA", profile.name)},
                    {"Arn", profile.arn()},
                    {"CreateDate", format_time(profile.created_at)},
                    {"Roles", std::move(roles)}};
  if (with_tags) {
    json::Array& tags = item["Tags"].emplace_array();
    for (const auto& [key, value] : profile.tags) {
      tags.push_back(json::Object{{"Key", key}, {"Value", value}});
    }
  }
  return item;
}

// The profile that the call names, once the caller is known to have the right to it.
InstanceProfile& permitted_profile(const Call& call) {
  const std::string name = read_name(call, "InstanceProfileName");
  InstanceProfile* profile = find_in(call.account.profiles, name);
  if (profile == nullptr) {
    call.authorize(call.action, InstanceProfile{.name = name}.arn());
    refuse("NoSuchEntity", "Instance Profile {} cannot be found.", name);
  }
  call.authorize(call.action, profile->arn(), resource_tag_keys(profile->tags));
  return *profile;
}

json::Object create_role(Call& call) {
  const Role role{read_name(call, "RoleName"), read_path(call)};
  call.authorize(call.action, role.arn());
  if (!call.account.roles.emplace(role.name, role).second) {
    refuse("EntityAlreadyExists", "Role with name {} already exists.", role.name);
  }
  return {{"Role", describe(call.account, role)}};
}

json::Object get_role(Call& call) {
  const Role named{read_name(call, "RoleName")};
  const Role* role = find_in(call.account.roles, named.name);
  call.authorize(call.action, (role != nullptr ? *role : named).arn());
  if (role == nullptr) refuse("NoSuchEntity", "The role with name {} cannot be found.", named.name);
  return {{"Role", describe(call.account, *role)}};
}

json::Object create_instance_profile(Call& call) {
  InstanceProfile profile{.name = read_name(call, "InstanceProfileName"),
                          .path = read_path(call),
                          .tags = read_tags(call, call["Tags"]),
                          .created_at = call.account.loop.now()};
  PolicyContext context = request_tag_keys(profile.tags);
  context.merge(resource_tag_keys(profile.tags));
  call.authorize(call.action, profile.arn(), context);
  if (!profile.tags.empty()) call.authorize("iam:TagInstanceProfile", profile.arn(), context);
  if (call.account.profiles.contains(profile.name)) {
    refuse("EntityAlreadyExists", "Instance Profile {} already exists.", profile.name);
  }
  profile.visible_at = call.account.visible_from();
  call.account.profiles[profile.name] = profile;
  return {{"InstanceProfile", describe(call.account, profile, true)}};
}

json::Object get_instance_profile(Call& call) {
  return {{"InstanceProfile", describe(call.account, permitted_profile(call), true)}};
}

json::Object delete_instance_profile(Call& call) {
  const InstanceProfile& profile = permitted_profile(call);
  if (!profile.role.empty()) {
    refuse("DeleteConflict",
           "Cannot delete entity, must remove roles from instance profile first.");
  }
  call.account.profiles.erase(std::string(profile.name));
  return {};
}

json::Object add_role_to_instance_profile(Call& call) {
  InstanceProfile& profile = permitted_profile(call);
  const std::string name = read_name(call, "RoleName");
  const Role* role = find_in(call.account.roles, name);
  if (role == nullptr) refuse("NoSuchEntity", "The role with name {} cannot be found.", name);
  call.authorize("iam:PassRole", role->arn(), {{"iam:PassedToService", "ec2.amazonaws.com"}});
  if (!profile.role.empty()) {
    refuse("LimitExceeded", "Cannot exceed quota for InstanceSessionsPerInstanceProfile: 1");
  }
  profile.role = name;
  return {};
}

json::Object remove_role_from_instance_profile(Call& call) {
  InstanceProfile& profile = permitted_profile(call);
  const std::string name = read_name(call, "RoleName");
  if (profile.role != name) refuse("NoSuchEntity", "The role with name {} cannot be found.", name);
  profile.role.clear();
  return {};
}

json::Object list_instance_profiles(Call& call) {
  const std::string prefix = call["PathPrefix"].string("/");
  call.authorize(call.action, InstanceProfile{.path = prefix}.arn());
  const std::string start = read_page_token(call, "Marker");
  const std::int64_t room =
      std::min(call["MaxItems"].integer(100), call.account.options.page_limit);
  json::Object reply{{"IsTruncated", false}};
  json::Array page;
  for (const auto& [name, profile] : call.account.profiles) {
    if (name < start || !profile.path.starts_with(prefix)) continue;
    if (std::ssize(page) == room) {
      reply = {{"IsTruncated", true}, {"Marker", page_token(call, name)}};
      break;
    }
    // IAM's listings leave tags out.
    page.push_back(describe(call.account, profile, false));
  }
  reply["InstanceProfiles"] = std::move(page);
  return reply;
}

json::Object open_session(const Call& call) {
  const std::string_view arn = call["RoleArn"].view();
  const Role* role = find_in(call.account.roles, arn.substr(arn.rfind('/') + 1));
  if (role == nullptr || role->arn() != arn) {
    refuse("AccessDenied", "Not authorized to perform {} on {}", call.action, arn);
  }
  const std::string name = read_name(call, "RoleSessionName");
  const Identity& session = call.account.open_session(
      role->name, name, std::chrono::seconds(call["DurationSeconds"].integer(3600)));
  return {{"Credentials", json::Object{{"AccessKeyId", session.key_id},
                                       {"SecretAccessKey", session.secret},
                                       {"SessionToken", session.session_token},
                                       {"Expiration", format_time(*session.expires_at)}}},
          {"AssumedRoleUser",
           json::Object{{"AssumedRoleId", unique_id("AROA", role->name) + ":" + name},
                        {"Arn", session.arn}}}};
}

// The role's trust policy lets the account's own users in, so their policies have no say.
json::Object assume_role(Call& call) { return open_session(call); }

json::Object assume_role_with_web_identity(Call& call) {
  if (!call["WebIdentityToken"].view().starts_with(identity_token)) {
    refuse("InvalidIdentityToken", "The web identity token is not one that this account trusts.");
  }
  return open_session(call);
}

json::Object get_caller_identity(Call& call) {
  return {{"UserId", unique_id("AIDA", call.caller.arn)},
          {"Account", account_id},
          {"Arn", call.caller.arn}};
}

constexpr Action identity_table[] = {
    {"iam:AddRoleToInstanceProfile", add_role_to_instance_profile},
    {"iam:CreateInstanceProfile", create_instance_profile},
    {"iam:CreateRole", create_role},
    {"iam:DeleteInstanceProfile", delete_instance_profile},
    {"iam:GetInstanceProfile", get_instance_profile},
    {"iam:GetRole", get_role},
    {"iam:ListInstanceProfiles", list_instance_profiles},
    {"iam:RemoveRoleFromInstanceProfile", remove_role_from_instance_profile},
    {"sts:AssumeRole", assume_role},
    {"sts:AssumeRoleWithWebIdentity", assume_role_with_web_identity, Action::Rights::no_signature},
    {"sts:GetCallerIdentity", get_caller_identity},
};

}  // namespace

std::span<const Action> identity_actions() { return identity_table; }

}  // namespace tenon::sandbox
