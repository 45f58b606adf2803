// The commands that start and stop processes.
#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "runtime/curl_client.hpp"
#include "sandbox/cli/commands.hpp"
#include "sandbox/cli/session.hpp"
#include "sandbox/host/layout.hpp"
#include "sandbox/host/startup.hpp"

namespace tenon::sandbox {
namespace {

Result<> with_startup(const Folder& folder, const Settings& settings,
                      const std::function<Task<Result<>>(Startup&)>& work) {
  const auto admin = kube::load_kubeconfig({folder.file("kubeconfig")});
  if (!admin) return std::unexpected(admin.error());
  SystemLoop loop;
  const auto http = make_curl_client(loop);
  Startup startup(loop, *http, folder, settings, *admin);
  return finish(loop, work(startup));
}

Result<> check(const Settings& settings) {
  const std::string& name = settings.cluster_name;
  // It also goes into the names of roles, which have at most 64 characters.
  if (name.empty() || name.size() > 40 || !api::is_label_value(name)) {
    return fail(ErrorKind::invalid,
                "--cluster-name must be 1 to 40 letters, digits, dashes or underscores");
  }
  if (settings.cluster().flavor != Flavor::eks &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") != name.npos) {
    return fail(ErrorKind::invalid,
                "on OpenShift, --cluster-name takes only small letters, digits and dashes");
  }
  const std::string_view version = settings.eks_version;
  if (!version.starts_with("1.") || !parse_integer(version.substr(2))) {
    return fail(ErrorKind::invalid, "--eks-version is {:?}, but must be like 1.33", version);
  }
  if (settings.page_limit < 1 || settings.session_lifetime <= 0s) {
    return fail(ErrorKind::invalid, "--page-limit and --session-lifetime must be above zero");
  }
  return {};
}

Result<> read_input(std::string_view flag, const std::string& path, std::string& text) {
  if (path.empty()) return {};
  Result<std::string> content = read_file(path);
  if (!content) return fail(flag, content.error());
  if (content->empty()) return fail(ErrorKind::invalid, "{}: {} is empty", flag, path);
  text = std::move(*content);
  return {};
}

Result<> read_seconds(std::string_view flag, double count, Duration& duration) {
  if (count < 0 || count > 86400) {
    return fail(ErrorKind::invalid, "{} must be from 0 to 86400", flag);
  }
  duration = std::chrono::duration_cast<Duration>(std::chrono::duration<double>(count));
  return {};
}

Result<> up(const Folder& folder, Settings settings, const Variables& extra, bool with_controller) {
  const Result<AccountOptions> options = account_options(settings);
  if (!options) return std::unexpected(options.error());
  if (Result<> claimed = folder.claim(); !claimed) return claimed;
  if (std::ranges::any_of(components, [&](auto component) { return running(folder, component); })) {
    return fail(
        ErrorKind::already_exists,
        "a sandbox is running in {}; stop it with `tenon-sandbox down`, or choose another --dir",
        folder.root().string());
  }

  const Watchdog watchdog(folder);
  Result<> done = stop_all(folder).and_then(reserve_ports).and_then([&](std::int64_t first_port) {
    settings.first_port = first_port;
    return lay_out(folder, settings, options->policy, extra);
  });
  if (done) {
    done = with_startup(folder, settings,
                        [&](Startup& startup) { return startup.everything(with_controller); });
  }
  if (!done) return done;
  watchdog.dismiss();
  fmt::print("The sandbox is ready. To reach it with kubectl, aws and tenon:\n  . {}\n",
             shell_word(folder.file("env")));
  return {};
}

int component_command(std::string_view command, std::string summary, Arguments arguments) {
  std::vector<std::string> names;
  std::vector<std::string> assignments;
  bool no_wait = false;
  CommandLine line(command, std::move(summary));
  line.add("component", names, "controller, apiserver, etcd, scheduler or controller-manager");
  if (command != "stop") {
    line.add("--controller-env", assignments, "KEY=VALUE for this run of the controller");
    line.add("--no-wait", no_wait, "Return without waiting until it is ready");
  }
  return line.run(arguments, [&](const Folder& folder) -> Result<> {
    // The simulator keeps the AWS account in memory, so it cannot be restarted.
    if (names.size() != 1 || names[0] == "simulator" ||
        !std::ranges::contains(components, names[0])) {
      return fail(ErrorKind::invalid,
                  "name one of controller, apiserver, etcd, scheduler and controller-manager");
    }
    const std::string& name = names.front();
    const Result<Settings> settings = load_settings(folder);
    if (!settings) return std::unexpected(settings.error());
    if (name == "management" && settings->cluster().flavor != Flavor::hosted) {
      return fail(ErrorKind::invalid, "only the flavor hosted has a management cluster");
    }
    const Result<Variables> extra = read_assignments("--controller-env", assignments);
    if (!extra) return std::unexpected(extra.error());

    Result<> done = command == "start" ? Result<>() : stop(folder, name);
    if (!done || command == "stop") return done;
    if (!running(folder, "simulator")) {
      return fail(ErrorKind::not_ready, "the sandbox is down; start it with `tenon-sandbox up`");
    }
    done = start(folder, name, *extra);
    if (!done || no_wait) return done;
    return with_startup(folder, *settings, [&](Startup& startup) { return startup.ready(name); });
  });
}

}  // namespace

int up_command(Arguments arguments) {
  Settings settings;
  std::string prices;
  std::string policy;
  double boot_seconds = seconds(settings.boot_time);
  double shutdown_seconds = seconds(settings.shutdown_time);
  bool no_controller = false;
  std::vector<std::string> assignments;

  CommandLine line("up", "Start a Kubernetes control plane, simulated AWS and the controller.");
  line.add_choice("--flavor", settings.flavor, flavor_names, "The kind of cluster");
  line.add("--cluster-name", settings.cluster_name, "Also the value of the discovery tags");
  line.add("--eks-version", settings.eks_version, "The Kubernetes version that EKS reports");
  line.add("--prices", prices, "A CSV of instance_type,on_demand[,spot]: only these types exist");
  line.add("--boot-seconds", boot_seconds, "From a launch until the node registers");
  line.add("--shutdown-seconds", shutdown_seconds, "How long an instance is shutting down");
  line.add("--iam-policy", policy, "A policy document that binds the controller");
  line.add_choice("--credentials", settings.credentials, {"keys", "web-identity", "pod-identity"},
                  "How the controller gets its AWS credentials");
  line.add("--session-lifetime", settings.session_lifetime, "How long temporary credentials last");
  line.add("--request-limits", settings.request_limits, "Throttle at EC2's default request limits");
  line.add("--page-limit", settings.page_limit, "The most items on one page of an AWS list");
  line.add("--record", settings.record, "Write all AWS traffic to aws-traffic.jsonl");
  line.add("--no-controller", no_controller, "Leave the controller for you to start");
  line.add("--controller-env", assignments, "KEY=VALUE for the controller; may be repeated");
  return line.run(arguments, [&](const Folder& folder) {
    return check(settings)
        .and_then([&] { return read_seconds("--boot-seconds", boot_seconds, settings.boot_time); })
        .and_then([&] {
          return read_seconds("--shutdown-seconds", shutdown_seconds, settings.shutdown_time);
        })
        .and_then([&] { return read_input("--prices", prices, settings.prices); })
        .and_then([&] { return read_input("--iam-policy", policy, settings.iam_policy); })
        .and_then([&] { return read_assignments("--controller-env", assignments); })
        .and_then(
            [&](const Variables& extra) { return up(folder, settings, extra, !no_controller); });
  });
}

int down_command(Arguments arguments) {
  return CommandLine("down", "Stop what `up` started. The logs stay.")
      .run(arguments, [](const Folder& folder) {
        return folder.check().and_then([&] { return stop_all(folder); });
      });
}

int start_command(Arguments arguments) {
  return component_command("start", "Start a component that has stopped.", arguments);
}

int stop_command(Arguments arguments) {
  return component_command("stop", "Stop one component.", arguments);
}

int restart_command(Arguments arguments) {
  return component_command("restart", "Stop one component, and start it again.", arguments);
}

}  // namespace tenon::sandbox
