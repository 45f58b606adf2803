#include "cli/doctor/installation.hpp"

#include <algorithm>
#include <cctype>
#include <vector>

#include "base/file.hpp"
#include "base/text.hpp"

namespace tenon::cli {
namespace {

struct Candidate {
  Installation installation;
  std::vector<std::string> config_maps;  // Of `envFrom`.
};

// `--cluster-name=demo` and `--cluster-name demo` set CLUSTER_NAME.
void read_flags(const std::vector<std::string>& words, api::Labels& settings) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t start = words[i].find_first_not_of('-');
    if (start == 0 || start == std::string::npos) continue;
    const std::size_t equals = words[i].find('=');
    std::string name = words[i].substr(start, equals - start);
    for (char& c : name) c = c == '-' ? '_' : static_cast<char>(std::toupper(c));
    const bool followed = i + 1 < words.size() && !words[i + 1].starts_with('-');
    api::put(settings, name,
             equals != std::string::npos ? words[i].substr(equals + 1)
             : followed                  ? words[i + 1]
                                         : "true");
  }
}

std::optional<Candidate> read_candidate(Field deployment) {
  const Field pod = deployment["spec"]["template"];
  const std::vector<Field> containers = pod["spec"]["containers"].items();
  if (containers.empty()) return std::nullopt;
  Candidate found;
  Installation& installed = found.installation;
  for (const Field& variable : containers.front()["env"].items()) {
    if (variable["value"])
      api::put(installed.settings, variable["name"].view(), variable["value"].view());
  }
  const std::string_view app = pod["metadata"]["labels"]["app.kubernetes.io/name"].view();
  if (app != "karpenter" && app != "tenon" && !installed.settings.contains("KARPENTER_SERVICE")) {
    return std::nullopt;
  }
  read_flags(containers.front()["args"].strings(), installed.settings);
  for (const Field& source : containers.front()["envFrom"].items()) {
    if (const Field map = source["configMapRef"]) found.config_maps.push_back(map["name"].string());
  }

  const api::ObjectKey key = api::read_metadata(deployment).key();
  installed.service_account = {key.ns, pod["spec"]["serviceAccountName"].string("default")};
  installed.deployment = {
      .key = key,
      .selector = api::read_labels(deployment["spec"]["selector"]["matchLabels"]),
      .wanted = deployment["spec"]["replicas"].integer(1),
      .ready = deployment["status"]["readyReplicas"].integer()};
  for (const Field& condition : deployment["status"]["conditions"].items()) {
    if (condition["type"].view() == "ReplicaFailure") {
      installed.deployment->failure = condition["message"].string();
    }
  }
  return found;
}

// For what only adds detail: an object that is missing or forbidden is passed over.
Task<> read_if_possible(Connection& connection, api::Kind kind, api::ObjectKey key,
                        std::function<void(Field)> visit) {
  const Result<std::string> text = co_await connection.client().get(kind, std::move(key));
  if (text) std::ignore = read_json(*text, visit);
}

Task<> complete_candidate(Connection& connection, Candidate& found) {
  Installation& installed = found.installation;
  const std::string ns = installed.service_account.ns;
  const auto add_data = [&](Field map) {
    for (const auto& [name, value] : api::read_labels(map["data"])) {
      installed.settings.try_emplace(name, value);
    }
  };
  // Of two ConfigMaps, the later one wins.
  std::ranges::reverse(found.config_maps);
  for (const std::string& name : found.config_maps) {
    const api::ObjectKey key{ns, name};
    co_await read_if_possible(connection, {"v1", "ConfigMap", "configmaps"}, key, add_data);
  }
  installed.role_arn = installed.setting("AWS_ROLE_ARN");
  const auto add_role = [&](Field account) {
    installed.role_arn =
        account["metadata"]["annotations"]["eks.amazonaws.com/role-arn"].string(installed.role_arn);
  };
  if (!installed.service_account.name.empty()) {
    co_await read_if_possible(connection, {"v1", "ServiceAccount", "serviceaccounts"},
                              installed.service_account, add_role);
  }

  installed.region = installed.setting("AWS_REGION");
  const auto add_platform = [&](Field infrastructure) {
    const Field status = infrastructure["status"];
    installed.openshift = true;
    installed.settings.try_emplace("CLUSTER_NAME", status["infrastructureName"].string());
    if (installed.region.empty())
      installed.region = status["platformStatus"]["aws"]["region"].view();
  };
  const api::ObjectKey only{"", "cluster"};
  co_await read_if_possible(connection,
                            {"config.openshift.io/v1", "Infrastructure", "infrastructures"}, only,
                            add_platform);
}

Candidate from_own_environment() {
  Candidate own;
  for (const char* const name :
       {"AWS_REGION", "AWS_ROLE_ARN", "CLUSTER_ENDPOINT", "CLUSTER_NAME", "DISABLE_LEADER_ELECTION",
        "DRY_RUN", "ENABLE_ZONAL_SHIFT", "INTERRUPTION_QUEUE", "ISOLATED_VPC",
        "LEADER_ELECTION_NAME", "LEADER_ELECTION_NAMESPACE"}) {
    if (const auto value = environment(name)) api::put(own.installation.settings, name, *value);
  }
  return own;
}

}  // namespace

std::string_view Installation::setting(std::string_view name) const {
  return api::value_of(settings, name);
}

bool Installation::is_on(std::string_view name) const {
  return parse_boolean(setting(name)).value_or(false);
}

api::ObjectKey Installation::lease() const {
  const auto either = [this](std::string_view name, std::string_view usual) {
    return std::string(setting(name).empty() ? usual : setting(name));
  };
  return {either("LEADER_ELECTION_NAMESPACE", service_account.ns),
          either("LEADER_ELECTION_NAME", "karpenter-leader-election")};
}

Task<Result<Installation>> find_installation(Connection& connection, std::string ns) {
  std::vector<Candidate> candidates;
  const auto visit = [&](Field deployment) {
    if (auto found = read_candidate(deployment)) candidates.push_back(std::move(*found));
  };
  const std::string selector = ns.empty() ? "" : "metadata.namespace=" + ns;
  const Result<> listed =
      co_await connection.list({"apps/v1", "Deployment", "deployments"}, visit, selector);
  if (!listed) co_return std::unexpected(listed.error());
  if (candidates.empty() && !ns.empty()) {
    co_return fail(ErrorKind::not_found,
                   "no controller is in namespace {}; leave out -n to search all", ns);
  }
  if (candidates.empty()) candidates.push_back(from_own_environment());
  Candidate& chosen = *std::ranges::min_element(candidates, {}, [](const Candidate& each) {
    const Installation& installed = each.installation;
    return std::pair(installed.deployment && installed.deployment->wanted == 0,
                     installed.is_on("DRY_RUN"));
  });
  co_await complete_candidate(connection, chosen);
  co_return std::move(chosen.installation);
}

}  // namespace tenon::cli
