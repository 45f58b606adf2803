#include "cli/plan/default_spread.hpp"

#include <map>

#include "base/text.hpp"

namespace tenon::cli {
namespace {

using ServicesByNamespace = std::multimap<std::string, api::Selector>;

ServicesByNamespace read_services(const Manifests& manifests, const std::string& default_ns) {
  ServicesByNamespace services;
  for (const Manifest& manifest : manifests.objects()) {
    if (manifest.kind != "Service" || manifest.api_version != "v1") continue;
    api::Selector selector;
    read(manifest, [&](Field service) {
      for (const auto& [key, value] : api::read_labels(service["spec"]["selector"])) {
        selector.expressions.push_back({key, api::Operator::in, {value}});
      }
    });
    services.emplace(manifest.ns.empty() ? default_ns : manifest.ns, std::move(selector));
  }
  return services;
}

// `owner` is a title such as `Deployment/default/web`. kube-scheduler does not look at Jobs.
api::Selector workload_selector(const Inventory& inventory, std::string_view owner,
                                const api::PodShape& shape) {
  const std::vector<std::string_view> parts = split(owner, '/');
  const std::string_view kind = parts.front();
  const Definition* const workload = inventory.find(kind, {shape.ns, std::string(parts.back())});
  if (workload == nullptr || kind == "Pod" || kind == "Job") return {};
  api::Selector selector = read(*workload->manifest, [](Field object) {
    return api::read_label_selector(object["spec"]["selector"]).value_or(api::Selector{});
  });
  // It is the ReplicaSet that counts, and that selects one revision.
  const auto revision = api::lookup(shape.labels, "pod-template-hash");
  if (kind == "Deployment" && revision) {
    selector.expressions.push_back(
        {"pod-template-hash", api::Operator::in, {std::string(*revision)}});
  }
  return selector;
}

}  // namespace

void apply_default_spread(const Manifests& manifests, const Inventory& inventory,
                          const ScenarioOptions& options, Scenario& scenario) {
  if (options.default_spread.empty()) return;
  const ServicesByNamespace services = read_services(manifests, options.default_namespace);
  using Shape = std::shared_ptr<const api::PodShape>;
  const auto spread_out = [&](const Shape& plain, std::string_view owner) -> Shape {
    api::Selector selector = workload_selector(inventory, owner, *plain);
    for (auto [each, end] = services.equal_range(plain->ns); each != end; ++each) {
      if (each->second.matches(plain->labels)) {
        selector.expressions.append_range(each->second.expressions);
      }
    }
    if (selector.expressions.empty()) return plain;
    auto shape = std::make_shared<api::PodShape>(*plain);
    shape->spread = options.default_spread;
    for (api::SpreadConstraint& rule : shape->spread) rule.selector = selector;
    return shape;
  };

  std::map<std::pair<Shape, std::string_view>, Shape> known;
  for (std::size_t at = 0; at < scenario.owners.size(); ++at) {
    api::PodPtr& pod = scenario.snapshot.waiting[at].pod;
    if (!pod->shape->spread.empty()) continue;
    Shape& shape = known[{pod->shape, scenario.owners[at]}];
    if (!shape) shape = spread_out(pod->shape, scenario.owners[at]);
    auto seen = std::make_shared<api::Pod>(*pod);
    seen->shape = shape;
    pod = std::move(seen);
  }
}

}  // namespace tenon::cli
