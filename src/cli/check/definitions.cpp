#include "cli/check/definitions.hpp"

#include <deque>

#include "base/yaml.hpp"

namespace tenon::embedded {
std::string_view all_crds();
}  // namespace tenon::embedded

namespace tenon::cli {

const std::vector<KindDefinition>& kind_definitions() {
  static std::deque<Document> documents;
  static const std::vector<KindDefinition> all = [] {
    std::vector<KindDefinition> found;
    const std::vector<YamlDocument> crds = parse_yaml(embedded::all_crds()).value();
    for (const YamlDocument& crd : crds) {
      const Field spec = documents.emplace_back().parse(crd.json).value()["spec"];
      for (const Field& version : spec["versions"].items()) {
        found.push_back({spec["group"].string(), version["name"].string(),
                         spec["names"]["kind"].string(), spec["scope"].view() == "Namespaced",
                         version["schema"]["openAPIV3Schema"]});
      }
    }
    return found;
  }();
  return all;
}

}  // namespace tenon::cli
