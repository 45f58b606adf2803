#include "sandbox/host/layout.hpp"

#include <fmt/ranges.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "sandbox/aws/credential_endpoints.hpp"
#include "sandbox/host/certificates.hpp"
#include "sandbox/nodes/kubelets.hpp"

namespace tenon::sandbox {
namespace {

using Arguments = std::vector<std::string>;

std::string flag(std::string_view name, const auto& value) {
  return fmt::format("--{}={}", name, value);
}

Arguments etcd_arguments(const Folder& folder, const Settings& settings) {
  const std::string client = settings.url(Port::etcd);
  const std::string peer = settings.url(Port::etcd_peer);
  return {flag("data-dir", folder.state("etcd")),
          "--unsafe-no-fsync",
          "--log-level=warn",
          flag("listen-client-urls", client),
          flag("advertise-client-urls", client),
          flag("listen-peer-urls", peer),
          flag("initial-advertise-peer-urls", peer),
          flag("initial-cluster", "default=" + peer)};
}

Arguments apiserver_arguments(const Folder& folder, const Settings& settings, Port port) {
  Arguments arguments{flag("etcd-servers", settings.url(Port::etcd)), "--bind-address=127.0.0.1",
                      "--advertise-address=127.0.0.1", flag("secure-port", settings.port(port)),
                      flag("tls-cert-file", folder.state("server.crt")),
                      flag("tls-private-key-file", folder.state("server.key")),
                      flag("client-ca-file", folder.state("ca.crt")),
                      flag("token-auth-file", folder.state("tokens.csv")),
                      "--authorization-mode=Node,RBAC",
                      flag("service-account-key-file", folder.state("service-account.key")),
                      flag("service-account-signing-key-file", folder.state("service-account.key")),
                      "--service-account-issuer=https://kubernetes.default.svc",
                      flag("service-cluster-ip-range", service_cidr), "--allow-privileged",
                      // No container runs, so pods need no tokens.
                      "--disable-admission-plugins=ServiceAccount",
                      // With these three it dials no Service's address and looks up no node's name.
                      "--endpoint-reconciler-type=none", "--enable-aggregator-routing",
                      "--kubelet-preferred-address-types=InternalIP"};
  if (port == Port::management) arguments.emplace_back("--etcd-prefix=/management");
  if (settings.cluster().flavor != Flavor::eks) {
    arguments.emplace_back("--enable-admission-plugins=OwnerReferencesPermissionEnforcement");
  }
  return arguments;
}

Arguments scheduler_arguments(const Folder& folder) {
  return {flag("kubeconfig", folder.file("kubeconfig")), "--leader-elect=false", "--secure-port=0",
          "--kube-api-qps=1000", "--kube-api-burst=2000"};
}

Arguments controller_manager_arguments(const Folder& folder) {
  Arguments arguments = scheduler_arguments(folder);
  arguments.append_range(
      Arguments{flag("node-monitor-grace-period", format_duration(5 * heartbeat_interval)),
                flag("cluster-signing-cert-file", folder.state("ca.crt")),
                flag("cluster-signing-key-file", folder.state("ca.key")),
                flag("root-ca-file", folder.state("ca.crt")),
                // It would make this folder under /usr.
                flag("flex-volume-plugin-dir", folder.state("plugins"))});
  return arguments;
}

Variables credential_variables(const Folder& folder, const Settings& settings) {
  if (settings.credentials == "web-identity") {
    return {{"AWS_WEB_IDENTITY_TOKEN_FILE", folder.state("identity-token")},
            {"AWS_ROLE_ARN", Role{Cluster{settings.cluster_name}.controller_role()}.arn()}};
  }
  if (settings.credentials == "pod-identity") {
    return {{"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", folder.state("identity-token")},
            {"AWS_CONTAINER_CREDENTIALS_FULL_URI",
             settings.url(Port::aws) + std::string(pod_identity_path)}};
  }
  return {{"AWS_ACCESS_KEY_ID", std::string(controller_keys.id)},
          {"AWS_SECRET_ACCESS_KEY", std::string(controller_keys.secret)}};
}

// With these, `tenon run`, `kubectl` and `aws` reach the sandbox and nothing else.
Variables client_variables(const Folder& folder, const Settings& settings,
                           const std::optional<Policy>& policy) {
  Variables variables{{"KUBECONFIG", folder.file("kubeconfig")},
                      {"CLUSTER_NAME", settings.cluster_name},
                      {"LEADER_ELECTION_NAMESPACE", "kube-system"},
                      {"BIND_ADDRESS", "127.0.0.1"},
                      {"METRICS_PORT", std::to_string(settings.port(Port::metrics))},
                      {"HEALTH_PROBE_PORT", std::to_string(settings.port(Port::probes))},
                      {"AWS_REGION", std::string(region)},
                      {"AWS_DEFAULT_REGION", std::string(region)},
                      {"AWS_ENDPOINT_URL", settings.url(Port::aws)},
                      {"AWS_EC2_METADATA_DISABLED", "true"},
                      {"AWS_CONFIG_FILE", folder.state("aws-config")},
                      {"AWS_SHARED_CREDENTIALS_FILE", "/dev/null"}};
  variables.merge(credential_variables(folder, settings));

  const Cluster cluster = settings.cluster();
  if (cluster.flavor == Flavor::hosted) {
    variables["HOSTED_CONTROL_PLANE_NAMESPACE"] = cluster.control_plane_namespace();
    variables["MANAGEMENT_KUBECONFIG"] = folder.file("management-kubeconfig");
  }
  if (cluster.flavor != Flavor::eks) return variables;

  variables["EKS_CONTROL_PLANE"] = "true";
  variables["AWS_DEFAULT_INSTANCE_PROFILE"] = "KarpenterNodeInstanceProfile";
  // Whoever writes a narrower policy also installs the controller to match it.
  const auto allows = [&](std::string_view action, std::string_view resource) {
    const std::string arn = fmt::format("arn:aws:{}:{}:{}:{}{}", action.substr(0, 3), region,
                                        account_id, resource, settings.cluster_name);
    return !policy || policy->allows(action, arn, {{"aws:RequestedRegion", std::string(region)}});
  };
  if (allows("sqs:ReceiveMessage", "")) variables["INTERRUPTION_QUEUE"] = settings.cluster_name;
  if (!allows("eks:DescribeCluster", "cluster/")) {
    variables["CLUSTER_ENDPOINT"] = settings.url(Port::apiserver);
  }
  return variables;
}

// A shell may already hold variables that lead to a real account. Those are blanked.
std::string env_file(Variables variables) {
  for (const char* name :
       {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "INTERRUPTION_QUEUE",
        "HOSTED_CONTROL_PLANE_NAMESPACE", "MANAGEMENT_KUBECONFIG"}) {
    variables.try_emplace(name);
  }
  variables["AWS_PROFILE"] = "default";
  for (const char* name : {"no_proxy", "NO_PROXY"}) variables[name] = hosts_without_proxy();
  std::string text;
  for (const auto& [name, value] : variables) {
    text += fmt::format("export {}={}\n", name, shell_word(value));
  }
  return text;
}

Result<> write_files(const Folder& folder, const Settings& settings, const Variables& variables) {
  const Result<Certificates> keys = make_certificates();
  if (!keys) return std::unexpected(keys.error());
  const std::string token = make_token();
  const std::string control_plane_token = make_token();
  const std::pair<std::string, std::string> files[] = {
      {folder.state("ca.crt"), keys->ca},
      {folder.state("ca.key"), keys->ca_key},
      {folder.state("server.crt"), keys->server},
      {folder.state("server.key"), keys->server_key},
      {folder.state("service-account.key"), keys->service_account_key},
      {folder.state("tokens.csv"),
       fmt::format("{},admin,admin,system:masters\n{},system:admin,system:admin,system:masters\n",
                   token, control_plane_token)},
      // Indented with tabs, as HyperShift writes it.
      {folder.state("aws-credentials"),
       fmt::format("[default]\n\trole_arn = {}\n\tweb_identity_token_file = {}\n"
                   "\tsts_regional_endpoints = regional\n",
                   Role{settings.cluster().controller_role()}.arn(),
                   folder.state("identity-token"))},
      {folder.state("identity-token"), std::string(identity_token)},
      {folder.state("aws-config"),
       fmt::format("[default]\nregion = {0}\n\n[profile admin]\nregion = {0}\n"
                   "aws_access_key_id = {1}\naws_secret_access_key = {2}\n",
                   region, admin_keys.id, admin_keys.secret)},
      {folder.file("env"), env_file(variables)},
  };
  for (const auto& [path, text] : files) {
    if (Result<> written = write_file(path, text); !written) return written;
  }
  const std::string guest = settings.url(Port::apiserver);
  const Result<> written = write_kubeconfig(folder, guest, folder.file("kubeconfig"), token);
  const Cluster cluster = settings.cluster();
  if (!written || cluster.flavor != Flavor::hosted) return written;
  return write_kubeconfig(folder, guest, folder.state("controller.kubeconfig"), control_plane_token)
      .and_then([&] {
        return write_kubeconfig(folder, settings.url(Port::management),
                                folder.file("management-kubeconfig"), token,
                                cluster.control_plane_namespace());
      });
}

// As HyperShift starts a controller beside a control plane.
void use_hosted_variables(const Folder& folder, const Settings& settings, Variables& variables) {
  variables["DISABLE_LEADER_ELECTION"] = "true";
  variables["FEATURE_GATES"] = "Drift=true";
  if (settings.credentials != "keys") return;
  variables.erase("AWS_ACCESS_KEY_ID");
  variables.erase("AWS_SECRET_ACCESS_KEY");
  variables["AWS_SHARED_CREDENTIALS_FILE"] = folder.state("aws-credentials");
}

}  // namespace

std::string shell_word(std::string_view text) {
  const auto plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-./:,").contains(static_cast<char>(c));
  };
  if (!text.empty() && std::ranges::all_of(text, plain)) return std::string(text);
  return fmt::format("'{}'", fmt::join(split(text, '\''), "'\\''"));
}

