#include "aws/ignition.hpp"

#include "base/field.hpp"
#include "base/text.hpp"

namespace tenon::aws {

std::optional<IgnitionPointer> read_ignition(std::string_view user_data) {
  if (!trim(user_data).starts_with('{')) return std::nullopt;
  const auto read = [](Field root) {
    IgnitionPointer pointer;
    const std::vector<Field> merges = root["ignition"].required()["config"]["merge"].items();
    if (merges.empty()) return pointer;
    pointer.source = merges.front()["source"].string();
    for (const Field& header : merges.front()["httpHeaders"].items()) {
      const std::string_view name = header["name"].view();
      if (name == "TargetConfigVersionHash") pointer.config_hash = header["value"].string();
      if (name == "Authorization") pointer.has_token = true;
    }
    return pointer;
  };
  const Result<IgnitionPointer> pointer = read_json(user_data, read);
  return pointer ? std::optional(*pointer) : std::nullopt;
}

}  // namespace tenon::aws
