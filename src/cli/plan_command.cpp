#include <algorithm>
#include <cstdio>

#include <unistd.h>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/live/words.hpp"
#include "cli/live_plan/report.hpp"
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
  bool live = false;
  Source source;

  [[nodiscard]] bool is_offline() const {
    return !live && !source.cluster.given() && source.snapshot.empty();
  }
};

std::optional<int> parse_request(Arguments arguments, Request& request) {
  Source& source = request.source;
  Flags flags(
      "tenon plan",
      "Shows the nodes that Tenon would launch for some manifests, and what they cost, with "
      "no cluster and no credentials. With --live, --context, --kubeconfig or --snapshot, it "
      "shows what applying them would do to that cluster.");
  flags.add("-f,--filename", request.paths,
            "A YAML or JSON file, a folder, or - for standard input");
  flags.add("--live", request.live, "Start from the cluster of the current context");
  source.add_cluster_flags(flags);
  flags.add("--prices", request.prices,
            "A CSV file of instance_type,on_demand[,spot]; only the types that it lists exist");
  flags.add("--region", source.region, "The AWS region, if not us-east-1 or the cluster's");
  flags.add("--zones", request.zones, "The zones that have subnets, with commas between them");
  flags.add("-n,--namespace", source.ns,
            "The namespace of objects that name none, if not default or the context's");
  flags.add_choice("-o,--output", request.output, {"table", "wide", "json", "html"},
                   "wide has a row for each node, with its pods; html draws them");
  flags.add_choice("--preference-policy", source.preference_policy, {"Respect", "Ignore"},
                   "Ignore buys no node for preferred affinity or ScheduleAnyway spread");
  flags.add_choice("--min-values-policy", source.min_values_policy, {"Strict", "BestEffort"},
                   "BestEffort lets a node fall short of minValues");
  return flags.parse(arguments);
}

Result<> check_inputs(const Request& request) {
  if (request.paths.empty() && request.is_offline()) {
    return fail(ErrorKind::invalid,
                "name the manifests with -f FILE, -f FOLDER or -f -, or a cluster with --live");
  }
  const auto readers = std::ranges::count(request.paths, "-") +
                       std::ranges::count(request.prices, "-") +
                       (request.source.snapshot == "-" ? 1 : 0);
  if (readers > 1) {
    return fail(ErrorKind::invalid, "standard input can be read only once; give - only once");
  }
  if (request.prices.size() > 1) return fail(ErrorKind::invalid, "--prices takes one file");
  if (request.live && !request.source.snapshot.empty()) {
    return fail(ErrorKind::invalid, "--snapshot stands in for a cluster; leave out --live");
  }
  if (!request.zones.empty() && !request.is_offline()) {
    return fail(ErrorKind::invalid,
                "a cluster's zones are those of its classes; leave out --zones");
  }
  return {};
}

Result<ScenarioOptions> options_of(const Request& request) {
  const Source& source = request.source;
  const Result<Assumptions> assumed = source.assumptions({});
  if (!assumed) return std::unexpected(assumed.error());
  ScenarioOptions options{.policy = assumed->control.policy,
                          .default_spread = assumed->control.default_spread};
  if (!source.region.empty()) options.region = source.region;
  if (!source.ns.empty()) options.default_namespace = source.ns;
  for (const std::string_view piece : split(request.zones, ',')) {
    const std::string zone(trim(piece));
    if (!zone.starts_with(options.region) || zone == options.region) {
      return fail(ErrorKind::invalid,
                  "--zones has {:?}, which is no zone of {}; correct it, or --region", zone,
                  options.region);
    }
    if (!std::ranges::contains(options.zones, zone)) options.zones.push_back(zone);
  }
  for (const std::string& path : request.prices) {
    auto prices = load_prices(path);
    if (!prices) return std::unexpected(prices.error());
    options.prices = std::move(*prices);
  }
  return options;
}

Result<Scenario> load_scenario(const Request& request) {
  const auto options = options_of(request);
  if (!options) return std::unexpected(options.error());
  Manifests manifests;
  return manifests.load_all(request.paths).and_then([&] {
    return make_scenario(manifests, *options);
  });
}

Result<> plan_on_cluster(Request request) {
  if (!request.prices.empty()) request.source.prices = request.prices.front();
  Manifests manifests;
  if (!request.paths.empty()) {
    if (Result<> loaded = manifests.load_all(request.paths); !loaded) return loaded;
  }
  const Result<Change> change = plan_change(request.source, manifests);
  if (!change) return std::unexpected(change.error());
  return print_output(request.output == "json" ? change_as_json(*change)
                      : request.output == "html"
                          ? change_as_page(*change)
                          : change_as_table(*change, request.output == "wide"));
}

std::string plan_as_page(const Scenario& scenario, const engine::Plan& plan) {
  return change_as_page(change_of(scenario, plan));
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
  if (const Result<> usable = check_inputs(request); !usable)
    return complain("plan", usable.error());
  if (!request.is_offline()) {
    const Result<> done = plan_on_cluster(std::move(request));
    return done ? 0 : complain("plan", done.error());
  }
  Result<Scenario> scenario = load_scenario(request);
  if (!scenario) return complain("plan", scenario.error());

  engine::Plan plan = plan_with_progress(scenario->snapshot);
  const std::vector<engine::Fault> faults = engine::verify(scenario->snapshot, plan);
  for (const engine::Fault& fault : faults) {
    fmt::print(stderr, "tenon plan: a bug in Tenon made a faulty plan: {}\n",
               printable(fault.message));
  }
  if (!faults.empty()) return faulty_plan;
  include_static_nodes(*scenario, plan);

  const auto format = request.output == "json"   ? plan_as_json
                      : request.output == "html" ? plan_as_page
                      : request.output == "wide" ? plan_as_wide_table
                                                 : plan_as_table;
  if (std::fputs(format(*scenario, plan).c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    std::perror("tenon plan: cannot write the plan");
    return bad_input;
  }
  return 0;
}

}  // namespace tenon::cli
