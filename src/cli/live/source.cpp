#include "cli/live/source.hpp"

#include "aws/endpoints.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/manifests.hpp"
#include "cli/snapshot/format.hpp"
#include "control/provision/default_spread.hpp"

namespace tenon::cli {
namespace {

// Only the gates that change what the engine would choose.
Result<> apply_gates(std::string_view text, control::Settings& settings) {
  for (const std::string_view entry : split(text, ',')) {
    if (trim(entry).empty()) continue;
    const auto parts = split(entry, '=');
    const auto on = parts.size() == 2 ? parse_boolean(trim(parts[1])) : std::nullopt;
    if (!on) {
      return fail(ErrorKind::invalid,
                  "feature gate {:?} must be written as Name=true or Name=false", entry);
    }
    const std::string_view name = trim(parts[0]);
    if (name == "SpotToSpotConsolidation") settings.spot_to_spot = *on;
    if (name == "NodeOverlay") settings.gates.node_overlay = *on;
    if (name == "CapacityBuffer") settings.gates.capacity_buffer = *on;
    if (name == "StaticCapacity") settings.gates.static_capacity = *on;
  }
  return {};
}

}  // namespace

void Source::add_cluster_flags(Flags& flags) {
  cluster.add_to(flags);
  flags.add("--snapshot", snapshot, "A file from `tenon snapshot`, in place of the cluster");
  flags.add("--scheduler-config", scheduler_config,
            "kube-scheduler's podTopologySpread.defaultConstraints [SCHEDULER_CONFIG]");
  flags.add("--feature-gates", feature_gates, "Name=true or Name=false, if not the controller's");
}

void Source::add_to(Flags& flags) {
  add_cluster_flags(flags);
  flags.add("-n,--namespace", ns, "The namespace of pods, if not the context's");
  flags.add("--prices", prices,
            "A CSV file of instance_type,on_demand[,spot]; only the types that it lists exist");
  flags.add("--region", region, "The AWS region, if not that of the cluster's zones");
  flags.add_choice("--preference-policy", preference_policy, {"Respect", "Ignore"},
                   "If not the controller's");
  flags.add_choice("--min-values-policy", min_values_policy, {"Strict", "BestEffort"},
                   "If not the controller's");
}

Result<Capture> Source::capture() const {
  if (snapshot.empty()) {
    return Connection::open(cluster).and_then([](const auto& open) { return take_capture(*open); });
  }
  if (cluster.given()) {
    return fail(ErrorKind::invalid,
                "--snapshot stands in for a cluster; leave out --kubeconfig and --context");
  }
  Result<std::string> bytes = read_input(snapshot);
  if (!bytes) return std::unexpected(bytes.error());
  Result<Capture> read = parse_snapshot(std::move(*bytes));
  if (!read) return fail(input_name(snapshot), read.error());
  return read;
}

Result<Assumptions> Source::assumptions(const api::Labels& variables) const {
  const auto setting = [&](const std::string& given, std::string_view variable) {
    return given.empty() ? std::string(api::value_of(variables, variable)) : given;
  };
  Assumptions assumed{.control = {.dry_run = true}, .catalog = {.region = region}};
  assumed.control.policy = {
      .respect_preferences = setting(preference_policy, "PREFERENCE_POLICY") != "Ignore",
      .strict_min_values = setting(min_values_policy, "MIN_VALUES_POLICY") != "BestEffort"};

  const std::string own_config =
      scheduler_config.empty() ? environment("SCHEDULER_CONFIG").value_or("") : scheduler_config;
  auto spread = control::read_scheduler_config(setting(own_config, "SCHEDULER_CONFIG"));
  if (!spread) return fail("--scheduler-config (SCHEDULER_CONFIG)", spread.error());
  assumed.control.default_spread = std::move(*spread);

  const Result<> gated =
      apply_gates(fmt::format("{},{}", api::value_of(variables, "FEATURE_GATES"), feature_gates),
                  assumed.control);
  if (!gated) return std::unexpected(gated.error());

  aws::Overheads& overheads = assumed.catalog.overheads;
  const auto fraction = parse_number(api::value_of(variables, "VM_MEMORY_OVERHEAD_PERCENT"));
  if (fraction && *fraction >= 0 && *fraction < 1) overheads.vm_memory_fraction = *fraction;
  const auto enis = parse_integer(api::value_of(variables, "RESERVED_ENIS"));
  if (enis && *enis >= 0) overheads.reserved_enis = *enis;

  if (!region.empty() && !aws::is_region_name(region)) {
    return fail(ErrorKind::invalid, "--region is {:?}; give a region such as eu-west-1", region);
  }
  if (prices.empty()) return assumed;
  return load_prices(prices).transform([&](api::PriceList list) {
    assumed.catalog.prices = std::move(list);
    return std::move(assumed);
  });
}

}  // namespace tenon::cli
