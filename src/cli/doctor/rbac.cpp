// Roles are read and judged here, since to ask the API server about another account is a write.
#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>

#include <fmt/ranges.h>

#include "base/yaml.hpp"
#include "cli/doctor/exam.hpp"

namespace tenon::embedded {
std::string_view controller_roles();
}  // namespace tenon::embedded

namespace tenon::cli {
namespace {

constexpr std::string_view rbac_version = "rbac.authorization.k8s.io/v1";

// Only a feature is lost without these.
constexpr auto optional_resources = std::to_array<std::string_view>(
    {"awsnodetemplates", "capacitybuffers", "deployments", "events", "nodeoverlays", "pods/status",
     "podtemplates", "provisioners", "replicasets", "replicationcontrollers", "servicecidrs",
     "services", "statefulsets"});

struct Right {
  std::string ns;  // Empty for the whole cluster.
  std::string group, resource, name, verb;
};

struct PolicyRule {
  std::vector<std::string> groups, resources, names, verbs;

  [[nodiscard]] bool grants(const Right& right) const {
    const auto has = [](const std::vector<std::string>& list, std::string_view item) {
      return std::ranges::contains(list, item) || std::ranges::contains(list, "*");
    };
    const std::size_t slash = right.resource.find('/');
    const bool by_subresource =
        slash != std::string::npos &&
        std::ranges::contains(resources, '*' + right.resource.substr(slash));
    return has(groups, right.group) && has(verbs, right.verb) &&
           (has(resources, right.resource) || by_subresource) &&
           (names.empty() || std::ranges::contains(names, right.name));
  }
};

std::vector<PolicyRule> read_policy_rules(Field role) {
  return role["rules"].each([](Field rule) {
    return PolicyRule{rule["apiGroups"].strings(), rule["resources"].strings(),
                      rule["resourceNames"].strings(), rule["verbs"].strings()};
  });
}

struct RoleBinding {
  struct Subject {
    std::string kind;
    api::ObjectKey key;
  };
  api::ObjectKey key;
  api::ObjectKey role;
  std::vector<Subject> subjects;

