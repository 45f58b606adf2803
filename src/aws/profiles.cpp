#include "aws/profiles.hpp"

#include <algorithm>
#include <set>

#include "api/hash.hpp"
#include "aws/keys.hpp"
#include "runtime/log.hpp"

namespace tenon::aws {
namespace {

// Long enough for every launch that was given the profile to be recorded on its claim.
constexpr Duration unused_profile_life = 1h;

Query about(std::string_view action, const std::string& profile) {
  return Query(action).add("InstanceProfileName", profile);
}

bool is_iam_name(std::string_view name) {
  return !name.empty() && name.size() <= 128 && std::ranges::all_of(name, [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_+=,.@-").contains(c);
  });
}

}  // namespace

void Profiles::start() {
  if (context_.settings.isolated_vpc) return;
  scope_.spawn(repeat(context_.loop, "instanceprofiles", 30min, [this] { return collect(); }));
}

Profiles::Profile Profiles::read_profile(Xml item) {
  Profile profile{item["InstanceProfileName"].string(), item["Path"].string()};
  for (const Xml role : item["Roles"].items()) profile.roles.push_back(role["RoleName"].string());
  return profile;
}

std::string Profiles::path_prefix() const {
  return fmt::format("/karpenter/{}/{}/", context_.aws.region(), context_.settings.cluster_name);
}

Task<Result<std::string>> Profiles::ensure(ClassPtr node_class) {
  const std::string role = node_class->spec.role.substr(node_class->spec.role.rfind('/') + 1);
  const Known known = known_[node_class->meta.uid];
  std::string name = node_class->status.instance_profile;
  if (known.role == role) {
    const Duration age = context_.loop.steady() - known.at;
    if (known.error && age < 1min) co_return std::unexpected(*known.error);
    if (!known.error && age < 15min) co_return known.name;
    if (!known.error) name = known.name;
  }
  Result<std::optional<Profile>> current;
  if (!name.empty()) current = co_await get(name);
  Result<std::string> profile = name;
  if (!current) {
    profile = std::unexpected(current.error());
  } else if (!*current || !std::ranges::contains((*current)->roles, role)) {
    profile = co_await create(node_class, role);
  }

  if (failed_as(profile, "NoSuchEntity")) {
    profile.error().message =
        fmt::format("the IAM role {} does not exist; create it or correct spec.role", role);
  } else if (!profile && is_forbidden(profile.error())) {
    profile.error().message += ", or set spec.instanceProfile in place of spec.role";
  } else if (!profile) {
    co_return profile;
  }
  known_[node_class->meta.uid] = {profile.value_or(""), role, context_.loop.steady(),
                                  profile ? std::nullopt : std::optional(profile.error())};
  co_return profile;
}

Task<Result<std::optional<Profiles::Profile>>> Profiles::get(std::string name) {
  const Result<XmlReply> reply = co_await iam(about("GetInstanceProfile", name));
  if (failed_as(reply, "NoSuchEntity")) co_return std::nullopt;
  if (!reply) co_return std::unexpected(reply.error());
  const Xml item = (*reply)["GetInstanceProfileResult"]["InstanceProfile"];
  if (!item)
    co_return fail(ErrorKind::unreachable, "the reply to GetInstanceProfile is incomplete");
  co_return read_profile(item);
}

Task<Result<std::vector<Profiles::Profile>>> Profiles::list(std::string path) {
  std::vector<Profile> found;
  std::string marker;
  do {
    const Result<XmlReply> reply = co_await iam(
        Query("ListInstanceProfiles").add("PathPrefix", path).add_if("Marker", marker));
    if (!reply) co_return std::unexpected(reply.error());
    const Xml page = (*reply)["ListInstanceProfilesResult"];
    for (const Xml item : page["InstanceProfiles"].items()) {
      // What is listed gets deleted, so the server's filter is not taken on trust.
      if (item["Path"].view().starts_with(path)) found.push_back(read_profile(item));
    }
    marker = page["IsTruncated"].boolean() ? page["Marker"].string() : "";
  } while (!marker.empty());
  co_return found;
}

Task<Result<std::string>> Profiles::create(ClassPtr node_class, std::string role) {
  const std::string name =
      fmt::format("{}_{}", context_.settings.cluster_name, context_.random.next());
  api::Labels tags = context_.tags_for(*node_class);
  api::put(tags, label::region, context_.aws.region());
  Result<XmlReply> reply = co_await iam(about("CreateInstanceProfile", name)
                                            .add("Path", path_prefix() + node_class->meta.uid + '/')
                                            .add_tags("Tags.member", tags));
  // Both of these answer a retry of a call that went through.
  if (!reply && !failed_as(reply, "EntityAlreadyExists")) co_return std::unexpected(reply.error());
  reply = co_await iam(about("AddRoleToInstanceProfile", name).add("RoleName", role));
  if (reply || failed_as(reply, "LimitExceeded")) {
    log::info("created instance profile", {{"instance-profile", name}, {"role", role}});
    co_return name;
  }
  // If this fails too, the collector gets it.
  std::ignore = co_await iam(about("DeleteInstanceProfile", name));
  co_return std::unexpected(reply.error());
}

Task<Result<>> Profiles::remove(Profile profile) {
  std::vector<Query> steps;
  steps.reserve(profile.roles.size() + 1);
  for (const std::string& role : profile.roles) {
    steps.push_back(about("RemoveRoleFromInstanceProfile", profile.name).add("RoleName", role));
  }
  steps.push_back(about("DeleteInstanceProfile", profile.name));
  for (const Query& step : steps) {
    const Result<XmlReply> reply = co_await iam(step);
    if (!reply && !failed_as(reply, "NoSuchEntity")) co_return std::unexpected(reply.error());
  }
  log::info("deleted instance profile", {{"instance-profile", profile.name}});
  co_return {};
}

Task<Result<>> Profiles::remove_all_of(ClassPtr node_class) {
  // Profiles from a time when the class had a role are left to the collector.
  if (context_.settings.isolated_vpc || node_class->spec.role.empty()) co_return {};
  const std::string path = path_prefix() + node_class->meta.uid + '/';
  auto profiles = co_await list(path);
  if (!profiles && is_forbidden(profiles.error())) profiles.emplace();
  if (!profiles) co_return std::unexpected(profiles.error());

  // What Karpenter called the profile before it used paths.
  const std::string old_name =
      fmt::format("{}_{}", context_.settings.cluster_name,
                  api::hash::text(context_.aws.region() + node_class->meta.name));
  const std::set names{old_name, node_class->status.instance_profile,
                       known_[node_class->meta.uid].name};
  for (const std::string& name : names) {
    if (!is_iam_name(name) || std::ranges::contains(*profiles, name, &Profile::name)) continue;
    const auto found = co_await get(name);
    if (!found && !is_forbidden(found.error())) co_return std::unexpected(found.error());
    if (found && *found && (name == old_name || (*found)->path == path))
      profiles->push_back(**found);
  }
  for (const Profile& profile : *profiles) {
    const Result<> removed = co_await remove(profile);
    if (removed) continue;
    if (!is_forbidden(removed.error())) co_return removed;
    log::error("leaving an instance profile behind", removed.error(),
               {{"instance-profile", profile.name}});
  }
  known_.erase(node_class->meta.uid);
  co_return {};
}

Task<Result<>> Profiles::collect() {
  const auto profiles = co_await list(path_prefix());
  if (!profiles) co_return std::unexpected(profiles.error());
  const kube::Mirror* const caches[] = {&context_.classes, &context_.cluster.claims};
  for (const kube::Mirror* const cache : caches) {
    if (cache->problem() || !cache->unreadable().empty()) co_return {};
  }
  std::set<std::string, std::less<>> used;
  for (const ClassPtr& each : context_.classes.all()) used.insert(each->status.instance_profile);
  for (const api::ClaimPtr& claim : context_.cluster.claims.all()) {
    used.emplace(api::value_of(claim->meta.annotations, annotation::profile_name));
  }
  const Instant now = context_.loop.steady();
  const auto earlier = std::exchange(unused_since_, {});
  std::vector<Task<Result<>>> removals;
  for (const Profile& profile : *profiles) {
    if (used.contains(profile.name)) continue;
    const Instant since = earlier.contains(profile.name) ? earlier.at(profile.name) : now;
    unused_since_[profile.name] = since;
    if (now - since >= unused_profile_life) removals.push_back(remove(profile));
  }
  co_return all_succeeded(co_await all_of(context_.loop, std::move(removals)));
}

}  // namespace tenon::aws
