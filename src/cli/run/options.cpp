#include "cli/run/options.hpp"

#include <algorithm>
#include <cstdio>
#include <tuple>

#include "base/text.hpp"
#include "control/provision/default_spread.hpp"

namespace tenon::cli {
namespace {

// Values that are checked or taken apart after parsing.
struct Spelled {
  std::string log_level = "info";
  std::string log_outputs = "stdout";
  std::string preference_policy = "Respect";
  std::string min_values_policy = "Strict";
  std::string scheduler_config;
  std::string feature_gates;
  bool disable_steering = false;
  bool disable_observability = false;

  // These have no effect.
  bool profiling = false;
  bool disable_warmup = false;
  bool ignore_dra = true;
  std::string memory_limit;
  std::string cpu_requests;
  std::string log_error_outputs;
  std::string service;
};

void add_flags(Flags& flags, RunOptions& options, Spelled& spelled) {
  aws::add_flags(flags, options.aws);
  openshift::add_flags(flags, options.openshift);

  control::Settings& control = options.control;
  flags.add("--batch-idle-duration", control.batch_idle,
            "Plan once no new pod has come for this long");
  flags.add("--batch-max-duration", control.batch_max,
            "Plan at the latest this long after the first pod");
  flags.add("--launch-timeout", control.launch_timeout,
            "Give up a claim that has no instance after this long");
  flags.add("--registration-timeout", control.registration_timeout,
            "Replace an instance that has not joined after this long");
  flags.add("--calm-period", control.calm_period,
            "Disrupt no node for this long after taking over a fleet");
  flags.add("--dry-run", control.dry_run,
            "Only log and export what Tenon would do; take no lease and write nothing");
  flags.add_choice("--preference-policy", spelled.preference_policy, {"Respect", "Ignore"},
                   "Whether pods' preferences may cost nodes");
  flags.add_choice("--min-values-policy", spelled.min_values_policy, {"Strict", "BestEffort"},
                   "Whether minValues may be lowered when it cannot be met");
  flags.add("--scheduler-config", spelled.scheduler_config,
            "kube-scheduler's podTopologySpread.defaultConstraints, as YAML or JSON");
  flags.add("--disable-steering", spelled.disable_steering,
            "Do not nominate pods to the nodes that were planned for them");
  flags.add("--feature-gates", spelled.feature_gates,
            "Name=true or Name=false, separated by commas");
  flags.add("--disable-provisioners", options.disable_provisioners,
            "Leave v1alpha5 Provisioners alone");
  legacy::add_flags(flags, options.legacy);

  flags.add("--kubeconfig", options.kubeconfig, "The kubeconfig; inside a pod, none is needed");
  flags.add("--kube-context", options.context, "The kubeconfig's context, if not the current one");
  flags.add("--kube-client-qps", options.kube_limit.per_second, "Kubernetes requests a second");
  flags.add("--kube-client-burst", options.kube_limit.burst, "Kubernetes requests in a burst");
  flags.add("--disable-leader-election", options.disable_leader_election,
            "Act without holding the lease");
  flags.add("--leader-election-name", options.lease_name, "The lease's name");
  flags.add("--leader-election-namespace", options.lease_namespace,
            "Its namespace, if not the pod's own");

  flags.add("--bind-address", options.bind_address,
            "Where the two ports listen, if not everywhere");
  flags.add("--metrics-port", options.metrics_port, "The port of /metrics");
  flags.add("--health-probe-port", options.probe_port, "The port of /healthz and /readyz");
  flags.add_choice("--log-level", spelled.log_level, {"debug", "info", "error"},
                   "The least level to log");
  flags.add("--log-output-paths", spelled.log_outputs,
            "stdout, stderr or files, separated by commas");
  flags.add("--disable-cluster-state-observability", spelled.disable_observability,
            "Export nothing about single pods, nodes or conditions");

  const std::string no_effect = "Karpenter's; it has no effect";
  flags.add("--enable-profiling", spelled.profiling, no_effect);
  flags.add("--disable-controller-warmup", spelled.disable_warmup, no_effect);
  flags.add("--ignore-dra-requests", spelled.ignore_dra, no_effect);
  flags.add("--memory-limit", spelled.memory_limit, no_effect);
  flags.add("--cpu-requests", spelled.cpu_requests, no_effect);
  flags.add("--log-error-output-paths", spelled.log_error_outputs, no_effect);
  flags.add("--karpenter-service", spelled.service, no_effect);
}

void note_ignored(RunOptions& options, const Spelled& spelled) {
  const std::tuple<bool, const char*, const char*> settings[] = {
      {spelled.profiling, "ENABLE_PROFILING", "there is no Go runtime to profile; use perf"},
      {spelled.disable_warmup, "DISABLE_CONTROLLER_WARMUP",
       "a standby always keeps its caches warm"},
      {!spelled.ignore_dra, "IGNORE_DRA_REQUESTS", "pods with resource claims get no node"},
      {!spelled.memory_limit.empty(), "MEMORY_LIMIT", "there is no garbage collector to tune"},
      {!spelled.cpu_requests.empty(), "CPU_REQUESTS", "one thread runs all reconcilers"},
      {!spelled.log_error_outputs.empty(), "LOG_ERROR_OUTPUT_PATHS",
       "errors go with the other lines"},
      {!spelled.service.empty(), "KARPENTER_SERVICE", "there are no webhooks"},
  };
  for (const auto& [given, name, why] : settings) {
    if (given) options.ignored[name] = why;
  }
}

// Unknown names are passed over, as old Deployments still set gates that have long since gone.
Result<> apply_feature_gates(std::string_view text, RunOptions& options) {
  const std::pair<std::string_view, bool*> gates[] = {
      {"ReservedCapacity", &options.aws.reserved_capacity},
      {"SpotToSpotConsolidation", &options.control.spot_to_spot},
      {"NodeRepair", &options.control.node_repair},
      {"StaticCapacity", &options.control.gates.static_capacity},
      {"NodeOverlay", &options.control.gates.node_overlay},
      {"CapacityBuffer", &options.control.gates.capacity_buffer},
  };
  for (const std::string_view entry : split(text, ',')) {
    if (trim(entry).empty()) continue;
    const auto parts = split(entry, '=');
    const auto value = parts.size() == 2 ? parse_boolean(trim(parts[1])) : std::nullopt;
    if (!value) {
      return fail(ErrorKind::invalid,
                  "feature gate {:?} must be written as Name=true or Name=false", entry);
    }
    const std::string_view name = trim(parts[0]);
    const auto* const gate =
        std::ranges::find(gates, name, [](const auto& each) { return each.first; });
    if (gate != std::end(gates)) {
      *gate->second = *value;
    } else {
      options.ignored[fmt::format("FEATURE_GATES {}", name)] = "there is no such gate";
    }
  }
  return {};
}

Result<> complete(RunOptions& options, const Spelled& spelled) {
  control::Settings& control = options.control;
  control.policy.respect_preferences = spelled.preference_policy == "Respect";
  control.policy.strict_min_values = options.aws.strict_min_values =
      spelled.min_values_policy == "Strict";
  auto default_spread = control::read_scheduler_config(spelled.scheduler_config);
  if (!default_spread) return fail("--scheduler-config", default_spread.error());
  control.default_spread = std::move(*default_spread);
  if (const auto tags = options.legacy.parsed_tags(); !tags) return std::unexpected(tags.error());
  control.steering = !spelled.disable_steering;
  control.observe_objects = !spelled.disable_observability;
  note_ignored(options, spelled);
  options.log_level = spelled.log_level == "debug"   ? log::Level::debug
                      : spelled.log_level == "error" ? log::Level::error
                                                     : log::Level::info;
  for (const std::string_view path : split(spelled.log_outputs, ',')) {
    options.log_outputs.emplace_back(trim(path));
  }

  const auto is_port = [](std::int64_t port) { return port >= 0 && port <= 65535; };
  const auto is_timeout = [](Duration timeout) { return timeout >= 1s && timeout <= 24h; };
  const std::pair<bool, std::string_view> rules[] = {
      {is_port(options.metrics_port), "--metrics-port must be from 0 to 65535"},
      {is_port(options.probe_port), "--health-probe-port must be from 0 to 65535"},
      {options.kube_limit.per_second > 0, "--kube-client-qps must be above 0"},
      {options.kube_limit.burst >= 1, "--kube-client-burst must be 1 or more"},
      {control.batch_idle >= 0s && control.batch_idle <= 1h,
       "--batch-idle-duration must be from 0s to 1h"},
      {control.batch_max >= 0s && control.batch_max <= 1h,
       "--batch-max-duration must be from 0s to 1h"},
      {control.calm_period >= 0s && control.calm_period <= 24h * 30,
       "--calm-period must be from 0s to 720h"},
      {is_timeout(control.launch_timeout), "--launch-timeout must be from 1s to 24h"},
      {is_timeout(control.registration_timeout), "--registration-timeout must be from 1s to 24h"},
  };
  for (const auto& [holds, rule] : rules) {
    if (!holds) return fail(ErrorKind::invalid, "{}", rule);
  }
  return apply_feature_gates(spelled.feature_gates, options).and_then([&] {
    // OpenShift may yet give the name.
    aws::Settings named = options.aws;
    if (named.cluster_name.empty()) named.cluster_name = "unknown";
    return check(named);
  });
}

}  // namespace

std::expected<RunOptions, int> parse_run_options(Arguments arguments) {
  RunOptions options;
  Spelled spelled;
  Flags flags("tenon run",
              "Runs the controller. Each flag can also be set by the variable in brackets.",
              /*from_environment=*/true);
  add_flags(flags, options, spelled);
  if (const auto status = flags.parse(arguments)) return std::unexpected(*status);
  if (const Result<> valid = complete(options, spelled); !valid) {
    fmt::print(stderr, "tenon run: {}\n", valid.error().message);
    return std::unexpected(1);
  }
  return options;
}

}  // namespace tenon::cli
