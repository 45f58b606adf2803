#include "sandbox/openshift/resources.hpp"

namespace tenon::sandbox {
namespace {

constexpr const char* rhcos_publisher = "531415883065";

void add_worker_profile(Account& account, const std::string& profile, const std::string& role) {
  account.roles[role] = {.name = role};
  account.profiles[profile] = {.name = profile, .role = role, .created_at = account.created_at};
}

void add_rhcos_images(Account& account) {
  for (std::int64_t minor = oldest_openshift_minor; minor <= openshift_minor; ++minor) {
    for (const bool arm : {false, true}) {
      const std::string id = rhcos_image(minor, arm);
      account.tags[id] = {};
      account.images[id] = {.id = id,
                            .name = fmt::format("rhcos-4{}-{}", minor, arm ? "aarch64" : "x86_64"),
                            .owner = rhcos_publisher,
                            .architecture = arm ? "arm64" : "x86_64",
                            .system = Image::System::rhcos,
                            .data_gib = 16,
                            .created_at = account.created_at};
    }
  }
}

}  // namespace

std::string rhcos_image(std::int64_t minor, bool arm) {
  if (minor == openshift_minor && !arm) return "ami-0123456789abcdef0";
  return fmt::format("ami-04{}{}000000000000", minor, arm ? 'a' : 'b');
}

void add_openshift_resources(Account& account) {
  const Cluster& cluster = account.options.cluster;
  const std::string& name = cluster.name;
  for (const auto& [id, subnet] : account.subnets) {
    // A hosted cluster is in one zone unless it is told otherwise.
    if (cluster.flavor == Flavor::hosted && subnet.zone != zones.data()) continue;
    api::put(account.tags[id], "kubernetes.io/role/internal-elb", "1");
  }
  if (cluster.flavor == Flavor::standalone) {
    account.add_security_group(name + "-lb", "Load balancers", {{"Name", name + "-lb"}});
    add_worker_profile(account, name + "-worker-profile", name + "-worker-role");
  } else {
    add_worker_profile(account, name + "-worker", name + "-ROSA-Worker-Role");
  }
  add_rhcos_images(account);

  const std::string keys = fmt::format("arn:aws:kms:{}:{}:key/", region, account_id);
  account.kms_keys[keys + "1234abcd-12ab-34cd-56ef-1234567890ab"] = {{"red-hat", "true"}};
  account.kms_keys[keys + "00000000-0000-0000-0000-000000000000"] = {};
}

}  // namespace tenon::sandbox
