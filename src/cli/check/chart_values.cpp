// Helm values. The chart passes over those that it does not know, so a slip has no other sign.
#include <algorithm>
#include <array>

#include "base/yaml.hpp"
#include "cli/check/checks.hpp"
#include "cli/check/spelling.hpp"

namespace tenon::embedded {
std::string_view chart_values();
}  // namespace tenon::embedded

namespace tenon::cli {
namespace {

// Variables that the chart sets, each with its value.
constexpr auto chart_variables = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"CLUSTER_ENDPOINT", "settings.clusterEndpoint"},
    {"CLUSTER_NAME", "settings.clusterName"},
    {"FEATURE_GATES", "settings.featureGates"},
    {"INTERRUPTION_QUEUE", "settings.interruptionQueue"},
    {"LOG_LEVEL", "logLevel"},
});

void check_value_names(const Spot& map, Field defaults, Findings& findings) {
  std::vector<std::string_view> known;
  for (const auto& [name, value] : defaults.members()) known.push_back(name);
  for (const Spot& member : map.members()) {
    const auto meant = likely_meant(member.key(), known);
    if (!meant || std::ranges::contains(known, member.key())) continue;
    findings.add(
        Severity::warning, member,
        {"the chart has no such value, and ignores it", fmt::format("did you mean {}?", *meant)});
  }
}

void check_endpoint(const Spot& endpoint, Findings& findings) {
  if (!endpoint.text().contains("kubernetes.default")) return;
  findings.add(Severity::warning, endpoint,
               {"a booting node cannot reach the API server by this name, which only pods know",
                "give the outside address, or with amiFamily Custom leave it out"});
}

void check_old_values(const Spot& root, Findings& findings) {
  const bool oldest = static_cast<bool>(root["clusterName"]);
  if (oldest) {
    findings.add(Severity::note, root["clusterName"],
                 {"this is the spelling of chart 0.13, which works, and gives one replica",
                  "today's is settings.clusterName"});
  }
  if (const Spot profile = root["aws"]["defaultInstanceProfile"]) {
    findings.add(
        oldest ? Severity::note : Severity::warning, profile,
        {"only Provisioners use this, as an EC2NodeClass has its own role or instanceProfile",
         "without Provisioners, remove it"});
  }
  for (const Spot& role :
       {root["settings"]["assumeRoleARN"], root["settings"]["aws"]["assumeRoleARN"]}) {
    if (role.text().empty()) continue;
    findings.add(Severity::error, role,
                 {"the chart refuses this", "give that role to the service account"});
  }
}

}  // namespace

bool add_chart_values(const Manifest& document, Setting& setting, Findings& findings) {
  const Spot root(document);
  const Spot settings = root["settings"];
  const bool ours = settings["clusterName"] || settings["aws"]["clusterName"] ||
                    settings["interruptionQueue"] ||
                    (root["clusterName"] && root["clusterEndpoint"]);
  if (!ours) return false;

  static Document defaults_document;
  static const Field defaults =
      defaults_document.parse(parse_yaml(embedded::chart_values()).value().at(0).json).value();
  check_value_names(root, defaults, findings);
  check_value_names(root["controller"], defaults["controller"], findings);
  check_value_names(settings, defaults["settings"], findings);
  check_value_names(settings["featureGates"], defaults["settings"]["featureGates"], findings);
  check_old_values(root, findings);
  check_endpoint(root["clusterEndpoint"], findings);
  check_endpoint(settings["clusterEndpoint"], findings);

  bool has_queue = !settings["interruptionQueue"].text().empty() ||
                   !settings["aws"]["interruptionQueueName"].text().empty();
  for (const Spot& variable : root["controller"]["env"].items()) {
    const std::string_view name = variable["name"].text();
    has_queue = has_queue || name == "INTERRUPTION_QUEUE";
    const auto* const own =
        std::ranges::find(chart_variables, name, [](const auto& each) { return each.first; });
    if (own == chart_variables.end()) continue;
    findings.add(Severity::note, variable,
                 {fmt::format("this replaces the chart's own {}", name),
                  fmt::format("set {} instead", own->second)});
  }
  setting.has_queue = setting.has_queue.value_or(false) || has_queue;

  for (const char* const id : {"fsGroup", "runAsUser"}) {
    if (!root["podSecurityContext"][id]) continue;
    findings.add(
        Severity::note, root["podSecurityContext"][id],
        {"OpenShift assigns this id, so there the chart leaves it out", "on OpenShift, remove it"});
  }
  if (root["dnsPolicy"].text() == "ClusterFirst") {
    findings.add(
        Severity::warning, root["dnsPolicy"],
        {"while the cluster's DNS waits for a node, the controller cannot reach AWS to launch one",
         "write Default"});
  }
  // The chart itself renders templates in its settings.
  for (const Spot& each : settings.members()) {
    if (!each.text().contains("{{") || each.text().contains("{{{"))
      check_placeholders(each, findings);
  }
  for (const Spot& each : root["serviceAccount"]["annotations"].members())
    check_placeholders(each, findings);
  return true;
}

}  // namespace tenon::cli
