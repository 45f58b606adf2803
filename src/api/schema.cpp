#include "api/schema.hpp"

#include "base/yaml.hpp"

namespace tenon::api {
namespace {

void find_unknown(Field value, Field schema, std::vector<std::string>& found) {
  if (value.type() == Field::Type::array) {
    for (const Field& item : value.items()) find_unknown(item, schema["items"], found);
  }
  if (value.type() != Field::Type::object || !schema["properties"] ||
      schema["x-kubernetes-preserve-unknown-fields"].boolean()) {
    return;
  }
  for (const auto& [key, member] : value.members()) {
    if (const Field known = schema["properties"][key]) {
      find_unknown(member, known, found);
    } else if (member) {
      found.push_back(format_path(member.path()));
    }
  }
}

Field stored_schema(Field crd) {
  return crd["spec"]["versions"].items().at(0)["schema"]["openAPIV3Schema"];
}

}  // namespace

Schema::Schema(std::string_view crd_yaml)
    : root_(stored_schema(document_.parse(parse_yaml(crd_yaml).value().at(0).json).value())) {}

std::vector<std::string> unknown_fields(Field value, Field schema) {
  std::vector<std::string> found;
  find_unknown(value, schema, found);
  return found;
}

}  // namespace tenon::api
