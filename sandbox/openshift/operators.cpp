#include "sandbox/openshift/operators.hpp"

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "sandbox/aws/digest.hpp"
#include "sandbox/host/admin.hpp"
#include "sandbox/openshift/resources.hpp"

namespace tenon::sandbox {
namespace {

constexpr std::string_view current_config = "hypershift.openshift.io/nodeClassCurrentConfigVersion";

std::string secret_manifest(const api::ObjectKey& key, const api::Labels& data,
                            json::Object metadata = {}) {
  metadata["namespace"] = key.ns;
  metadata["name"] = key.name;
  json::Object encoded;
  for (const auto& [name, value] : data) encoded[name] = base64_encode(value);
  return json::text(json::Object{{"apiVersion", "v1"},
                                 {"kind", "Secret"},
                                 {"metadata", std::move(metadata)},
                                 {"data", std::move(encoded)}});
}

// Empty unless the text is a KubeletConfig.
std::string kubelet_settings(const std::string& config) {
  const auto documents = parse_yaml(config);
  if (!documents || documents->size() != 1) return {};
  const auto read = [](Field root) {
    const bool known = root["apiVersion"].view() == "machineconfiguration.openshift.io/v1" &&
                       root["kind"].view() == "KubeletConfig";
    return known ? root["spec"]["kubeletConfig"].required().text() : "";
  };
  return read_json(documents->front().json, read).value_or("");
}

}  // namespace

BootDataProducer::BootDataProducer(Account& account, kube::Client& guest, kube::Client& management)
    : account_(account),
      management_(management),
      ns_(account.options.cluster.control_plane_namespace()),
      classes_(guest,
               [](Field object) {
                 return NodeClass{api::read_metadata(object),
                                  object["spec"]["version"].string(openshift_version),
                                  !object["spec"]["kubelet"].members().empty()};
               }),
      maps_(management,
            [](Field object) {
              return ConfigMap{api::read_metadata(object), object["data"]["config"].string()};
            },
            {.ns = ns_}),
      queue_(account.loop, {.name = "hypershift", .kind = "Secret", .backoff = {200ms, 5s}},
             [this](const api::ObjectKey&) { return reconcile(); }) {
  const auto wake = [this](const auto&...) { queue_.add({.name = "all"}); };
  classes_.on_change(wake);
  maps_.on_change(wake);
  account_.ignition.on_rotation = wake;
  classes_.start();
  maps_.start();
  queue_.start();
}

BootDataProducer::~BootDataProducer() { account_.ignition.on_rotation = nullptr; }

// Gives the hash of the class's configuration, or nothing while there can be none.
std::string BootDataProducer::render(const NodeClass& node_class) {
  const std::string& name = node_class.meta.name;
  const auto map = maps_.find(
      {ns_, node_class.has_kubelet ? "karpenter-kubelet-" + name : "set-karpenter-taint"});
  const std::string kubelet = map ? kubelet_settings(map->config) : "";
  const auto parts = split(node_class.version, '.');
  const std::int64_t minor =
      parts.size() > 1 && parts[0] == "4" ? parse_integer(parts[1]).value_or(0) : 0;
  if (kubelet.empty() || minor < oldest_openshift_minor || minor > openshift_minor) return {};

  std::string hash = hex(sha256(node_class.version + kubelet)).substr(0, 8);
  account_.ignition.publish(hash, kubelet);
  releases_.try_emplace(name + '/' + hash, Release{name, node_class.version, minor, hash});
  return hash;
}

Task<Result<kube::Next>> BootDataProducer::reconcile() {
  ById<std::string> hashes;  // Of the classes that are to be told of a new one.
  for (const auto& each : classes_.all()) {
    const std::string hash = render(*each);
    if (!hash.empty() && hash != api::value_of(each->meta.annotations, current_config)) {
      hashes[each->meta.name] = hash;
    }
  }
  for (auto& entry : releases_) {
    const std::string token = account_.ignition.token();
    if (entry.second.token == token) continue;
    const Result<> written = co_await write_secrets(entry.second);
    if (!written) co_return std::unexpected(written.error());
    entry.second.token = token;
  }
  for (const auto& entry : hashes) {
    const json::Object annotations{{current_config, entry.second}};
    kube::Patch patch{.body = {{"metadata", json::Object{{"annotations", annotations}}}}};
    const api::ObjectKey key{.name = entry.first};
    const auto saved = co_await classes_.patch(key, std::move(patch));
    if (!saved) co_return std::unexpected(saved.error());
  }
  co_return kube::Next::done();
}

Task<Result<>> BootDataProducer::write_secrets(Release release) {
  const std::string pool = fmt::format("clusters/{}-karpenter", release.class_name);
  const std::string suffix = fmt::format("{}-karpenter-{}", release.class_name, release.hash);
  const auto marked = [&](json::Object labels, json::Object annotations) {
    labels["hypershift.openshift.io/managed-by-karpenter"] = "true";
    annotations["hypershift.openshift.io/nodePool"] = pool;
    return json::Object{{"labels", std::move(labels)}, {"annotations", std::move(annotations)}};
  };
  const std::string token = secret_manifest(
      {ns_, "token-" + suffix},
      {{"token", base64_decode(account_.ignition.token()).value_or("")},
       {"release", fmt::format("registry.example.com/ocp-release:{}-multi", release.version)},
       {"release-version", release.version}},
      marked({}, {{"hypershift.openshift.io/ignition-config", "true"}}));
  const std::string user_data = secret_manifest(
      {ns_, "user-data-" + suffix}, {{"value", account_.ignition.pointer(release.hash, pool)}},
      marked({{"hypershift.openshift.io/ami", rhcos_image(release.minor, false)},
              {"hypershift.openshift.io/ami-arm64", rhcos_image(release.minor, true)}},
             {}));
  Result<> written = co_await apply_manifest(management_, token);
  if (written) written = co_await apply_manifest(management_, user_data);
  co_return written;
}

CredentialMinter::CredentialMinter(kube::Client& client)
    : client_(client),
      requests_(client,
                [](Field object) {
                  const Field secret = object["spec"]["secretRef"];
                  return Request{api::read_metadata(object),
                                 {secret["namespace"].required().string(),
                                  secret["name"].required().string()}};
                }),
      queue_(client.loop(), {.name = "credentials", .kind = Request::kind.name},
             [this](api::ObjectKey key) { return reconcile(std::move(key)); }) {
  requests_.on_change([this](const auto&, const auto& after) {
    if (after) queue_.add(after->meta.key());
  });
  requests_.start();
  queue_.start();
}

Task<Result<kube::Next>> CredentialMinter::reconcile(api::ObjectKey key) {
  const auto request = requests_.find(key);
  if (!request) co_return kube::Next::done();
  const std::string id(controller_keys.id);
  const std::string secret(controller_keys.secret);
  const std::string profile =
      fmt::format("[default]\naws_access_key_id = {}\naws_secret_access_key = {}\n", id, secret);
  const std::string manifest = secret_manifest(
      request->secret,
      {{"aws_access_key_id", id}, {"aws_secret_access_key", secret}, {"credentials", profile}});
  co_return (co_await apply_manifest(client_, manifest)).transform(kube::Next::done);
}

}  // namespace tenon::sandbox
