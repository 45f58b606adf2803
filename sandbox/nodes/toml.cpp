#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#undef TOML_HEADER_ONLY
#undef TOML_SHARED_LIB
#include <toml++/toml.h>

#include "sandbox/nodes/user_data.hpp"

namespace tenon::sandbox {
namespace {

json::Value to_json(const toml::node& node) {
  if (const auto* table = node.as_table()) {
    json::Object object;
    for (const auto& [key, value] : *table) object[key.str()] = to_json(value);
    return object;
  }
  if (const auto* array = node.as_array()) {
    json::Array items;
    for (const toml::node& item : *array) items.push_back(to_json(item));
    return items;
  }
  if (const auto* text = node.as_string()) return json::Value(text->get());
  if (const auto* integer = node.as_integer()) return integer->get();
  if (const auto* boolean = node.as_boolean()) return boolean->get();
  return nullptr;  // No setting that is read here is a fraction or a date.
}

}  // namespace

Result<std::string> toml_to_json(std::string_view toml) {
  const toml::parse_result parsed = toml::parse(toml);
  if (!parsed) {
    return fail(ErrorKind::invalid, "it is not TOML: line {}: {}",
                parsed.error().source().begin.line, parsed.error().description());
  }
  return json::text(to_json(parsed.table()));
}

}  // namespace tenon::sandbox
