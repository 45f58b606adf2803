#include <algorithm>
#include <set>

#include <fmt/ranges.h>

#include "api/budgets.hpp"
#include "api/keys.hpp"
#include "aws/advice/pool_warnings.hpp"
#include "cli/check/checks.hpp"
#include "cli/check/spelling.hpp"

namespace tenon::cli {
namespace {

// A step that shares no factor with a week comes to each of its minutes within a year.
bool is_always_blocked(const api::NodePool& pool, api::DisruptionReason reason) {
  const Time start = std::chrono::sys_days(std::chrono::year(2028) / 1 / 1) + 30s;
  const bool scheduled = std::ranges::any_of(
      pool.budgets, [](const api::Budget& each) { return !each.schedule.empty(); });
  for (Time now = start; now <= start + (scheduled ? 366 * 24h : 0h); now += 37min) {
    if (api::allowed_disruptions(pool, reason, 100, now) != 0) return false;
  }
  return true;
}

void check_budgets(const Spot& budgets, const api::NodePool& pool, Findings& findings) {
  using enum api::DisruptionReason;
  if (const auto readable = api::allowed_disruptions(pool, empty, 1, Time()); !readable) {
    return findings.add_message(Severity::error, *budgets.manifest, readable.error().message);
  }
  std::vector<std::string_view> blocked;
  for (const api::DisruptionReason reason : {empty, underutilized, drifted}) {
    if (is_always_blocked(pool, reason)) blocked.push_back(name_of(reason));
  }
  constexpr std::string_view fix =
      "allow 1 node or more, or give the budget of 0 a schedule that leaves some time free";
  if (blocked.size() == 3) {
    findings.add(
        Severity::warning, budgets,
        {"they block everything at all times, so even empty nodes stay", std::string(fix)});
  } else if (!blocked.empty()) {
    findings.add(
        Severity::note, budgets,
        {fmt::format("they block {} at all times", fmt::join(blocked, " and ")), std::string(fix)});
  }
}

void check_limits(const Spot& limits, const api::NodePool& pool, Findings& findings) {
  constexpr std::int64_t smallest_node = 512 << 20;
  if (const std::int64_t memory = pool.limits.get(api::resource::memory);
      memory > 0 && memory < smallest_node) {
    findings.add(
        Severity::warning, limits["memory"],
        {fmt::format("is {} bytes, less than any node has", memory), "add a unit such as Gi"});
  }
  constexpr auto usual = std::to_array<std::string_view>(
      {"cpu", "memory", "nodes", "pods", "ephemeral-storage", "nvidia.com/gpu"});
  for (const Spot& limit : limits.members()) {
    const auto meant = limit.key() == "gpu" ? usual.back() : likely_meant(limit.key(), usual);
    if (!meant || meant == limit.key()) continue;
    findings.add(Severity::warning, limit,
                 {"no node has this resource, so it limits nothing",
                  fmt::format("did you mean {}?", *meant)});
  }
}

// Of several classes of one name, the nearest is most likely the one that is applied with it.
const aws::NodeClass* class_of(const Written<api::NodePool>& pool, const Setting& setting) {
  const aws::NodeClass* found = nullptr;
  for (const auto& [manifest, node_class] : setting.classes) {
    if (node_class.meta.name != pool.object.template_spec.node_class.name) continue;
    if (found == nullptr || manifest->file == pool.manifest->file) found = &node_class;
  }
  return found;
}

void report_missing_class(const Spot& name, const Setting& setting, Findings& findings) {
  // OpenShift supplies `default`, and files without classes leave them to other files.
  if (setting.classes.empty() || (setting.openshift && name.text() == "default") ||
      unfilled(name.text()))
    return;
  std::set<std::string_view> names;
  for (const auto& each : setting.classes) names.insert(each.object.meta.name);
  std::vector<std::string_view> choices(names.begin(), names.end());
  const auto meant = likely_meant(name.text(), choices);
  choices.resize(std::min<std::size_t>(choices.size(), 5));
  findings.add(Severity::warning, name,
               {"no class in the files has this name, and the pool is not ready until one has",
                meant ? fmt::format("did you mean {}?", *meant)
                      : fmt::format("add it, or name one of {}", fmt::join(choices, ", "))});
}

void check_spot(const Spot& requirements, const api::NodePool& pool, Findings& findings) {
  const api::Requirements wanted = requirements_of(pool);
  if (wanted.find(api::label::capacity_type) == nullptr) {
    findings.add(Severity::warning, requirements,
                 {"no capacity type is named, so Spot is preferred",
                  fmt::format("require {}, and for Spot give the controller an interruption queue",
                              api::label::capacity_type)});
  } else if (wanted.allows(api::label::capacity_type, "spot")) {
    findings.add(Severity::note, requirements,
                 {"Spot nodes are drained before they go only if there is an interruption queue",
                  "set the chart's settings.interruptionQueue"});
  }
}

}  // namespace

api::Requirements requirements_of(const api::NodePool& pool) {
  api::Requirements all(pool.template_spec.requirements);
  all.add(pool.node_labels());
  return all;
}

bool is_spot_only(const api::NodePool& pool) {
  const api::Requirements wanted = requirements_of(pool);
  return wanted.allows(api::label::capacity_type, "spot") &&
         !wanted.allows(api::label::capacity_type, "on-demand");
}

void add_pool(const Manifest& manifest, Setting& setting, Findings& findings) {
  Written<api::NodePool> pool{&manifest, api::read_node_pool(manifest.object)};
  if (!aws::is_ec2_class(pool.object.template_spec.node_class)) {
    const Spot ref = Spot(manifest)["spec"]["template"]["spec"]["nodeClassRef"];
    return findings.add(Severity::warning, ref,
                        {"this is not a class of Tenon's, so the pool is ignored",
                         "on AWS, write group karpenter.k8s.aws and kind EC2NodeClass"});
  }
  check_requirements(pool, findings);
  for (const std::string& problem : api::pool_problems(pool.object)) {
    findings.add_message(Severity::error, manifest, problem);
  }
  const Spot spec = Spot(manifest)["spec"];
  check_budgets(spec["disruption"]["budgets"], pool.object, findings);
  check_limits(spec["limits"], pool.object, findings);
  setting.pools.push_back(std::move(pool));
}

void check_pools(const Setting& setting, Findings& findings) {
  for (const Written<api::NodePool>& pool : setting.pools) {
    const Spot claim = Spot(*pool.manifest)["spec"]["template"]["spec"];
    const aws::NodeClass* const node_class = class_of(pool, setting);
    if (node_class == nullptr)
      report_missing_class(claim["nodeClassRef"]["name"], setting, findings);
    if (!setting.has_queue) check_spot(claim["requirements"], pool.object, findings);
    for (const api::Warning& warning :
         aws::pool_warnings(pool.object, node_class != nullptr ? &node_class->spec : nullptr,
                            setting.has_queue.value_or(true))) {
      findings.add_message(Severity::warning, *pool.manifest, warning.message);
    }
  }
}

}  // namespace tenon::cli
