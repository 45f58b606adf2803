#include "control/provision/default_spread.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "api/spread.hpp"
#include "base/yaml.hpp"

namespace tenon::control {
namespace {

Field with_only(Field object, std::initializer_list<std::string_view> known) {
  for (const auto& [key, value] : object.members()) {
    if (!std::ranges::contains(known, key)) {
      value.reject(fmt::format("only {} may be set here", fmt::join(std::span(known), ", ")));
    }
  }
  return object;
}

std::vector<api::SpreadConstraint> read_default_constraints(Field root) {
  const Field plugin = with_only(with_only(root, {"podTopologySpread"})["podTopologySpread"],
                                 {"defaultConstraints"});
  std::vector<api::SpreadConstraint> all;
  for (const Field& item : plugin["defaultConstraints"].items()) {
    with_only(item, {"maxSkew", "topologyKey", "whenUnsatisfiable", "minDomains",
                     "nodeAffinityPolicy", "nodeTaintsPolicy"});
    for (const char* key : {"maxSkew", "whenUnsatisfiable"}) std::ignore = item[key].required();
    api::SpreadConstraint spread = api::read_spread(item, {});
    if (!api::is_qualified_name(spread.topology_key))
      item["topologyKey"].reject("this is no label key");
    const bool repeated = std::ranges::any_of(all, [&](const api::SpreadConstraint& earlier) {
      return earlier.topology_key == spread.topology_key && earlier.required == spread.required;
    });
    if (repeated) item.reject("an earlier constraint has the same key and action; keep one");
    all.push_back(std::move(spread));
  }
  return all;
}

}  // namespace

Result<std::vector<api::SpreadConstraint>> read_scheduler_config(std::string_view text) {
  const auto documents = parse_yaml(text);
  if (!documents) return std::unexpected(documents.error());
  return read_json(documents->empty() ? "{}" : documents->front().json, read_default_constraints);
}

template <const api::Kind& of_kind>
DefaultSpread::Selecting<of_kind> DefaultSpread::Selecting<of_kind>::read(Field object) {
  const Field field = object["spec"]["selector"];
  Selecting made{.meta = api::read_metadata(object)};
  made.meta.labels = made.meta.annotations = api::Labels();
  if (kind.api_version != "v1") {
    made.selector = api::read_label_selector(field).value_or(api::Selector{});
    return made;
  }
  for (const auto& [key, value] : api::read_labels(field)) {
    made.selector.expressions.push_back({key, api::Operator::in, {value}});
  }
  return made;
}

DefaultSpread::DefaultSpread(kube::Client& client, std::vector<api::SpreadConstraint> constraints)
    : constraints_(std::move(constraints)),
      services_(client, Selecting<service>::read),
      replica_sets_(client, Selecting<replica_set>::read),
      stateful_sets_(client, Selecting<stateful_set>::read),
      controllers_(client, Selecting<controller>::read) {
  if (constraints_.empty()) return;
  services_.start();
  replica_sets_.start();
  stateful_sets_.start();
  controllers_.start();
}

std::optional<Error> DefaultSpread::problem() const {
  if (constraints_.empty()) return std::nullopt;
  for (const kube::Mirror* const mirror : std::initializer_list<const kube::Mirror*>{
           &services_, &replica_sets_, &stateful_sets_, &controllers_}) {
    if (auto found = mirror->problem()) return found;
  }
  return std::nullopt;
}

api::Selector DefaultSpread::selector_of(const api::Pod& pod) const {
  api::Selector all;
  const auto add = [&all](const auto& selecting) {
    if (selecting) all.expressions.append_range(selecting->selector.expressions);
  };
  const auto services = services_.all();
  const auto ns_of = [](const auto& each) -> const std::string& { return each->meta.ns; };
  for (const auto& each : std::ranges::equal_range(services, pod.meta.ns, {}, ns_of)) {
    if (each->selector.matches(pod.shape->labels)) add(each);
  }
  for (const api::OwnerReference& owner : pod.meta.owners) {
    if (!owner.controller) continue;
    const api::ObjectKey key{pod.meta.ns, owner.name};
    if (owner.kind == replica_set.name) add(replica_sets_.find(key));
    if (owner.kind == stateful_set.name) add(stateful_sets_.find(key));
    if (owner.kind == controller.name) add(controllers_.find(key));
  }
  return all;
}

api::PodPtr DefaultSpread::apply(api::PodPtr pod) {
  if (constraints_.empty() || !pod->shape->spread.empty() || pod->daemon()) return pod;
  const api::Selector selector = selector_of(*pod);
  if (selector.expressions.empty()) return pod;

  api::PodShape shape = *pod->shape;
  shape.spread = constraints_;
  for (api::SpreadConstraint& spread : shape.spread) spread.selector = selector;
  api::Pod seen = *pod;
  seen.shape = shapes_.intern(std::move(shape));
  return std::make_shared<const api::Pod>(std::move(seen));
}

}  // namespace tenon::control
