#include "api/node_pool.hpp"

#include "api/choice.hpp"
#include "api/hash.hpp"
#include "api/keys.hpp"
#include "api/pool_warnings.hpp"
#include "api/requirements.hpp"
#include "api/schema.hpp"

namespace tenon::embedded {
std::string_view node_pool_crd();
}  // namespace tenon::embedded

namespace tenon::api {
namespace {

constexpr auto reason_names =
    std::to_array<std::string_view>({"Empty", "Underutilized", "Drifted"});
constexpr auto policy_names =
    std::to_array<std::string_view>({"WhenEmptyOrUnderutilized", "WhenEmpty", "Balanced"});

Budget read_budget(Field field) {
  Budget budget{.schedule = field["schedule"].string(), .duration = field["duration"].string()};
  if (field["nodes"]) budget.nodes = field["nodes"].scalar();
  if (field["reasons"]) {
    budget.reasons = field["reasons"].each(
        [](Field reason) { return read_choice<DisruptionReason>(reason, reason_names); });
  }
  return budget;
}

std::optional<std::string> pool_key_problem(const Expression& expression) {
  if (expression.key == label::node_pool) {
    return fmt::format("{} is set by Tenon; remove it", label::node_pool);
  }
  return requirement_problem(expression);
}

std::optional<std::string> taint_problem(const Taint& taint, std::span<const Taint> earlier) {
  if (!is_qualified_name(taint.key)) return fmt::format("{:?} is not a valid taint key", taint.key);
  if (!is_label_value(taint.value)) {
    return fmt::format("{:?} is not a valid value for taint {}", taint.value, taint.key);
  }
  if (has_taint(earlier, taint)) {
    return fmt::format("{}:{} is listed twice in taints and startupTaints; keep one", taint.key,
                       name_of(taint.effect));
  }
  return std::nullopt;
}

}  // namespace

std::string_view name_of(DisruptionReason reason) {
  return reason_names[std::to_underlying(reason)];
}

Labels NodePool::node_labels() const {
  Labels labels = template_labels;
  put(labels, label::node_pool, meta.name);
  put(labels, template_spec.node_class.label_key(), template_spec.node_class.name);
  return labels;
}

NodePool read_node_pool(Field object) {
  static const Schema schema(embedded::node_pool_crd());
  const Field spec = object["spec"].required();
  const Field claim = spec["template"].required();
  const Field disruption = spec["disruption"];
  const Field status = object["status"];
  NodePool pool{.meta = read_metadata(object),
                .template_labels = read_labels(claim["metadata"]["labels"]),
                .template_annotations = read_labels(claim["metadata"]["annotations"]),
                .template_spec = read_claim_spec(claim["spec"].required()),
                .template_hash = hash_pool_template(claim),
                .unhashed_fields = unknown_fields(claim, schema.spec()["properties"]["template"]),
                .consolidate_after = read_duration_or_never(disruption["consolidateAfter"], 0s),
                .limits = read_resources(spec["limits"]),
                .weight = static_cast<int>(spec["weight"].integer()),
                .replicas = spec["replicas"].optional_integer(),
                .status_resources = read_resources(status["resources"]),
                .status_nodes = status["nodes"].optional_integer(),
                .observed_class_generation = status["nodeClassObservedGeneration"].integer(),
                .conditions = read_conditions(status["conditions"])};
  if (const Field policy = disruption["consolidationPolicy"]) {
    pool.policy = read_choice<ConsolidationPolicy>(policy, policy_names);
  }
  if (const Field budgets = disruption["budgets"]) pool.budgets = budgets.each(read_budget);
  read_misspellings(spec, pool);
  if (const auto name = lookup(pool.meta.annotations, annotation::provisioner)) {
    put(pool.template_labels, label::provisioner, *name);
  }
  return pool;
}

std::vector<std::string> pool_problems(const NodePool& pool) {
  std::vector<std::string> problems;
  const auto note = [&](std::string_view field, const std::optional<std::string>& problem) {
    if (problem) problems.push_back(fmt::format("spec.template.{}: {}", field, *problem));
  };
  for (const auto& [key, value] : pool.template_labels) {
    note("metadata.labels", pool_key_problem({key, Operator::in, {value}}));
  }
  const ClaimSpec& spec = pool.template_spec;
  for (std::size_t i = 0; i < spec.requirements.size(); ++i) {
    note(fmt::format("spec.requirements[{}]", i), pool_key_problem(spec.requirements[i]));
  }
  std::vector<Taint> seen;
  for (const auto& [field, taints] :
       {std::pair{"taints", &spec.taints}, std::pair{"startupTaints", &spec.startup_taints}}) {
    for (std::size_t i = 0; i < taints->size(); ++i) {
      note(fmt::format("spec.{}[{}]", field, i), taint_problem((*taints)[i], seen));
      seen.push_back((*taints)[i]);
    }
  }
  return problems;
}

}  // namespace tenon::api
