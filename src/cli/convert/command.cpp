#include <algorithm>
#include <cstdio>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/connection.hpp"
#include "cli/convert/upgrade.hpp"
#include "cli/convert/yaml_text.hpp"
#include "cli/terminal.hpp"

namespace tenon::cli {
namespace {

// `1.34`, `v1.34.2` or `1.34.2-eks-5a8c`.
Result<std::int64_t> minor_of_version(std::string_view version) {
  const auto parts = split(version.substr(version.starts_with('v') ? 1 : 0), '.');
  const auto minor = parts.size() >= 2 && parts[0] == "1" ? parse_integer(parts[1]) : std::nullopt;
  if (minor > 0) return *minor;
  return fail(ErrorKind::invalid, "--kubernetes-version is {:?}; give one such as 1.34", version);
}

// Each item of a typed list needs its own kind once it stands alone.
json::Object standalone_object(const Manifest& manifest) {
  json::Object object;
  if (!manifest.api_version.empty()) object["apiVersion"] = manifest.api_version;
  object["kind"] = manifest.kind;
  for (const auto& [key, value] : manifest.object.members()) {
    if (key != "status" || !manifest.group().starts_with("karpenter.")) {
      object.emplace(key, value.value());
    }
  }
  return object;
}

std::string converted_text(const Upgraded& upgraded, bool as_json) {
  json::Array items;
  for (const Manifest& manifest : upgraded.objects) items.push_back(standalone_object(manifest));
  if (as_json) {
    const json::Object list{{"apiVersion", "v1"}, {"kind", "List"}, {"items", std::move(items)}};
    return std::string(trim(json::pretty(list))) + '\n';
  }
  std::string text;
  for (const json::Value& item : items) text += (text.empty() ? "" : "---\n") + yaml_text(item);
  return text;
}

void print_findings(const Manifests& manifests, const Upgraded& upgraded) {
  using Level = Upgraded::Finding::Level;
  constexpr std::array labels{"changed", "warning", "error"};
  // With an error nothing is printed, so there are no changes to speak of.
  const Level least = upgraded.first_error() != nullptr ? Level::error : Level::change;
  for (const Upgraded::Finding& finding : upgraded.findings) {
    if (finding.level < least) continue;
    fmt::print(stderr, "{}: {}\n", labels[std::to_underlying(finding.level)],
               printable(finding.message));
  }
  for (const std::string& place : manifests.foreign()) {
    fmt::print(stderr, "warning: {}: left out, as it is no Kubernetes object\n", printable(place));
  }
  if (least != Level::error && upgraded.rewritten == 0) {
    fmt::print(stderr, "tenon convert: there is no v1alpha5 or v1beta1 object to convert\n");
  }
}

}  // namespace

int convert_command(Arguments arguments) {
  std::vector<std::string> paths;
  std::string output = "yaml";
  std::string version;
  UpgradeOptions options;
  Flags flags("tenon convert",
              "Prints manifests with their v1alpha5 and v1beta1 objects rewritten as v1, and says "
              "on standard error what changed. It needs no cluster, and changes no file.");
  flags.add("-f,--filename", paths, "A YAML or JSON file, a folder, or - for standard input");
  flags.add_choice("-o,--output", output, {"yaml", "json"}, "json prints one List");
  flags.add("--cluster-name", options.settings.cluster_name,
            "For the tag karpenter.sh/managed-by, which some old IAM policies need");
  flags.add("--kubernetes-version", version, "The cluster's; from 1.33, AL2 has no images");
  legacy::add_flags(flags, options.settings);
  if (const auto status = flags.parse(arguments)) return *status;

  if (const auto tags = options.settings.parsed_tags(); !tags) {
    return complain("convert", tags.error());
  }
  if (!version.empty()) {
    const auto minor = minor_of_version(version);
    if (!minor) return complain("convert", minor.error());
    options.kubernetes_minor = *minor;
  }
  Manifests manifests;
  if (const Result<> loaded = manifests.load_all(paths); !loaded) {
    return complain("convert", loaded.error());
  }

  const Upgraded upgraded = upgrade(manifests, options);
  print_findings(manifests, upgraded);
  if (upgraded.first_error() != nullptr) return 1;
  if (std::fputs(converted_text(upgraded, output == "json").c_str(), stdout) < 0 ||
      std::fflush(stdout) != 0) {
    std::perror("tenon convert: cannot write the manifests");
    return 1;
  }
  return 0;
}

}  // namespace tenon::cli
