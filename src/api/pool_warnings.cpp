#include "api/pool_warnings.hpp"

#include <algorithm>

#include "api/keys.hpp"

namespace tenon::api {
namespace {

void note_misspelling(NodePool& pool, std::string_view reason, std::string message) {
  pool.misspellings.push_back({std::string(reason), std::move(message)});
}

void read_misplaced_labels(Field labels, std::string_view path, NodePool& pool) {
  if (!labels) return;
  for (const auto& [key, value] : read_labels(labels)) pool.template_labels.try_emplace(key, value);
  note_misspelling(
      pool, "MisplacedLabels",
      fmt::format("{}: read as spec.template.metadata.labels; move the labels there", path));
}

void read_misplaced_expiry(Field expiry, NodePool& pool) {
  if (!expiry) return;
  // A stored template always has the default, so that cannot be told from a choice.
  const std::optional<Duration> usual = ClaimSpec().expire_after;
  const bool counts = pool.template_spec.expire_after == usual;
  if (counts) pool.template_spec.expire_after = read_duration_or_never(expiry, *usual);
  note_misspelling(pool, "MisplacedExpireAfter",
                   counts ? "spec.disruption.expireAfter: read as spec.template.spec.expireAfter; "
                            "move it there"
                          : "spec.disruption.expireAfter: ignored, as "
                            "spec.template.spec.expireAfter is set too; remove it");
}

bool budget_covers(const Budget& budget, DisruptionReason reason) {
  return !budget.reasons || std::ranges::contains(*budget.reasons, reason);
}

}  // namespace

std::string intended_key(std::string_view key) {
  constexpr std::string_view prefix = "karpenter.k8s.aws/";
  if (key == "karpenter.sh/instance-family" || key == "karpenter.sh/instance-size") {
    return fmt::format("{}{}", prefix, key.substr(key.find('/') + 1));
  }
  std::string meant(key);
  if (!key.starts_with("karpenter.k8s.aws/instance.")) return meant;
  std::ranges::replace(meant.begin() + prefix.size(), meant.end(), '.', '-');
  return is_well_known(meant) ? meant : std::string(key);
}

void read_misspellings(Field spec, NodePool& pool) {
  ClaimSpec& claim = pool.template_spec;
  read_misplaced_labels(spec["template"]["spec"]["nodeLabels"], "spec.template.spec.nodeLabels",
                        pool);
  read_misplaced_labels(spec["labels"], "spec.labels", pool);
  read_misplaced_expiry(spec["disruption"]["expireAfter"], pool);

  if (std::erase_if(claim.startup_taints,
                    [](const Taint& each) { return each.key == taint::unregistered; }) > 0) {
    note_misspelling(pool, "IgnoredStartupTaint",
                     fmt::format("spec.template.spec.startupTaints: {} is ignored here, as only "
                                 "the kubelet can set it in time; remove it",
                                 taint::unregistered));
  }
  for (std::size_t i = 0; i < claim.requirements.size(); ++i) {
    std::string& key = claim.requirements[i].key;
    std::string meant = intended_key(key);
    if (meant == key) continue;
    note_misspelling(
        pool, "MisspeltRequirement",
        fmt::format("spec.template.spec.requirements[{}]: {} is read as {}; write that", i, key,
                    meant));
    key = std::move(meant);
  }
  if (claim.node_class.kind == "OpenshiftEC2NodeClass") {
    claim.node_class = {"karpenter.k8s.aws", "EC2NodeClass", claim.node_class.name};
    note_misspelling(pool, "WrongNodeClassKind",
                     "spec.template.spec.nodeClassRef: read as the EC2NodeClass of the same name; "
                     "write group karpenter.k8s.aws and kind EC2NodeClass");
  }
}

bool is_unbudgeted(const NodePool& pool, DisruptionReason reason) {
  return std::ranges::all_of(pool.budgets, [reason](const Budget& budget) {
    return !budget_covers(budget, reason) || budget.nodes == "100%";
  });
}

std::vector<Warning> pool_warnings(const NodePool& pool) {
  std::vector<Warning> warnings = pool.misspellings;
  if (pool.meta.annotations.contains(annotation::pool_kubelet)) {
    warnings.push_back(
        {"IgnoredKubeletSettings",
         fmt::format("metadata.annotations: new nodes do not get the kubelet settings in {}; "
                     "`tenon convert` moves them to a class",
                     annotation::pool_kubelet)});
  }
  const auto expect_budget = [&](DisruptionReason reason, std::string_view fate) {
    // An empty list says plainly that there is to be no cap.
    if (pool.budgets.empty() || std::ranges::any_of(pool.budgets, [reason](const Budget& budget) {
          return budget_covers(budget, reason);
        })) {
      return;
    }
    warnings.push_back(
        {"UnlimitedDisruption",
         fmt::format("spec.disruption.budgets: none covers {}, and they replace the default of "
                     "10%, so any number of nodes may be {} at once; add a budget without reasons",
                     name_of(reason), fate)});
  };
  if (pool.policy != ConsolidationPolicy::when_empty && pool.consolidate_after && !pool.replicas) {
    expect_budget(DisruptionReason::underutilized, "consolidated");
  }
  expect_budget(DisruptionReason::drifted, "replaced");
  return warnings;
}

}  // namespace tenon::api
