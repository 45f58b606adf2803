// A pool's requirements against the built-in instance types. AWS adds types, so none of this is an
// error.
#include <algorithm>
#include <map>
#include <set>

#include <fmt/ranges.h>

#include "api/keys.hpp"
#include "aws/offline_catalog.hpp"
#include "cli/check/checks.hpp"
#include "cli/check/spelling.hpp"
#include "cli/terminal.hpp"

namespace tenon::cli {
namespace {

using Types = std::vector<const api::Labels*>;
using LabelValues = std::set<std::string_view>;

// The labels that an instance type has wherever and however it is launched.
struct KnownTypes {
  KnownTypes() {
    for (const aws::RegionType& type : aws::built_in_types("us-east-1")) {
      api::Labels& own = labels.emplace_back(aws::labels_of(type.hardware, ""));
      for (const std::string_view key : {api::label::region, api::label::os})
        own.erase(std::string(key));
    }
    for (const api::Labels& type : labels) {
      all.push_back(&type);
      for (const auto& [key, value] : type) values[key].insert(value);
    }
  }

  std::vector<api::Labels> labels;
  Types all;
  std::map<std::string_view, LabelValues> values;
};

const KnownTypes& known_types() {
  static const KnownTypes known;
  return known;
}

LabelValues values_among(const Types& types, std::string_view key) {
  LabelValues found;
  for (const api::Labels* const type : types) {
    if (const auto value = api::lookup(*type, key)) found.insert(*value);
  }
  return found;
}

// `instance-family` for `karpenter.k8s.aws/instance-family`
std::string_view short_key(std::string_view key) { return key.substr(key.find('/') + 1); }

void check_key(const Spot& spot, const std::string& key, Findings& findings) {
  if (api::is_well_known(key)) return;
  std::optional<std::string_view> meant = likely_meant(key, api::well_known_keys());
  const bool borrowed_domain = key.contains("kubernetes.io/") || key.contains("karpenter.");
  for (const std::string_view known : api::well_known_keys()) {
    if (borrowed_domain && short_key(known) == short_key(key)) meant = known;
  }
  if (!meant) return;
  const bool restricted = api::is_restricted(key);
  findings.add(restricted ? Severity::error : Severity::warning, spot["key"],
               {restricted ? fmt::format("there is no label {} in that domain", key)
                           : fmt::format("{} is not an instance label, so it narrows nothing", key),
                fmt::format("did you mean {}?", *meant)});
}

// Whether any value is unknown.
bool check_values(const Spot& spot, const api::Expression& rule, Findings& findings) {
  static const std::map<std::string_view, LabelValues> other_labels{
      {api::label::capacity_type, {"on-demand", "reserved", "spot"}},
      {api::label::os, {"linux", "windows"}}};
  const auto& by_key = other_labels.contains(rule.key) ? other_labels : known_types().values;
  const auto known = by_key.find(rule.key);
  if (known == by_key.end() || (rule.op != api::Operator::in && rule.op != api::Operator::not_in))
    return false;
  bool any_unknown = false;
  for (const Spot& value : spot["values"].items()) {
    if (known->second.contains(value.text())) continue;
    any_unknown = true;
    if (unfilled(value.text())) continue;
    const std::vector<std::string_view> choices(known->second.begin(), known->second.end());
    const auto meant = value.text() == "x86_64" ? "amd64" : likely_meant(value.text(), choices);
    constexpr std::size_t few = 6;
    findings.add(
        Severity::warning, value,
        {fmt::format("no known instance type has {} {:?}", short_key(rule.key), value.text()),
         meant                   ? fmt::format("did you mean {}?", *meant)
         : choices.size() <= few ? fmt::format("choose from {}", fmt::join(choices, ", "))
                                 : "look it up with `tenon catalog`"});
  }
  return any_unknown;
}

void check_survivors(const Spot& spot, const api::Expression& rule, const Types& types,
                     Findings& findings) {
  const auto known = known_types().values.find(rule.key);
  if (known == known_types().values.end()) return;
  const LabelValues left = values_among(types, rule.key);
  if (std::ssize(left) < rule.min_values) {
    findings.add(
        Severity::warning, spot["minValues"],
        {fmt::format("the types that meet all requirements have only {}, so nothing is launched",
                     count_of(left.size(), "value")),
         "lower it, or allow more types"});
  }
  for (const std::string& value : rule.values) {
    if (rule.op != api::Operator::in || left.contains(value) || !known->second.contains(value))
      continue;
    findings.add(
        Severity::note, spot,
        {fmt::format("{} adds nothing, as none of its types meets the other requirements", value),
         "remove it"});
  }
  if (rule.op == api::Operator::gt && short_key(rule.key) == "instance-generation") {
    findings.add(Severity::note, spot,
                 {fmt::format("generation {} itself is left out", fmt::join(rule.values, "")),
                  "write Gte to include it"});
  }
}

}  // namespace

void check_requirements(const Written<api::NodePool>& pool, Findings& findings) {
  const Spot list = Spot(*pool.manifest)["spec"]["template"]["spec"]["requirements"];
  const std::vector<Spot> spots = list.items();
  const std::vector<api::Expression>& rules = pool.object.template_spec.requirements;

  api::Requirements so_far;
  so_far.add(pool.object.template_labels);
  Types types = known_types().all;
  std::erase_if(types, [&](const api::Labels* type) {
    return std::ranges::any_of(pool.object.template_labels, [&](const auto& label) {
      return known_types().values.contains(label.first) &&
             api::lookup(*type, label.first) != label.second;
    });
  });
  bool possible = true;
  for (std::size_t i = 0; i < std::min(rules.size(), spots.size()); ++i) {
    const api::Expression& rule = rules[i];
    check_key(spots[i], rule.key, findings);
    const bool misspelt = check_values(spots[i], rule, findings);
    if (api::requirement_problem(rule)) possible = false;
    if (!possible) continue;
    so_far.add(rule);
    const std::size_t before = types.size();
    if (known_types().values.contains(rule.key)) {
      std::erase_if(types, [&](const api::Labels* type) {
        return !rule.allows(api::lookup(*type, rule.key));
      });
    }
    possible = so_far.satisfiable() && !types.empty();
    if (!so_far.satisfiable()) {
      findings.add(Severity::warning, spots[i],
                   {fmt::format("{} contradicts an earlier rule or label, so nothing is launched",
                                describe(rule)),
                    "all requirements must hold at once, so put the choices in one"});
    } else if (!possible) {
      findings.add(Severity::warning, spots[i],
                   {before == known_types().all.size() || misspelt
                        ? fmt::format("no known instance type meets {}, so nothing is launched",
                                      describe(rule))
                        : fmt::format("none of the {} types that the rules above allow meets {}, "
                                      "so nothing is launched",
                                      before, describe(rule)),
                    "correct or loosen it"});
    }
  }
  if (!possible) return;

  for (std::size_t i = 0; i < std::min(rules.size(), spots.size()); ++i)
    check_survivors(spots[i], rules[i], types, findings);
  if (so_far.find(api::label::arch) == nullptr &&
      values_among(types, api::label::arch).size() > 1) {
    findings.add(
        Severity::warning, list,
        {"no architecture is named, so pods may get arm64 nodes, which are often cheapest",
         fmt::format("require {}, with both values if all images have both", api::label::arch)});
  }
  constexpr std::size_t few_for_spot = 3;
  if (is_spot_only(pool.object) && types.size() < few_for_spot) {
    findings.add(Severity::warning, list,
                 {fmt::format("only Spot is allowed, of {}, so pods wait when that runs out",
                              count_of(types.size(), "type")),
                  "allow more types, or on-demand too"});
  }
}

}  // namespace tenon::cli