  [[nodiscard]] bool binds(const api::ObjectKey& account) const {
    const std::array<std::string, 3> groups{"system:authenticated", "system:serviceaccounts",
                                            "system:serviceaccounts:" + account.ns};
    const std::string user = fmt::format("system:serviceaccount:{}:{}", account.ns, account.name);
    return std::ranges::any_of(subjects, [&](const Subject& each) {
      return each.kind == "Group"  ? std::ranges::contains(groups, each.key.name)
             : each.kind == "User" ? each.key.name == user
                                   : each.key == account;
    });
  }
};

RoleBinding read_role_binding(Field object) {
  const api::ObjectKey key = api::read_metadata(object).key();
  const Field role = object["roleRef"];
  return {key,
          {role["kind"].view() == "Role" ? key.ns : "", role["name"].string()},
          object["subjects"].each([&](Field each) {
            return RoleBinding::Subject{each["kind"].string(),
                                        {each["namespace"].string(key.ns), each["name"].string()}};
          })};
}

void add_needed_rights(Field role, const Installation& installed, std::vector<Right>& rights) {
  const api::Metadata meta = api::read_metadata(role);
  if (meta.name.contains("openshift") && !installed.openshift) return;
  for (PolicyRule& rule : read_policy_rules(role)) {
    std::string ns = meta.ns;
    if (std::ranges::contains(rule.resources, "leases")) {
      if (installed.is_on("DRY_RUN") || installed.is_on("DISABLE_LEADER_ELECTION")) continue;
      ns = installed.lease().ns;
      if (!rule.names.empty()) rule.names = {installed.lease().name};
    }
    if (installed.is_on("DRY_RUN")) {
      std::erase_if(rule.verbs, [](const std::string& verb) {
        return verb != "get" && verb != "list" && verb != "watch";
      });
    }
    if (rule.names.empty()) rule.names.emplace_back();
    for (const auto& [group, resource, name, verb] :
         std::views::cartesian_product(rule.groups, rule.resources, rule.names, rule.verbs)) {
      rights.push_back({ns, group, resource, name, verb});
    }
  }
}

std::vector<Right> needed_rights(const Installation& installed) {
  std::vector<Right> rights;
  const std::vector<YamlDocument> documents = parse_yaml(embedded::controller_roles()).value();
  for (const YamlDocument& each : documents) {
    read_json(each.json, [&](Field role) { add_needed_rights(role, installed, rights); }).value();
  }
  return rights;
}

bool is_optional(const Right& right, const Installation& installed) {
  if (right.resource.ends_with("/finalizers")) return !installed.openshift;
  // Only Provisioners need these made for them.
  if (right.verb == "create" &&
      (right.resource == "nodepools" || right.resource == "ec2nodeclasses")) {
    return true;
  }
  return std::ranges::any_of(
      optional_resources, [&](std::string_view each) { return right.resource.starts_with(each); });
}

}  // namespace

Task<> examine_rbac(Exam& exam) {
  std::map<api::ObjectKey, std::vector<PolicyRule>> roles;
  std::vector<RoleBinding> bindings;
  const std::function<void(Field)> add_role = [&](Field role) {
    roles[api::read_metadata(role).key()] = read_policy_rules(role);
  };
  const std::function<void(Field)> add_binding = [&](Field binding) {
    bindings.push_back(read_role_binding(binding));
  };
  for (const std::string_view plural :
       {"clusterroles", "roles", "clusterrolebindings", "rolebindings"}) {
    const api::Kind kind{rbac_version, "", plural};
    const std::function<void(Field)>& visit = plural.ends_with("bindings") ? add_binding : add_role;
    if (const Result<> listed = co_await exam.connection.list(kind, visit); !listed) {
      exam.skip("rbac", listed.error());
      co_return;
    }
  }

  // A controller that runs elsewhere has the account that our roles are bound to.
  Installation installed = exam.installation;
  for (const RoleBinding& binding : bindings) {
    const bool ours = binding.key.name == "tenon-core" || binding.key.name == "karpenter-core";
    if (!ours || !installed.service_account.name.empty() || binding.subjects.empty()) continue;
    installed.service_account = binding.subjects.front().key;
  }
  const api::ObjectKey& account = installed.service_account;
  if (account.name.empty()) {
    exam.report("rbac", Health::skipped, {"the controller's service account is not known", ""});
    co_return;
  }
  std::erase_if(bindings, [&](const RoleBinding& each) { return !each.binds(account); });

  std::map<Health, std::map<std::string, std::set<std::string>>> verbs_lacking;
  for (const Right& right : needed_rights(installed)) {
    const bool granted = std::ranges::any_of(bindings, [&](const RoleBinding& binding) {
      return (binding.key.ns.empty() || binding.key.ns == right.ns) &&
             std::ranges::any_of(roles[binding.role],
                                 [&](const PolicyRule& rule) { return rule.grants(right); });
    });
    if (granted) continue;
    const std::string what = right.resource + (right.ns.empty() ? "" : " in " + right.ns);
    verbs_lacking[is_optional(right, installed) ? Health::warning : Health::failure][what].insert(
        right.verb);
  }
  for (const auto& [health, by_resource] : verbs_lacking) {
    std::vector<std::string> phrases;
    for (const auto& [what, verbs] : by_resource) {
      phrases.push_back(fmt::format("{} {}", fmt::join(verbs, "/"), what));
    }
    exam.report(
        "rbac", health,
        {fmt::format("service account {} may not {}{}", account.text(), fmt::join(phrases, ", "),
                     health == Health::warning ? ", which optional features use" : ""),
         "upgrade the chart, or grant the roles in deploy/rbac.yaml"});
  }
  exam.conclude("rbac", fmt::format("service account {} has every right it needs", account.text()));
}

}  // namespace tenon::cli
