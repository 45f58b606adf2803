#include "kube/config.hpp"

#include <list>

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"
#include "kube/in_cluster.hpp"

namespace tenon::kube {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view service_account = "/var/run/secrets/kubernetes.io/serviceaccount";

// One named cluster, user or context, and the file that relative paths in it start from.
struct Entry {
  Field field;
  fs::path file;

  [[nodiscard]] fs::path path_in(std::string_view key) const {
    return file.parent_path() / field[key].view();
  }

  // `<key>-data` holds the text in base64, and wins over the file that `<key>` names.
  [[nodiscard]] std::string pem(std::string_view key, std::string_view data_key) const {
    if (const Field data = field[data_key]; !data.view().empty()) {
      auto text = base64_decode(data.view());
      if (!text) data.reject("this is not base64");
      return std::move(*text);
    }
    if (field[key].view().empty()) return {};
    auto text = read_file(path_in(key));
    if (!text) field[key].reject(text.error().message);
    return std::move(*text);
  }
};

void read_cluster(const Entry& cluster, Config& config) {
  config.server = cluster.field["server"].required().string();
  if (!config.server.contains("://")) config.server.insert(0, "https://");
  while (config.server.ends_with('/')) config.server.pop_back();
  config.transport.ca = cluster.pem("certificate-authority", "certificate-authority-data");
  config.transport.server_name = cluster.field["tls-server-name"].string();
  config.transport.proxy_url = cluster.field["proxy-url"].string();
  config.transport.skip_verification = cluster.field["insecure-skip-tls-verify"].boolean();
}

ExecPlugin read_exec_plugin(const Entry& exec) {
  ExecPlugin plugin{.api_version = exec.field["apiVersion"].required().string(),
                    .install_hint = exec.field["installHint"].string(),
                    .wants_cluster_info = exec.field["provideClusterInfo"].boolean()};
  const std::string program = exec.field["command"].required().string();
  plugin.command.argv = exec.field["args"].strings();
  plugin.command.argv.insert(plugin.command.argv.begin(),
                             program.contains('/') ? exec.path_in("command").string() : program);
  for (const Field& variable : exec.field["env"].items()) {
    plugin.command.environment.emplace_back(variable["name"].string(), variable["value"].string());
  }
  return plugin;
}

void read_user(const Entry& user, Config& config) {
  for (const char* key : {"auth-provider", "username"}) {
    if (user.field[key]) user.field[key].reject("use a token, a certificate or an exec plug-in");
  }
  // Going on without it would act with other rights than the user asked for.
  if (user.field["as"]) user.field["as"].reject("impersonation is not supported; remove it");
  config.transport.client_certificate = user.pem("client-certificate", "client-certificate-data");
  config.transport.client_key = user.pem("client-key", "client-key-data");
  config.token = user.field["token"].string();
  if (!user.field["tokenFile"].view().empty()) config.token_file = user.path_in("tokenFile");
  if (const Field exec = user.field["exec"]) config.exec = read_exec_plugin({exec, user.file});
}

class Kubeconfig {
 public:
  Result<> add(const fs::path& file, std::string_view text) {
    const auto documents = parse_yaml(text);
    if (!documents) return fail(file.string(), documents.error());
    if (documents->empty()) return {};
    const auto root = documents_.emplace_back().parse(documents->front().json);
    if (!root) return fail(file.string(), root.error());
    return within({*root, file}, [this](const Entry& top) {
      if (current_.empty()) current_ = top.field["current-context"].string();
      for (const auto& [list, kind] : {std::pair{"clusters", "cluster"}, std::pair{"users", "user"},
                                       std::pair{"contexts", "context"}}) {
        for (const Field& item : top.field[list].items()) {
          entries_.emplace(std::pair{kind, item["name"].scalar()}, Entry{item[kind], top.file});
        }
      }
    });
  }

  Result<Config> select(const std::string& wanted) const {
    if (wanted.empty() && current_.empty()) {
      return fail(ErrorKind::invalid,
                  "the kubeconfig has no current context; run `kubectl config use-context NAME`");
    }
    Config config;
    std::string cluster;
    std::string user;
    Result<> read = with("context", wanted.empty() ? current_ : wanted, [&](const Entry& context) {
      cluster = context.field["cluster"].required().scalar();
      user = context.field["user"].scalar();
      if (!context.field["namespace"].view().empty()) config.ns = context.field["namespace"].view();
    });
    if (read) read = with("cluster", cluster, [&](const Entry& it) { read_cluster(it, config); });
    if (read && !user.empty())
      read = with("user", user, [&](const Entry& it) { read_user(it, config); });
    if (!read) return std::unexpected(read.error());
    return config;
  }

 private:
  using Read = std::function<void(const Entry&)>;

  static Result<> within(const Entry& entry, const Read& read) {
    const Result<> done = try_read(entry.field, [&](Field) { read(entry); });
    if (!done) return fail(entry.file.string(), done.error());
    return {};
  }

  Result<> with(const std::string& kind, const std::string& name, const Read& read) const {
    const auto found = entries_.find({kind, name});
    if (found != entries_.end()) return within(found->second, read);
    return fail(ErrorKind::invalid,
                "the kubeconfig has no {0} named {1:?}; `kubectl config get-{0}s` lists them", kind,
                name);
  }

  std::list<Document> documents_;
  std::string current_;
  std::map<std::pair<std::string, std::string>, Entry> entries_;
};

}  // namespace

Result<Config> in_cluster_config() {
  const fs::path folder = service_account;
  const auto ca = read_file(folder / "ca.crt");
  if (!ca) {
    return fail(ErrorKind::invalid,
                "{}; set automountServiceAccountToken to true, or set KUBECONFIG",
                ca.error().message);
  }
  const std::string host = *environment("KUBERNETES_SERVICE_HOST");
  return Config{.server = fmt::format("https://{}:{}", host.contains(':') ? '[' + host + ']' : host,
                                      environment("KUBERNETES_SERVICE_PORT").value_or("443")),
                .transport = {.ca = *ca},
                .token_file = folder / "token",
                .ns = std::string(trim(read_file(folder / "namespace").value_or("default")))};
}

Result<Config> load_kubeconfig(const std::vector<fs::path>& files, const std::string& context) {
  Kubeconfig merged;
  Result<> any_found = fail(ErrorKind::not_found, "no file was named");
  for (const fs::path& file : files) {
    const auto text = read_file(file);
    if (failed_with(text, ErrorKind::not_found)) {
      if (!any_found) any_found = std::unexpected(text.error());
      continue;
    }
    if (!text) return std::unexpected(text.error());
    any_found = merged.add(file, *text);
    if (!any_found) return std::unexpected(any_found.error());
  }
  if (!any_found) {
    return fail(ErrorKind::not_found, "no kubeconfig: {}; set KUBECONFIG or pass --kubeconfig",
                any_found.error().message);
  }
  return merged.select(context);
}

bool in_cluster() { return environment("KUBERNETES_SERVICE_HOST").has_value(); }

Result<Config> find_config(const std::string& kubeconfig, const std::string& context) {
  const std::string list = kubeconfig.empty() ? environment("KUBECONFIG").value_or("") : kubeconfig;
  std::vector<fs::path> files;
  for (const std::string_view file : split(list, ':')) {
    if (!file.empty()) files.emplace_back(file);
  }
  if (files.empty() && in_cluster()) return in_cluster_config();
  if (files.empty()) files.push_back(fs::path(environment("HOME").value_or("/")) / ".kube/config");
  return load_kubeconfig(files, context);
}

}  // namespace tenon::kube
