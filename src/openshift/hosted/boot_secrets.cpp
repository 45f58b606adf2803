#include "openshift/hosted/boot_secrets.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "openshift/hosted/versions.hpp"
#include "openshift/keys.hpp"

namespace tenon::openshift {
namespace {

constexpr std::string_view user_data_prefix = "user-data-";
constexpr std::string_view token_prefix = "token-";

BootSecret read_boot_secret(Field object) {
  const auto decoded = [&](std::string_view key) {
    return base64_decode(object["data"][key].view()).value_or("");
  };
  BootSecret secret{.meta = api::read_metadata(object)};
  // A guest's administrator chooses which secret a class names, and can read its user data. Other
  // secrets here have a key `value` too, and hold the keys to the control plane.
  if (secret.meta.name.starts_with(user_data_prefix) && aws::read_ignition(decoded("value"))) {
    secret.user_data = decoded("value");
  } else if (secret.meta.name.starts_with(token_prefix)) {
    secret.release_image = decoded("release");
    secret.release_version = decoded("release-version");
  }
  return secret;
}

}  // namespace

BootSecretSource::BootSecretSource(Management& management)
    : management_(management),
      secrets_(management.client, read_boot_secret, {.ns = management.ns}) {
  secrets_.on_change([this](const SecretPtr& before, const SecretPtr& after) {
    const std::string& name = (after ? after : before)->meta.name;
    if (name.starts_with(user_data_prefix) || name.starts_with(token_prefix)) on_change();
  });
  management.control_planes.on_change([this](const auto&, const auto&) { on_change(); });
  secrets_.start();
}

std::optional<Error> BootSecretSource::problem() const {
  if (!management_.control_plane()) return Error{ErrorKind::not_ready, "no HostedControlPlane"};
  return secrets_.problem();
}

std::optional<json::Object> BootSecretSource::default_spec() const {
  return default_selectors(management_.control_plane()->platform.name);
}

// The best first: the one that the platform calls current, then the newest.
std::vector<BootSecretSource::SecretPtr> BootSecretSource::candidates(
    const NodeClass& node_class) const {
  const api::Labels& annotations = node_class.meta.annotations;
  const auto named = api::lookup(annotations, annotation::user_data_secret);
  const std::string pool = fmt::format("/{}-karpenter", node_class.meta.name);
  std::vector<SecretPtr> found;
  for (const SecretPtr& secret : secrets_.all()) {
    const api::Metadata& meta = secret->meta;
    const bool meant =
        named ? meta.name == *named
              : api::value_of(meta.labels, label::for_karpenter) == "true" &&
                    api::value_of(meta.annotations, annotation::node_pool).ends_with(pool);
    if (meant && !secret->user_data.empty()) found.push_back(secret);
  }
  const std::string current =
      fmt::format("-{}", api::value_of(annotations, annotation::config_version));
  std::ranges::sort(found, std::greater(), [&](const SecretPtr& secret) {
    return std::tuple(secret->meta.name.ends_with(current), secret->meta.created_at,
                      secret->meta.name);
  });
  return found;
}

BootSecretSource::SecretPtr BootSecretSource::token_of(const BootSecret& user_data) const {
  const std::string name =
      fmt::format("{}{}", token_prefix, user_data.meta.name.substr(user_data_prefix.size()));
  return secrets_.find({management_.ns, name});
}

std::string BootSecretSource::awaited(const NodeClass& node_class) const {
  const auto named = api::lookup(node_class.meta.annotations, annotation::user_data_secret);
  return named ? fmt::format(
                     "the secret {:?} in {}, whose name must start with {} and whose key "
                     "`value` must hold an Ignition config",
                     *named, management_.ns, user_data_prefix)
               : fmt::format(
                     "a secret {}{}-karpenter-<hash> in {}, or for the annotation {} to "
                     "name another",
                     user_data_prefix, node_class.meta.name, management_.ns,
                     annotation::user_data_secret);
}

Result<BootData> BootSecretSource::boot_data(const NodeClass& node_class,
                                             const SecretPtr& secret) const {
  const auto missing = [](std::string message) {
    return std::unexpected(Error{ErrorKind::invalid, std::move(message), "BootDataNotFound"});
  };
  if (!secret || secret->user_data.empty()) return missing("Waiting for " + awaited(node_class));
  BootData boot{secret->meta.name, secret->user_data};
  for (const auto& [of_class, of_secret] : {std::pair(annotation::image, label::image),
                                            std::pair(annotation::arm_image, label::arm_image)}) {
    const std::string_view id = api::lookup(node_class.meta.annotations, of_class)
                                    .value_or(api::value_of(secret->meta.labels, of_secret));
    if (!id.empty()) boot.images.emplace_back(id);
  }
  if (!boot.images.empty()) return boot;
  return missing(fmt::format("Secret {} has no label {}; name the image in the annotation {} or {}",
                             boot.secret, label::image, annotation::image, annotation::arm_image));
}

Task<Result<Supply>> BootSecretSource::supply(ClassPtr node_class, std::string secret_in_use) {
  const ControlPlanePtr plane = management_.control_plane();
  if (!plane) co_return std::unexpected(*problem());
  Supply supply{.defaults = *default_spec(),
                .tags = plane->platform.tags,
                .version = plane->version,
                .release_image = plane->release_image};
  const auto profile = api::value_of(plane->meta.annotations, annotation::instance_profile);
  if (!profile.empty()) supply.defaults["instanceProfile"] = profile;
  if (node_class->meta.annotations.contains(annotation::user_data_secret)) {
    supply.kubelet = fail(ErrorKind::invalid,
                          "spec.kubelet is ignored: nodes get the settings of the HyperShift "
                          "NodePool whose secret this class names. Configure that NodePool");
  }

  std::vector<SecretPtr> secrets = candidates(*node_class);
  if (const std::string& wanted = node_class->version; !wanted.empty()) {
    std::erase_if(secrets, [&](const SecretPtr& secret) {
      const SecretPtr token = token_of(*secret);
      return !token || token->release_version != wanted;
    });
    supply.skew = check_skew(wanted, plane->desired_version);
    supply.resolution = check_version(wanted, plane->desired_version, node_class->resolved_version);
    if (supply.resolution && secrets.empty()) {
      supply.resolution = fail(ErrorKind::not_ready,
                               "spec.version: no boot data has a token secret with release-version "
                               "{}. Waiting for {}",
                               wanted, awaited(*node_class));
    }
    if (supply.resolution) {
      supply.version = wanted;
      supply.release_image = token_of(*secrets.front())->release_image;
    } else {
      // Its token goes on rotating, so a copy would not do.
      secrets.assign(1, secrets_.find({management_.ns, secret_in_use}));
    }
  }
  supply.boot = boot_data(*node_class, secrets.empty() ? nullptr : secrets.front());
  co_return supply;
}

}  // namespace tenon::openshift
