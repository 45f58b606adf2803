#include <algorithm>
#include <cstdio>

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/connection.hpp"
#include "cli/convert/upgrade.hpp"
#include "cli/doctor/installation.hpp"
#include "cli/iam/policy.hpp"
#include "cli/manifests.hpp"
#include "cli/terminal.hpp"

namespace tenon::cli {
namespace {

struct IamRequest {
  ClusterFlags cluster;
  std::string ns;
  std::vector<std::string> paths;
  std::string cluster_name, region, account, queue;
  std::vector<std::string> node_roles, kms_keys, ssm_parameters, with, without;
  bool dry_run = false;
  std::string output = "json";
};

std::optional<int> parse_iam_request(Arguments arguments, IamRequest& request) {
  Flags flags("tenon iam",
              "Prints the least IAM policy for the features in use. It reads them from the "
              "cluster; with --cluster-name, it reads only flags and files.");
  flags.add("--cluster-name", request.cluster_name, "The cluster's name in AWS");
  flags.add("-f,--filename", request.paths, "Node classes: a file, a folder, or - for stdin");
  flags.add("--region", request.region, "Allow only this region; it also decides the partition");
  flags.add("--account", request.account, "Allow only this account's resources");
  flags.add("--interruption-queue", request.queue, "The name of the SQS queue");
  flags.add("--node-role", request.node_roles, "A role that nodes may have: a name or an ARN");
  flags.add("--kms-key", request.kms_keys, "A key that encrypts volumes: an id or an ARN");
  flags.add("--ssm-parameter", request.ssm_parameters, "A parameter of yours with an image id");
  flags.add("--with", request.with,
            fmt::format("Features to add: all, or any of {}", fmt::join(iam_features, ",")));
  flags.add("--without", request.without, "Features to leave out");
  flags.add("--dry-run", request.dry_run, "For `tenon run --dry-run`, which only reads");
  flags.add_choice("-o,--output", request.output, {"json"}, "IAM takes only JSON");
  flags.add("-n,--namespace", request.ns, "The controller's namespace, if there are several");
  request.cluster.add_to(flags);
  return flags.parse(arguments);
}

Result<> switch_features(const std::vector<std::string>& lists, bool on, IamNeeds& needs) {
  for (const std::string& list : lists) {
    for (const std::string_view piece : split(list, ',')) {
      const std::string_view name = trim(piece);
      if (name != "all" && !std::ranges::contains(iam_features, name)) {
        return fail(ErrorKind::invalid, "{:?} is not a feature; choose from all, {}", name,
                    fmt::join(iam_features, ", "));
      }
      for (const std::string_view feature : iam_features) {
        if (name != "all" && name != feature) continue;
        if (on) needs.features.emplace(feature);
        if (!on) needs.features.erase(std::string(feature));
      }
    }
  }
  return {};
}

void add_settings(const Installation& installed, IamNeeds& needs) {
  needs.cluster = installed.setting("CLUSTER_NAME");
  needs.queue = installed.setting("INTERRUPTION_QUEUE");
  if (!installed.region.empty()) needs.region = installed.region;
  if (const auto parts = split(installed.role_arn, ':'); parts.size() > 4) needs.account = parts[4];
  needs.read_only = installed.is_on("DRY_RUN");
  if (installed.is_on("ISOLATED_VPC")) needs.features.erase("prices");
  if (installed.is_on("ENABLE_ZONAL_SHIFT")) needs.features.emplace("zonal-shift");
  if (installed.openshift) needs.features.erase("eks");
}

Result<> add_cluster(const IamRequest& request, IamNeeds& needs,
                     std::vector<aws::NodeClass>& classes) {
  const auto opened = Connection::open(request.cluster);
  if (!opened) return fail("without --cluster-name, the cluster is read", opened.error());
  Connection& connection = **opened;
  const Result<Installation> installed = connection.run(find_installation(connection, request.ns));
  if (!installed) return std::unexpected(installed.error());
  add_settings(*installed, needs);
  if (needs.cluster.empty() && request.cluster_name.empty()) {
    return fail(ErrorKind::not_found,
                "no controller in the cluster says its name; pass --cluster-name");
  }
  return connection.run(connection.list(aws::NodeClass::kind, [&](Field object) {
    classes.push_back(aws::read_node_class(object));
  }));
}

Result<> add_files(const std::vector<std::string>& paths,
                   std::vector<aws::NodeClass>& classes) try {
  if (paths.empty()) return {};
  Manifests manifests;
  if (Result<> loaded = manifests.load_all(paths); !loaded) return loaded;
  const Upgraded upgraded =
      upgrade(manifests, {.settings{.default_instance_profile = "(the default)"}});
  if (const auto* const error = upgraded.first_error()) throw ManifestError(error->message);
  for (const Manifest& manifest : upgraded.objects) {
    if (manifest.kind == aws::NodeClass::kind.name) {
      classes.push_back(read(manifest, aws::read_node_class));
    }
  }
  if (!classes.empty()) return {};
  return fail(ErrorKind::invalid,
              "{} has no EC2NodeClass; name a file that has, or leave -f out for the usual class",
              input_name(paths.front()));
} catch (const ManifestError& error) {
  return fail(ErrorKind::invalid, "{}", error.what());
}

Result<> add_classes(const std::vector<aws::NodeClass>& classes, bool roles_given,
                     IamNeeds& needs) {
  if (classes.empty()) needs.features.insert({"aliases", "profiles"});
  for (const aws::NodeClass& each : classes) {
    const std::string title = "EC2NodeClass " + each.meta.name;
    if (const Result<> added = add_class_needs(each.spec, needs); !added) {
      return fail(title, added.error());
    }
    if (!each.spec.instance_profile.empty() && !roles_given && !needs.read_only) {
      return fail(ErrorKind::invalid,
                  "{} has the instance profile {}, whose role only IAM knows; name it with "
                  "--node-role",
                  title, each.spec.instance_profile);
    }
  }
  return {};
}

Result<IamNeeds> needs_of(const IamRequest& request) {
  IamNeeds needs{.features = {"eks", "prices"}};
  std::vector<aws::NodeClass> classes;
  const bool live = request.cluster_name.empty() || request.cluster.given();
  const Result<> done =
      add_files(request.paths, classes)
          .and_then([&] { return live ? add_cluster(request, needs, classes) : Result<>(); })
          .and_then([&] {
            if (!request.cluster_name.empty()) needs.cluster = request.cluster_name;
            if (!request.region.empty()) needs.region = request.region;
            if (!request.account.empty()) needs.account = request.account;
            if (!request.queue.empty()) needs.queue = request.queue;
            if (!needs.queue.empty()) needs.features.emplace("interruptions");
            needs.read_only = needs.read_only || request.dry_run;
            needs.node_roles.insert_range(request.node_roles);
            needs.kms_keys.insert_range(request.kms_keys);
            needs.ssm_parameters.insert_range(request.ssm_parameters);
            return add_classes(classes, !request.node_roles.empty(), needs);
          })
          .and_then([&] { return switch_features(request.with, true, needs); })
          .and_then([&] { return switch_features(request.without, false, needs); });
  return done.transform([&] { return needs; });
}

}  // namespace

int iam_command(Arguments arguments) {
  IamRequest request;
  if (const auto status = parse_iam_request(arguments, request)) return *status;
  const Result<json::Object> policy = needs_of(request).and_then(least_policy);
  if (!policy) return complain("iam", policy.error());
  fmt::print("{}\n", trim(json::pretty(*policy)));
  return 0;
}

}  // namespace tenon::cli
