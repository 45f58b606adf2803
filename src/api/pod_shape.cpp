#include "api/pod_shape.hpp"

#include <boost/container_hash/hash.hpp>

#include "api/choice.hpp"
#include "api/keys.hpp"
#include "api/pod_requests.hpp"
#include "api/spread.hpp"

namespace tenon::api {
namespace {

constexpr std::string_view required_key = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view preferred_key = "preferredDuringSchedulingIgnoredDuringExecution";

NodeTerm read_node_term(Field field) {
  return {.labels = {field["matchExpressions"].each(read_node_expression)},
          .fields = {field["matchFields"].each(read_expression)}};
}

// The API server merges these keys into a stored pod's selector, but not into a template's.
void merge_label_keys(std::optional<Selector>& selector, Field keys, Operator op,
                      const Labels& labels) {
  for (const std::string& key : keys.strings()) {
    const auto value = lookup(labels, key);
    if (!selector || !value) continue;
    Expression expression{key, op, {std::string(*value)}};
    if (!std::ranges::contains(selector->expressions, expression)) {
      selector->expressions.push_back(std::move(expression));
    }
  }
}

std::string read_topology_key(Field field) {
  return std::string(normalize_key(field["topologyKey"].required().view()));
}

PodTerm read_pod_term(Field field, const Labels& labels) {
  PodTerm term{.topology_key = read_topology_key(field),
               .selector = read_label_selector(field["labelSelector"]),
               .namespaces = field["namespaces"].strings(),
               .namespace_selector = read_label_selector(field["namespaceSelector"])};
  merge_label_keys(term.selector, field["matchLabelKeys"], Operator::in, labels);
  merge_label_keys(term.selector, field["mismatchLabelKeys"], Operator::not_in, labels);
  return term;
}

template <class Term, class ReadTerm>
Affinity<Term> read_affinity(Field required, Field preferred, std::string_view term_key,
                             ReadTerm read_term) {
  Affinity<Term> affinity{.required = required.each(read_term)};
  for (const Field& item : preferred.items()) {
    const auto weight = static_cast<int>(item["weight"].integer());
    const auto lighter = std::ranges::find_if(
        affinity.preferred, [weight](const auto& each) { return each.weight < weight; });
    affinity.preferred.insert(lighter, {weight, read_term(item[term_key])});
  }
  return affinity;
}

Affinity<PodTerm> read_pod_affinity(Field field, const Labels& labels) {
  return read_affinity<PodTerm>(field[required_key], field[preferred_key], "podAffinityTerm",
                                [&](Field term) { return read_pod_term(term, labels); });
}

// Reads one of two words as a boolean.
bool read_either(Field field, std::string_view no, std::string_view yes, bool fallback) {
  return field ? read_choice<bool>(field, std::array{no, yes}) : fallback;
}

int read_positive(Field field) {
  const std::int64_t value = field.integer(1);
  if (value < 1 || value > INT32_MAX) field.reject("must be 1 or more");
  return static_cast<int>(value);
}

void read_container(Field container, bool keeps_running, bool host_network, PodShape& shape) {
  shape.uses_resource_claims |= !container["resources"]["claims"].items().empty();
  if (!keeps_running) return;
  for (const Field& port : container["ports"].items()) {
    std::int64_t number = port["hostPort"].integer();
    if (number == 0 && host_network) number = port["containerPort"].integer();
    if (number <= 0) continue;
    const std::string_view ip = port["hostIP"].view();
    shape.host_ports.push_back({.ip = std::string(ip == "0.0.0.0" || ip == "::" ? "" : ip),
                                .protocol = port["protocol"].string("TCP"),
                                .port = static_cast<int>(number)});
  }
}

// Pods that differ rarely differ only in what this leaves out.
std::size_t hash_of(const PodShape& shape) {
  std::size_t hash = std::hash<std::string>()(shape.ns);
  boost::hash_range(hash, shape.labels.begin(), shape.labels.end());
  boost::hash_range(hash, shape.requests.begin(), shape.requests.end());
  boost::hash_range(hash, shape.node_selector.begin(), shape.node_selector.end());
  boost::hash_combine(hash, shape.volume_claims);
  for (const NodeTerm& term : shape.node_affinity.required) {
    for (const Expression& each : term.labels.expressions) boost::hash_combine(hash, each.values);
    for (const Expression& each : term.fields.expressions) boost::hash_combine(hash, each.values);
  }
  return hash;
}

}  // namespace

bool NodeTerm::matches(const Labels& node_labels, std::string_view node_name) const {
  if (labels.expressions.empty() && fields.expressions.empty()) return false;
  return labels.matches(node_labels) &&
         std::ranges::all_of(fields.expressions,
                             [&](const Expression& each) { return each.allows(node_name); });
}

bool HostPort::clashes_with(const HostPort& other) const {
  return port == other.port && protocol == other.protocol &&
         (ip.empty() || other.ip.empty() || ip == other.ip);
}

SpreadConstraint read_spread(Field field, const Labels& labels) {
  SpreadConstraint spread{
      .topology_key = read_topology_key(field),
      .selector = read_label_selector(field["labelSelector"]),
      .max_skew = read_positive(field["maxSkew"]),
      .min_domains = read_positive(field["minDomains"]),
      .required = read_either(field["whenUnsatisfiable"], "ScheduleAnyway", "DoNotSchedule", true),
      .honor_node_affinity = read_either(field["nodeAffinityPolicy"], "Ignore", "Honor", true),
      .honor_taints = read_either(field["nodeTaintsPolicy"], "Ignore", "Honor", false)};
  merge_label_keys(spread.selector, field["matchLabelKeys"], Operator::in, labels);
  return spread;
}

std::vector<NodeTerm> read_node_terms(Field terms) { return terms.each(read_node_term); }

PodShape read_pod_shape(Field pod, std::string_view ns, std::string_view pod_name) {
  const Field spec = pod["spec"].required();
  PodShape shape{.ns = std::string(ns),
                 .labels = read_labels(pod["metadata"]["labels"]),
                 .requests = effective_requests(pod),
                 .limits = effective_limits(pod),
                 .tolerations = spec["tolerations"].each(read_toleration),
                 .priority = static_cast<std::int32_t>(spec["priority"].integer()),
                 .priority_class = spec["priorityClassName"].string(),
                 .uses_resource_claims = !spec["resourceClaims"].items().empty()};

  for (const auto& [key, value] : spec["nodeSelector"].members()) {
    put(shape.node_selector, normalize_key(key), value.view());
  }
  const Field affinity = spec["affinity"];
  const Field nodes = affinity["nodeAffinity"];
  shape.node_affinity = read_affinity<NodeTerm>(nodes[required_key]["nodeSelectorTerms"],
                                                nodes[preferred_key], "preference", read_node_term);
  shape.pod_affinity = read_pod_affinity(affinity["podAffinity"], shape.labels);
  shape.pod_anti_affinity = read_pod_affinity(affinity["podAntiAffinity"], shape.labels);
  shape.spread = spec["topologySpreadConstraints"].each(
      [&](Field item) { return read_spread(item, shape.labels); });

  const bool host_network = spec["hostNetwork"].boolean();
  for (const Field& container : spec["initContainers"].items()) {
    read_container(container, container["restartPolicy"].view() == "Always", host_network, shape);
  }
  for (const Field& container : spec["containers"].items()) {
    read_container(container, /*keeps_running=*/true, host_network, shape);
  }
  for (const Field& volume : spec["volumes"].items()) {
    if (const Field claim = volume["persistentVolumeClaim"]) {
      shape.volume_claims.push_back(claim["claimName"].required().string());
    } else if (volume["ephemeral"]) {
      shape.volume_claims.push_back(fmt::format("{}-{}", pod_name, volume["name"].view()));
    }
  }
  return shape;
}

std::shared_ptr<const PodShape> PodShapes::intern(PodShape shape) {
  const std::size_t hash = hash_of(shape);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    if (auto known = entry->second.lock(); known && *known == shape) return known;
  }
  if (by_hash_.size() >= sweep_at_) {
    std::erase_if(by_hash_, [](const auto& entry) { return entry.second.expired(); });
    sweep_at_ = 2 * by_hash_.size() + 64;
  }
  // A copy has no spare capacity.
  auto shared = std::make_shared<const PodShape>(std::as_const(shape));
  by_hash_.emplace(hash, shared);
  return shared;
}

}  // namespace tenon::api
