#include <algorithm>
#include <cstdio>

#include <unistd.h>

#include "aws/endpoints.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/plan/gated.hpp"
#include "cli/plan/report.hpp"
#include "cli/terminal.hpp"
#include "engine/verify.hpp"

namespace tenon::cli {
namespace {

constexpr int bad_input = 1;
constexpr int faulty_plan = 2;

struct Request {
  std::vector<std::string> paths;
  std::vector<std::string> prices;
  std::string zones;
  std::string output = "table";
  std::string preference_policy = "Respect";
  std::string min_values_policy = "Strict";
  ScenarioOptions options;
};

std::optional<int> parse_request(Arguments arguments, Request& request) {
  Flags flags("tenon plan",
              "Shows the nodes that Tenon would launch for some manifests, and what they cost. It "
              "needs no cluster and no credentials.");
  flags.add("-f,--filename", request.paths,
            "A YAML or JSON file, a folder, or - for standard input");
  flags.add("--prices", request.prices,
            "A CSV file of instance_type,on_demand[,spot]; only the types that it lists exist");
  flags.add("--region", request.options.region, "The AWS region");
  flags.add("--zones", request.zones, "The zones that have subnets, with commas between them");
  flags.add("-n,--namespace", request.options.default_namespace,
            "The namespace of objects that name none");
  flags.add_choice("-o,--output", request.output, {"table", "wide", "json"},
                   "wide has a row for each node, with its pods");
  flags.add_choice("--preference-policy", request.preference_policy, {"Respect", "Ignore"},
                   "Whether to buy nodes for preferred affinity and ScheduleAnyway spread");
  flags.add_choice("--min-values-policy", request.min_values_policy, {"Strict", "BestEffort"},
                   "Whether a node may fall short of minValues");
  return flags.parse(arguments);
}

Result<ScenarioOptions> options_of(const Request& request) {
  ScenarioOptions options = request.options;
  options.policy = {.respect_preferences = request.preference_policy == "Respect",
                    .strict_min_values = request.min_values_policy == "Strict"};
  if (!aws::is_region_name(options.region)) {
    return fail(ErrorKind::invalid, "--region is {:?}; give a region such as eu-west-1",
                options.region);
  }
  for (const std::string_view piece : split(request.zones, ',')) {
    const std::string zone(trim(piece));
    if (!zone.starts_with(options.region) || zone == options.region) {
      return fail(ErrorKind::invalid,
                  "--zones has {:?}, which is no zone of {}; correct it, or --region", zone,
                  options.region);
    }
    if (!std::ranges::contains(options.zones, zone)) options.zones.push_back(zone);
  }
  if (request.prices.size() > 1) return fail(ErrorKind::invalid, "--prices takes one file");
  for (const std::string& path : request.prices) {
    auto prices = load_prices(path);
    if (!prices) return std::unexpected(prices.error());
    options.prices = std::move(*prices);
  }
  return options;
}

Result<Scenario> load_scenario(const Request& request) {
  if (request.paths.empty()) {
    return fail(ErrorKind::invalid, "name the manifests with -f FILE, -f FOLDER or -f -");
  }
  if (std::ranges::count(request.paths, "-") + std::ranges::count(request.prices, "-") > 1) {
    return fail(ErrorKind::invalid, "standard input can be read only once; give - only once");
  }
  const auto options = options_of(request);
  if (!options) return std::unexpected(options.error());

  Manifests manifests;
  for (const std::string& path : request.paths) {
    if (const auto loaded = manifests.load(path); !loaded) return std::unexpected(loaded.error());
  }
  // Most often, the command before the pipe has failed. A plan that costs nothing would hide that.
  if (manifests.empty()) {
    return fail(ErrorKind::invalid, "{} holds no Kubernetes object",
                input_name(request.paths.front()));
  }
  return make_scenario(manifests, *options);
}

engine::Plan plan_with_progress(const engine::Snapshot& snapshot) {
  if (isatty(STDERR_FILENO) == 0) return engine::make_plan(snapshot);
  int shown = -1;
  const auto show = [&](double fraction_done) {
    const int percent = static_cast<int>(100 * fraction_done);
    if (std::exchange(shown, percent) == percent) return;
    fmt::print(stderr, "\rPlanning {}: {}%", count_of(snapshot.waiting.size(), "pod"), percent);
  };
  show(0);
  engine::Plan plan = engine::make_plan(snapshot, {.progress = show});
  fmt::print(stderr, "\r\x1b[K");
  return plan;
}

}  // namespace

int plan_command(Arguments arguments) {
  Request request;
  if (const auto status = parse_request(arguments, request)) return *status;
  Result<Scenario> scenario = load_scenario(request);
  if (!scenario) {
    fmt::print(stderr, "tenon plan: {}\n", printable(scenario.error().message));
    return bad_input;
  }

  engine::Plan plan = plan_with_progress(scenario->snapshot);
  const std::vector<engine::Fault> faults = engine::verify(scenario->snapshot, plan);
  for (const engine::Fault& fault : faults) {
    fmt::print(stderr, "tenon plan: a bug in Tenon made a faulty plan: {}\n",
               printable(fault.message));
  }
  if (!faults.empty()) return faulty_plan;
  include_static_nodes(*scenario, plan);

  const auto format = request.output == "json"   ? plan_as_json
                      : request.output == "wide" ? plan_as_wide_table
                                                 : plan_as_table;
  if (std::fputs(format(*scenario, plan).c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    std::perror("tenon plan: cannot write the plan");
    return bad_input;
  }
  return 0;
}

}  // namespace tenon::cli
