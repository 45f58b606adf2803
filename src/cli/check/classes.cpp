#include <algorithm>

#include "aws/ignition.hpp"
#include "aws/user_data.hpp"
#include "base/text.hpp"
#include "cli/check/checks.hpp"
#include "cli/check/spelling.hpp"
#include "openshift/classes/node_class.hpp"

namespace tenon::cli {
namespace {

void check_user_data(const Spot& spot, const aws::NodeClass& node_class, Findings& findings) {
  if (placeholder_in(spot.text()) == trim(spot.text()))
    return;  // It is empty, or yet to be filled in.
  const aws::Bootstrap anywhere{{"cluster", "https://cluster.invalid", "Y2E=", "10.100.0.0/16"}};
  const Result<std::string> rendered = render_user_data(node_class, anywhere);
  if (!rendered) {
    std::string_view message = rendered.error().message;
    if (message.starts_with("spec.userData")) message.remove_prefix(message.find(' ') + 1);
    findings.add(Severity::error, spot, advice_in(message, "correct it"));
  } else if (rendered->size() > aws::user_data_limit) {
    findings.add(
        Severity::error, spot,
        {fmt::format("comes to {} bytes, and EC2 takes {}", rendered->size(), aws::user_data_limit),
         "put the long parts into the image, or fetch them at boot"});
  } else if (const auto pointer = aws::read_ignition(spot.text()); pointer && pointer->has_token) {
    findings.add(
        Severity::warning, spot,
        {"holds a copy of an Ignition token, which dies within hours, and then no node joins",
         "use an OpenshiftEC2NodeClass, which keeps it fresh"});
  }
}

void check_selectors(const Spot& spec, Findings& findings) {
  for (const char* const list : {"subnetSelectorTerms", "securityGroupSelectorTerms"}) {
    for (const Spot& term : spec[list].items()) {
      if (!term["tags"] || !term["tags"].members().empty()) continue;
      findings.add(Severity::warning, term["tags"],
                   {"is empty, and so matches all in the region", "name a tag"});
    }
  }
  for (const Spot& term : spec["subnetSelectorTerms"].items()) {
    const std::vector<Spot> tags = term["tags"].members();
    if (tags.size() != 1 || !(tags[0].key().starts_with("kubernetes.io/cluster/") ||
                              tags[0].key().ends_with("cluster-name")))
      continue;
    findings.add(
        Severity::warning, term["tags"],
        {fmt::format("{} is most often on the public subnets too, where nodes get public addresses",
                     tags[0].key()),
         "add kubernetes.io/role/internal-elb, or select by karpenter.sh/discovery"});
  }
}

void report_problems(const Manifest& manifest, const aws::ClassSpec& spec, Findings& findings) {
  for (const Error& problem : aws::class_problems(spec)) {
    findings.add_message(Severity::error, manifest, problem.message);
  }
  check_selectors(Spot(manifest)["spec"], findings);
}

}  // namespace

void add_class(const Manifest& manifest, Setting& setting, Findings& findings) {
  // Pools may name it even if it cannot be read.
  aws::NodeClass& node_class =
      setting.classes.emplace_back(&manifest, aws::NodeClass{.meta{.name = manifest.name}}).object;
  node_class = aws::read_node_class(manifest.object);
  const Spot spec = Spot(manifest)["spec"];
  report_problems(manifest, node_class.spec, findings);
  check_user_data(spec["userData"], node_class, findings);

  for (const Spot& disk : spec["blockDeviceMappings"].items()) {
    if (!disk["ebs"] || disk["ebs"]["volumeType"]) continue;
    findings.add(Severity::warning, disk["ebs"],
                 {"has no volumeType, and a list of disks inherits nothing of the default one, so "
                  "EC2 chooses",
                  "add volumeType: gp3"});
  }
  if (node_class.spec.alias().starts_with("al2@")) {
    findings.add(Severity::note, spec["amiSelectorTerms"],
                 {"AL2 has no images from Kubernetes 1.33", "move to al2023@latest before then"});
  }
  const auto pointer = aws::read_ignition(spec["userData"].text());
  if (!pointer) return;
  setting.openshift = true;
  if (node_class.spec.instance_profile.ends_with("-worker") && !pointer->has_token) {
    findings.add(
        Severity::note, spec["instanceProfile"],
        {"only hosted clusters have the profile <infra>-worker and the group <infra>-default-sg",
         "on a standalone cluster, use the class `default`, which follows the MachineSets"});
  }
}

void check_openshift_class(const Manifest& manifest, Findings& findings) {
  const openshift::NodeClass node_class = openshift::read_node_class(manifest.object);
  for (const api::Warning& warning : node_class.warnings) {
    findings.add_message(Severity::warning, manifest, warning.message);
  }
  if (manifest.name == openshift::default_class && !manifest.object["status"]) {
    findings.add(Severity::warning, Spot(manifest)["metadata"]["name"],
                 {"the controller keeps the class default, and undoes changes to it",
                  "give this one another name"});
  }
  // The rest is judged as the EC2NodeClass that it becomes, whose paths are the same.
  const json::Object generated{{"metadata", json::Object{{"name", manifest.name}}},
                               {"spec", node_class.fields}};
  if (const auto read = read_json(json::text(generated), aws::read_node_class)) {
    report_problems(manifest, read->spec, findings);
  }
}

}  // namespace tenon::cli
