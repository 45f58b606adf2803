// The controller's IAM policy. A role may have several, so none of this is an error.
#include <algorithm>
#include <array>
#include <set>

#include <fmt/ranges.h>
#include <fnmatch.h>

#include "base/text.hpp"
#include "cli/check/checks.hpp"
#include "cli/check/spelling.hpp"
#include "cli/iam/policy.hpp"

namespace tenon::cli {
namespace {

using ActionNames = std::set<std::string>;

// What is lost without an action of `launch` that Tenon can do without.
constexpr auto dispensable_actions = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"ec2:DescribeImages", "only aliases select images"},
    {"ec2:DescribeInstanceStatus", "failed status checks go unseen"},
    {"ec2:DescribeSpotPriceHistory", "Spot is taken to cost what On-Demand does"},
    {"eks:DescribeCluster", "on EKS the chart needs settings.clusterEndpoint"},
    {"iam:ListInstanceProfiles", "unused instance profiles are not collected"},
    {"pricing:GetProducts", "the built-in prices are used"},
});

ActionNames actions_for(const IamNeeds& needs) {
  ActionNames actions;
  const json::Object policy = least_policy(needs).value();
  for (const json::Value& statement : policy.at("Statement").as_array()) {
    for (const json::Value& action : statement.at("Action").as_array())
      actions.emplace(action.as_string());
  }
  return actions;
}

// IAM takes a single value wherever it takes a list.
std::vector<Spot> one_or_all(const Spot& spot) {
  return spot.value.type() == Field::Type::array ? spot.items() : std::vector{spot};
}

// A CredentialsRequest spells the same with small letters.
Spot either_spelling(const Spot& statement, std::string_view iam, std::string_view request) {
  return statement[iam] ? statement[iam] : statement[request];
}

bool covers(const Spot& pattern, std::string_view action) {
  return fnmatch(lower_case(pattern.text()).c_str(), lower_case(action).c_str(), 0) == 0;
}

void check_name_condition(const Spot& statement, const Setting& setting, Findings& findings) {
  const bool all_named =
      !setting.classes.empty() && std::ranges::all_of(setting.classes, [](const auto& each) {
        return api::value_of(each.object.spec.tags, "Name").contains("karpenter");
      });
  for (const Spot& test : either_spelling(statement, "Condition", "policyCondition").members()) {
    for (const Spot& key : test.members()) {
      if (!key.key().ends_with("ResourceTag/Name")) continue;
      findings.add(
          all_named ? Severity::note : Severity::warning, key,
          {"only instances with such a Name can be terminated, and others would run on",
           all_named
               ? "keep the classes' Name tag, or use the policy of `tenon iam`"
               : "set the chart's settings.nameInstancesByPool, or use the policy of `tenon iam`"});
    }
  }
}

void check_actions(const Spot& list, const std::vector<Spot>& granted, const Setting& setting,
                   Findings& findings) {
  IamNeeds needs{.cluster = "any", .features = {"eks", "prices"}};
  for (const auto& each : setting.classes) std::ignore = add_class_needs(each.object.spec, needs);
  if (setting.has_queue == true) needs.features.emplace("interruptions");
  needs.kms_keys.clear();  // A key's own policy may grant those.

  const ActionNames needed = actions_for(needs);
  std::vector<std::string_view> missing;
  for (const std::string& action : needed) {
    if (std::ranges::any_of(granted, [&](const Spot& each) { return covers(each, action); }))
      continue;
    const auto* const loss =
        std::ranges::find(dispensable_actions, action, [](const auto& each) { return each.first; });
    if (loss == dispensable_actions.end()) {
      missing.emplace_back(action);
    } else {
      findings.add(Severity::note, list,
                   {fmt::format("without {}, {}", action, loss->second), "allow it"});
    }
  }
  if (!missing.empty()) {
    findings.add(Severity::warning, list,
                 {fmt::format("the controller also needs {}", fmt::join(missing, ", ")),
                  "use the policy of `tenon iam`"});
  }
  for (const Spot& action : granted) {
    if (action.text().contains('*') || action.text() == "ssm:GetParameters") continue;
    for (const std::string& known : needed) {
      if (typing_distance(action.text(), known) != 1) continue;
      findings.add(Severity::warning, action,
                   {fmt::format("there is no action {}", action.text()),
                    fmt::format("did you mean {}?", known)});
    }
  }
}

}  // namespace

bool check_permissions(const Manifest& document, const Setting& setting, Findings& findings) {
  const Spot root(document);
  const bool request = document.kind == "CredentialsRequest";
  const Spot list = request ? root["spec"]["providerSpec"]["statementEntries"] : root["Statement"];
  if (!list) return false;
  std::vector<Spot> granted;
  std::vector<Spot> terminating;
  for (const Spot& statement : one_or_all(list)) {
    if (either_spelling(statement, "Effect", "effect").text() != "Allow") continue;
    for (const Spot& action : one_or_all(either_spelling(statement, "Action", "action"))) {
      granted.push_back(action);
      if (covers(action, "ec2:TerminateInstances")) terminating.push_back(statement);
    }
  }
  if (!std::ranges::contains(granted, "ec2:CreateFleet", &Spot::text)) return true;  // Another's.

  check_placeholders(list, findings);
  check_actions(list, granted, setting, findings);
  if (terminating.size() == 1) check_name_condition(terminating.front(), setting, findings);
  if (request) {
    findings.add(Severity::note, root["spec"]["secretRef"],
                 {"in the guest of a hosted cluster, nothing makes this secret",
                  "there, create it with the keys aws_access_key_id and aws_secret_access_key"});
  }
  return true;
}

}  // namespace tenon::cli