std::string hosts_without_proxy() {
  std::string hosts =
      environment("no_proxy").or_else([] { return environment("NO_PROXY"); }).value_or("");
  if (std::ranges::contains(split(hosts, ','), "127.0.0.1")) return hosts;
  return hosts.empty() ? "127.0.0.1" : hosts + ",127.0.0.1";
}

Result<> write_kubeconfig(const Folder& folder, std::string_view server, const std::string& path,
                          std::string_view token, std::string_view ns) {
  const Result<std::string> ca = read_file(folder.state("ca.crt"));
  if (!ca) return std::unexpected(ca.error());
  const auto only = [](std::string_view key, json::Object value) {
    return json::Array{json::Object{{"name", "sandbox"}, {key, std::move(value)}}};
  };
  const json::Object config{
      {"apiVersion", "v1"},
      {"kind", "Config"},
      {"current-context", "sandbox"},
      {"clusters",
       only("cluster", {{"server", server}, {"certificate-authority-data", base64_encode(*ca)}})},
      {"users", only("user", {{"token", token}})},
      {"contexts",
       only("context", {{"cluster", "sandbox"}, {"user", "sandbox"}, {"namespace", ns}})}};
  return write_file(path, json::text(config) + "\n");
}

Result<> lay_out(const Folder& folder, const Settings& settings,
                 const std::optional<Policy>& policy, const Variables& extra) {
  const Variables variables = client_variables(folder, settings, policy);
  Result<> done =
      save(folder, settings).and_then([&] { return write_files(folder, settings, variables); });

  const auto add = [&](std::string_view component, const Result<Path>& program, Arguments argv,
                       Variables environment = {}) {
    if (!done) return;
    done = program.and_then([&](const Path& path) {
      argv.insert(argv.begin(), path);
      environment.emplace("HOME", folder.state());
      std::error_code ignored;
      std::filesystem::remove(folder.file(fmt::format("{}.log", component)), ignored);
      return define(folder, component, {argv, environment});
    });
  };
  add("etcd", find_program("etcd"), etcd_arguments(folder, settings));
  add("apiserver", find_program("kube-apiserver"),
      apiserver_arguments(folder, settings, Port::apiserver));
  const bool hosted = settings.cluster().flavor == Flavor::hosted;
  if (hosted) {
    add("management", find_program("kube-apiserver"),
        apiserver_arguments(folder, settings, Port::management));
  }
  add("controller-manager", find_program("kube-controller-manager"),
      controller_manager_arguments(folder));
  add("scheduler", find_program("kube-scheduler"), scheduler_arguments(folder));
  add("simulator", own_program(), {"simulate", "--dir", folder.root()});

  Variables own = variables;
  own["KUBECONFIG"] = folder.state("controller.kubeconfig");
  if (hosted) use_hosted_variables(folder, settings, own);
  api::overlay(own, extra);
  // It need not exist until it is started.
  add("controller", find_program("tenon").value_or(own_program().replace_filename("tenon")),
      {"run"}, own);
  return done;
}

}  // namespace tenon::sandbox
